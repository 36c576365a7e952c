# Prometheus alerting rules for `berth serve`. They expect a scrape job named "berth".
# Multiplying by berth_device_info adds the GPU's name, such as cuda:0, to an alert.
groups:
  - name: berth
    rules:
      - alert: BerthDown
        expr: up{job="berth"} == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "berth serve does not answer at {{ $labels.instance }}"

      - alert: BerthReadingsFail
        expr: berth_healthy == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "A driver on {{ $labels.node }} hangs or crashes; run `berth doctor` there"

      # Ignores display-only cards, and cards that are passed through to a virtual machine.
      - alert: BerthGpuUnusable
        expr: >-
          (berth_device_status{status="error"} == 1)
          * on (instance, device) group_left (short_name)
          berth_device_info{type="gpu", vendor=~"nvidia|amd|intel", driver!~"vfio-pci|pci-stub"}
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: >-
            {{ $labels.node }}/{{ $labels.short_name }} is unusable; see the node's dashboard

      - alert: BerthUncorrectedEccErrors
        expr: >-
          (berth_device_uncorrected_ecc_errors_total > 0)
          * on (instance, device) group_left (short_name) berth_device_info
        labels: {severity: critical}
        annotations:
          summary: >-
            {{ $labels.node }}/{{ $labels.short_name }} has had memory errors;
            stop its jobs and `berth serve`, then reset the GPU

      - alert: BerthRowRemapFailed
        expr: >-
          (berth_device_row_remap_failed == 1)
          * on (instance, device) group_left (short_name) berth_device_info
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.node }}/{{ $labels.short_name }} has faulty memory; replace the card"

      - alert: BerthRowRemapPending
        expr: >-
          (berth_device_row_remap_pending == 1)
          * on (instance, device) group_left (short_name) berth_device_info
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.node }}/{{ $labels.short_name }} needs a reset once it is idle"

      # The first error of a code starts its series at 1, which increase() alone would miss.
      # The excluded codes are caused by applications, not by the hardware.
      - alert: BerthXidError
        expr: >-
          (increase(berth_device_xid_errors_total{xid!~"8|11|13|25|31|32|43|45|68|69"}[1h]) > 0
           or (berth_device_xid_errors_total{xid!~"8|11|13|25|31|32|43|45|68|69"}
               unless last_over_time(berth_device_xid_errors_total[10m] offset 1h)))
          * on (instance, device) group_left (short_name) berth_device_info
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.node }}/{{ $labels.short_name }} has had Xid {{ $labels.xid }};
            see the node's dashboard for what to do

      - alert: BerthGpuThrottling
        expr: >-
          (berth_device_throttling == 1)
          * on (instance, device) group_left (short_name) berth_device_info
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.node }}/{{ $labels.short_name }} is throttled by heat or power"

      - alert: BerthLeaseOverdrawn
        expr: >-
          (berth_user_overdrawn_leases > 0)
          * on (instance, device) group_left (short_name) berth_device_info
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.user }} uses more memory on {{ $labels.node }}/{{ $labels.short_name }}
            than they reserved

      - alert: BerthMemoryIdle
        expr: >-
          (berth_device_idle_seconds > 3600)
          * on (instance, device) group_left (short_name) berth_device_info
        labels: {severity: info}
        annotations:
          summary: >-
            {{ $labels.node }}/{{ $labels.short_name }} has held memory with no load
            for {{ $value | humanizeDuration }}; run `berth leases` there to find the owner
