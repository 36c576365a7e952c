/* A use of what berth 0.2.0 added. usage: program FOLDER MODEL SCRATCH CHECKPOINT
 * It needs an empty job store, and a machine with two idle NVIDIA GPUs of 24 GiB. */
#include "berth.h"

#include <stdio.h>
#include <string.h>

static int failures = 0;
static char* answer = NULL;

/* Checks the status of a call that was given `&answer`, and a part of that answer. */
static void expect(int status, int wanted, const char* part) {
    if (status != wanted || answer == NULL || strstr(answer, part) == NULL) {
        fprintf(stderr, "not status %d with %s: %d, %.300s\n", wanted, part, status,
                answer != NULL ? answer : "");
        ++failures;
    }
    berth_string_free(answer);
}

static void use_devices(const char* folder) {
    char arguments[4096];

    expect(berth_catalog("4090", &answer), BERTH_YES, "RTX 4090");
    expect(berth_catalog(NULL, &answer), BERTH_YES, "RTX 3090");
    expect(berth_catalog("no such card", &answer), BERTH_NO, "\"devices\"");

    snprintf(arguments, sizeof arguments,
             "{\"root\": \"%s/capture\", \"count\": 2, \"linked\": true}", folder);
    expect(berth_resolve(NULL, arguments, &answer), BERTH_YES, "\"nvlink\"");
    snprintf(arguments, sizeof arguments, "{\"root\": \"%s/capture\"}", folder);
    expect(berth_doctor(arguments, &answer), BERTH_NO, "\"uncorrected_ecc\"");
    expect(berth_bench("{\"device\": \"cpu\", \"accelerator\": \"none\", \"duration\": 0.05,"
                       " \"keep\": false, \"timeout\": 60, \"program\": null}",
                       &answer),
           BERTH_YES, "\"fp32_flops\"");
}

static void use_models(const char* checkpoint) {
    char arguments[4096];
    berth_inventory* machine = NULL;

    expect(berth_discover("{\"assume\": \"2x RTX 4090\", \"assume_ram\": \"64GiB\"}", &machine,
                          &answer),
           BERTH_YES, "68719476736");
    expect(berth_fit(machine, "{}", &answer), BERTH_YES, "\"placements\"");
    snprintf(arguments, sizeof arguments,
             "{\"model\": \"%s\", \"train\": \"lora\", \"batch\": 2, \"sequence\": 128,"
             " \"dtype\": \"bf16\", \"packed\": true, \"gradient_checkpointing\": true,"
             " \"optimizer\": \"adafactor\", \"accumulation\": 4, \"lora_rank\": 8,"
             " \"lora_targets\": [\"q_proj\"], \"count\": 2, \"sharding\": \"fsdp\"}",
             checkpoint);
    expect(berth_fit(machine, arguments, &answer), BERTH_YES, "\"adafactor\"");
    snprintf(arguments, sizeof arguments, "{\"model\": \"%s\", \"quant\": \"Q8_0\"}", checkpoint);
    expect(berth_fit(machine, arguments, &answer), BERTH_YES, "\"Q8_0\"");
    berth_inventory_free(machine);
}

static void use_sweep(void) {
    expect(berth_submit("{\"command\": [\"/bin/sh\", \"-c\", \"exit {status}\"],"
                        " \"each\": [\"status=0,3\"], \"label\": \"sweep\", \"vram\": \"auto\","
                        " \"at_once\": 1, \"retries\": 0, \"time_limit\": \"1h\","
                        " \"over_limit\": \"kill\", \"bind_cpus\": false, \"timeout\": 60}",
                        &answer),
           BERTH_YES, "\"1.2\"");
    expect(berth_jobs_wait("{\"jobs\": [\"sweep\"]}", NULL, &answer), BERTH_NO, "\"failed\"");
    expect(berth_jobs_wait("{\"jobs\": [\"1.1\"]}", NULL, &answer), BERTH_YES, "\"succeeded\"");
    expect(berth_jobs("{\"all\": true, \"state\": \"failed\"}", &answer), BERTH_YES, "\"exit 3\"");
    expect(berth_jobs("{\"jobs\": [\"1\"], \"fetch_logs\": true}", &answer), BERTH_YES, "\"1.1\"");
    expect(berth_jobs("{\"jobs\": [\"99\"]}", &answer), BERTH_BAD_INPUT, "\"error\"");
    expect(berth_jobs_retry("{\"jobs\": [\"1\"]}", &answer), BERTH_YES, "\"1.2\"");
    expect(berth_jobs_wait("{\"jobs\": [\"1\"]}", NULL, &answer), BERTH_NO, "\"failed\"");
}

static void use_cancellation(void) {
    const char* second = "{\"jobs\": [\"2\"]}";
    berth_stop* stop = berth_stop_new();

    expect(berth_submit("{\"command\": [\"/bin/sleep\", \"600\"], \"after\": [\"1.1\"],"
                        " \"accelerator\": \"none\", \"timeout\": 60}",
                        &answer),
           BERTH_YES, "\"600\"");
    berth_stop_request(stop);
    expect(berth_jobs_wait(second, stop, &answer), BERTH_FAILED, "\"cancelled\"");
    berth_stop_free(stop);
    expect(berth_jobs_cancel(second, &answer), BERTH_YES, "\"cancelled\"");
    expect(berth_jobs_clean("{\"older_than\": 0}", &answer), BERTH_YES, "\"sweep\"");
    expect(berth_jobs(second, &answer), BERTH_BAD_INPUT, "\"error\"");
}

int main(int argc, char** argv) {
    if (argc < 5) {
        return 1;
    }
    use_devices(argv[1]);
    use_models(argv[4]);
    use_sweep();
    use_cancellation();
    return failures != 0;
}
