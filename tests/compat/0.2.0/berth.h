/* berth for C, and for any language that can call it. docs/embedding.md is the guide.
 *
 * The ABI is stable: later releases only add functions. Link with -lberth-c.
 *
 * `arguments` is a JSON object in UTF-8, such as {"vram": "8GiB"}, or NULL for none. A value
 * is text, a number, true or false, or a list for a key that repeats.
 *
 * `*answer` receives what the command prints with --json, or an "error" object. The caller owns it,
 * and frees it with berth_string_free(). It is NULL only where memory ran out. `answer` itself may
 * be NULL. A "no" from berth_resolve(), berth_fit(), berth_tune(), berth_catalog(), berth_doctor()
 * or berth_jobs_wait() is an ordinary answer, so look for the "error" key.
 *
 * Every function may be called from any thread, and none throws. A function that frees accepts
 * NULL.
 */
#ifndef BERTH_BERTH_H
#define BERTH_BERTH_H

#ifndef BERTH_API
#define BERTH_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN(modernize-use-using, performance-enum-size, readability-identifier-naming) */

/* What a call returns: the command's exit status. */
enum {
    BERTH_YES = 0,
    BERTH_NO = 1,        /* Nothing meets the need, or the model does not fit. */
    BERTH_BAD_INPUT = 2, /* An argument or a file is wrong. */
    BERTH_FAILED = 3 /* Any other failure, or a no that a silent driver or node may have caused. */
};

/* What discovery found. It never changes, so threads may share it. */
typedef struct berth_inventory berth_inventory;

/* A reservation. One thread at a time may use it. */
typedef struct berth_lease berth_lease;

/* Lets one thread end another's wait for a lease. */
typedef struct berth_stop berth_stop;

/* NOLINTEND(modernize-use-using, performance-enum-size, readability-identifier-naming) */

/* "1.2.3". It is not freed. */
BERTH_API const char* berth_version(void);

BERTH_API void berth_string_free(char* answer);

/* `inventory` may be NULL. After a failure `*inventory` is NULL. */
BERTH_API int berth_discover(const char* arguments, berth_inventory** inventory, char** answer);

/* The same for the output of `berth list --json`. */
BERTH_API int berth_inventory_from_json(const char* saved, berth_inventory** inventory,
                                        char** answer);

BERTH_API void berth_inventory_free(berth_inventory* inventory);

/* The devices that "assume" knows and whose names hold `text`, which is plain text, or NULL for
 * all. BERTH_NO if there is none. */
BERTH_API int berth_catalog(const char* text, char** answer);

/* If `inventory` is NULL, these three discover first, and only then do they take the keys of
 * berth_discover(). They reserve nothing. */
BERTH_API int berth_resolve(const berth_inventory* inventory, const char* arguments, char** answer);
BERTH_API int berth_fit(const berth_inventory* inventory, const char* arguments, char** answer);
BERTH_API int berth_tune(const berth_inventory* inventory, const char* arguments, char** answer);

/* Finds why a GPU is not usable. Returns BERTH_NO if it finds a fault. */
BERTH_API int berth_doctor(const char* arguments, char** answer);

/* Measures a device's speed. It takes "device", "accelerator", "duration", "keep", "timeout" and
 * "program". It initialises the device's driver in this process. */
BERTH_API int berth_bench(const char* arguments, char** answer);

/* Reserves devices of this machine. It waits only as long as the argument "wait" says, or until
 * `stop`, which may be NULL, is requested. `*lease` is NULL unless it returns BERTH_YES.
 * A lease does not pin any process, so start the job with the answer's "environment". */
BERTH_API int berth_reserve(const char* arguments, const berth_stop* stop, berth_lease** lease,
                            char** answer);

/* Counts a running process's memory as the lease's. */
BERTH_API int berth_lease_adopt(berth_lease* lease, int pid, char** answer);

/* Ends the lease, and frees it. */
BERTH_API void berth_lease_release(berth_lease* lease);

/* Jobs that outlive the caller. Each answers with a list of jobs, as `berth jobs --json` does.
 * berth_submit() takes "command", a list of texts. The others name "jobs", except that
 * berth_jobs_clean() takes only "older_than". A job's "log" is the path of its log file. For a job
 * on another node, first give berth_jobs() "fetch_logs": true. */
BERTH_API int berth_submit(const char* arguments, char** answer);
BERTH_API int berth_jobs(const char* arguments, char** answer);
BERTH_API int berth_jobs_cancel(const char* arguments, char** answer);
BERTH_API int berth_jobs_retry(const char* arguments, char** answer);
BERTH_API int berth_jobs_clean(const char* arguments, char** answer);

/* BERTH_YES if all of them succeeded. `stop` may be NULL. */
BERTH_API int berth_jobs_wait(const char* arguments, const berth_stop* stop, char** answer);

/* NULL where memory ran out. */
BERTH_API berth_stop* berth_stop_new(void);

/* Ends every wait that was, or will be, given `stop`. It is not for a signal handler. */
BERTH_API void berth_stop_request(berth_stop* stop);

/* Only after the calls that were given it have returned. */
BERTH_API void berth_stop_free(berth_stop* stop);

#ifdef __cplusplus
}
#endif

#endif
