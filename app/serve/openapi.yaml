openapi: 3.1.0
info:
  title: berth serve
  version: "1"
  description: |
    Reports one machine's devices, and chooses devices on that machine and its other nodes. The
    server reserves nothing and runs no commands.

    The server reads the devices in the background, every `--interval` seconds. It answers each
    request from the last reading, so a request never waits for a driver or a node.

    An unknown fact is null. Clients must ignore keys and tolerate enum values that they do not
    know. This file outlines the replies. The JSON Schemas named below describe every key.

    These rules apply to all routes:

    - Every GET route also answers HEAD. Any other method gets 405, except POST on `/v1/resolve`.
    - An unknown route gets 404.
    - If the request line and headers exceed 16 KiB, the reply is 431.
    - If the body exceeds 16 KiB, the reply is 413.
    - If a client takes longer than `--client-timeout` to send a request or to receive a reply,
      the server closes the connection.

    The server also serves the dashboard at `/` and this file at `/openapi.yaml`. Neither needs a
    token. The dashboard reads `/dashboard.json`, which needs the token and is not a stable API.
servers:
  - url: http://127.0.0.1:7460
security:
  - token: []
  - {}

paths:
  /v1/inventory:
    get:
      operationId: getInventory
      summary: This node's devices, runtimes and leases, as in `berth list --json`.
      description: Other nodes are never included, so servers that list each other do not loop.
      responses:
        "200":
          description: >-
            The last reading. If a source hung or crashed, `complete` is false and the reply has
            what the other sources reported. If the whole reading failed or is overdue, the reply
            is the previous reading without its live facts, with `complete` false and the
            diagnostic `stale`.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Inventory"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}

  /v1/resolve:
    get:
      operationId: resolve
      summary: Choose devices for a job, as in `berth resolve --json`.
      description: >-
        Chooses among this node and its other nodes, and reserves nothing. While this route or the
        dashboard is in use, the other nodes are asked at every interval, but SSH, Slurm and
        Kubernetes nodes at most every 15 seconds. Otherwise they are asked every 30 seconds, so
        the first reply after a quiet period can be that old.
      parameters:
        - name: need
          in: query
          style: form
          explode: true
          schema: {$ref: "#/components/schemas/Need"}
      responses: &resolved
        "200":
          description: The choice. If no device is suitable, `target` is null.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Resolution"}
        "400": {$ref: "#/components/responses/BadNeed"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "413": {$ref: "#/components/responses/TooLarge"}
    post:
      operationId: resolveFromBody
      summary: Choose devices for a job, with the requirements in a JSON body.
      requestBody:
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Need"}
      responses: *resolved

  /healthz:
    get:
      operationId: getHealth
      summary: Whether the last reading was complete and on time.
      description: >-
        Needs no token. Without the token, `reason` is null and `resting` is empty. Other nodes do
        not affect this node's health.
      responses:
        "200":
          description: The last reading was complete and on time.
          content: &health
            application/json:
              schema: {$ref: "#/components/schemas/Health"}
        "503":
          description: The last reading failed, was incomplete, or is 1 second past `--timeout`.
          content: *health
        "403": {$ref: "#/components/responses/Forbidden"}

  /metrics:
    get:
      operationId: getMetrics
      summary: This node's metrics, for Prometheus.
      description: >-
        Every metric starts with `berth_`, has a HELP line, and has the label `node`. The metrics
        of a device also have the label `device`, which is its id. Names that end in `_total` are
        counters, and all others are gauges. An unknown fact has no sample.
      responses:
        "200":
          description: Prometheus's text format, version 0.0.4.
          content:
            text/plain:
              schema: {type: string}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}

components:
  securitySchemes:
    token:
      type: http
      scheme: bearer
      description: Required if the server was started with BERTH_TOKEN or `--token-file`.

  responses:
    BadNeed:
      description: The requirements are malformed, or contradict each other.
      content: &failure
        application/json:
          schema: {$ref: "#/components/schemas/Failure"}
    Unauthorized: {description: The token is missing or wrong., content: *failure}
    Forbidden:
      description: >-
        The Host header is not localhost, 127.0.0.1, [::1], the `--listen` host or an
        `--allow-host` name. The header is checked on a loopback address, and on any address if
        `--allow-host` is given.
      content: *failure
    TooLarge: {description: The body is over 16 KiB., content: *failure}

  schemas:
    Text: &text {type: [string, "null"]}
    Count: &count {type: [integer, "null"], minimum: 0}
    Names: &names {type: array, items: {type: string}}
    Objects: &objects {type: array, items: {type: object}}

    Need:
      type: object
      description: >-
        The requirements, as in `berth resolve --help`. A device must meet all of them. A flag's
        own spelling, such as `feature` or `total-vram`, also works as a key. In a query, repeat a
        key or use commas to give a list. A request may have at most 64 values. There is no
        `model` key, because the server never reads a file or URL that a client names.
      additionalProperties: false
      properties:
        accelerator:
          enum: [none, cuda, rocm, metal, oneapi, directml, vulkan, opencl]
          description: The compute API that the device must support. `none` means the CPU.
        vram:
          type: &size [string, integer]
          description: GPU memory that must be available on each GPU, in bytes or as in "8GiB".
        capabilities:
          type: array
          items: {type: string}
          description: Any of inference, training, conversion and evaluation.
        runtimes:
          type: array
          items: {type: string}
          description: Runtimes that must be able to use the device, such as torch or ollama.
        features:
          type: array
          items: {type: string}
          description: Hardware features that the device must have, such as bf16 or tensor_cores.
        count:
          type: integer
          minimum: 1
          description: >-
            The number of GPUs, all on one node. The default is 1, or the fewest that satisfy
            `total_vram`.
        total_vram:
          type: *size
          description: GPU memory that must be available in total over the chosen GPUs.
        linked:
          type: boolean
          description: Whether NVLink or XGMI must connect every pair of chosen GPUs.
        ram:
          type: *size
          description: Host memory that must be available on the node.
        min_compute_capability:
          type: string
          examples: ["8.0"]
          description: Requires an NVIDIA GPU with at least this compute capability.
        location:
          enum: [any, local, network]
          default: any
          description: "`local` is the server's machine, and `network` is its other nodes."
        policy:
          enum: [fastest, pack, spread]
          default: fastest
          description: "`pack` prefers the least available memory, and `spread` the most."
        only:
          type: array
          items: {type: string}
          description: >-
            Choose only among these devices. Each is cpu, an id, an ordinal such as cuda:1, a PCI
            address or part of a name, optionally after `NODE/`.
        exclude:
          type: array
          items: {type: string}
          description: Never choose these devices. They are written as in `only`.
        visible_as:
          enum: [auto, index, uuid]
          default: auto
          description: How the variables in `environment` name the GPUs.

    Inventory:
      type: object
      description: inventory.schema.json describes every key.
      required: [schema, complete, observed_at, devices, runtimes, nodes, leases, diagnostics]
      properties:
        schema: {const: 1}
        complete: {type: boolean}
        observed_at: {type: [string, "null"], format: date-time}
        devices: &devices {type: array, items: {$ref: "#/components/schemas/Device"}}
        runtimes: *objects
        nodes: *objects
        leases: *objects
        diagnostics: *objects

    Resolution:
      type: object
      description: resolution.schema.json describes every key.
      required: [schema, target, devices, reason, environment, alternatives, rejected, complete]
      properties:
        schema: {const: 1}
        target: {oneOf: [{$ref: "#/components/schemas/Device"}, {type: "null"}]}
        devices: *devices
        reason: {type: string}
        environment: {type: object, additionalProperties: {type: string}}
        model_bytes: {type: object, description: Always empty. The server takes no model.}
        argv: {type: array, items: {type: string}, description: Always empty.}
        alternatives: *devices
        alternative_count: {type: integer}
        rejected:
          type: array
          items:
            type: object
            required: [node, id, name, reasons, short_name]
            properties:
              {node: *text, id: {type: string}, name: *text, reasons: *names, short_name: *text}
        hints: *names
        complete: {type: boolean}
        diagnostics: *objects

    Health:
      type: object
      required: [schema, healthy, stale, age_seconds, reason, resting]
      properties:
        schema: {const: 1}
        healthy: {type: boolean, description: True if the status is 200.}
        stale: {type: boolean, description: The opposite of `healthy`.}
        age_seconds: {type: [number, "null"], description: Time since the last complete reading.}
        reason: {type: [string, "null"], description: Why the node is unhealthy.}
        resting:
          type: array
          items: {type: string}
          description: The ids of idle GPUs. Readings are paused so that these GPUs can sleep.

    Failure:
      type: object
      description: error.schema.json describes every key.
      required: [schema, error]
      properties:
        schema: {const: 1}
        error:
          type: object
          required: [code, message, hint]
          properties: {code: {type: string}, message: {type: string}, hint: *text}

    Device:
      type: object
      description: The main facts about a device. device.schema.json describes every fact.
      required: [id, node, name, type, accelerators, status, memory]
      additionalProperties: true
      properties:
        id: {type: string}
        node: *text
        name: *text
        type: {type: [string, "null"], examples: [cpu, gpu, npu]}
        accelerators: *names
        status:
          type: [string, "null"]
          examples: [available, busy, sleeping, hidden, error, offline]
        memory:
          type: object
          additionalProperties: true
          properties: {total_bytes: *count, available_bytes: *count}
