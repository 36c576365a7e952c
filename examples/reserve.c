/* Lists the devices, says where a job should run, and reserves room for it.
 *
 *     cc reserve.c $(pkg-config --cflags --libs berth-c) && ./a.out '{"vram": "8GiB"}'
 */
#include <berth/berth.h>

#include <stdio.h>

static void print_and_free(char* answer) {
    puts(answer != NULL ? answer : "out of memory");
    berth_string_free(answer);
}

int main(int argc, char** argv) {
    const char* need = argc > 1 ? argv[1] : "{\"ram\": \"64MiB\"}";
    char* answer = NULL;

    berth_discover(NULL, NULL, &answer);
    print_and_free(answer);

    int status = berth_resolve(NULL, need, &answer);
    print_and_free(answer);
    if (status != BERTH_YES) {
        return status;
    }

    berth_lease* lease = NULL;
    status = berth_reserve(need, NULL, &lease, &answer);
    /* The answer's "environment" pins a job to the devices. */
    print_and_free(answer);
    berth_lease_release(lease);
    return status;
}
