/* One attempt at one arm, in a guest or on the host. */
#ifndef BENCH_ATTEMPT_H
#define BENCH_ATTEMPT_H

#include "bench/arms.h"

/* A loop of `passes` over `copies` of the body. It is timed against the same loop with fewer copies. */
typedef struct {
    uint32_t passes, copies;
} bench_shape;

#define BENCH_BASELINE_SHARE 4

/* The copies in the baseline. A short body could hide in an empty loop's latency, so it has some. */
static inline uint32_t bench_baseline_copies(bench_shape shape)
{
    return shape.copies / BENCH_BASELINE_SHARE;
}

typedef enum {
    COUNT_EXITS,       /* from the guest to KVM, less those for the host's interrupts */
    COUNT_DEVICE,      /* on to the VMM, for a port, MMIO or HLT */
    COUNT_STOPS,       /* on to the VMM, for its own purposes */
    COUNT_CORRECTIONS, /* entry instructions that the model carried out */
    COUNT_EMULATED,    /* instructions that KVM interpreted */
    COUNT_KINDS,
} bench_count;

/* Why an arm has no time. */
typedef struct {
    char outcome[48]; /* "#UD", "timeout", "unavailable"; empty if nothing has gone wrong */
    char reason[512];
    bool is_decided; /* an instruction ran and did this, and `decided_by` says where */
    rs_decider decided_by;
} bench_failure;

#define BENCH_TIMINGS 32

/* What an attempt measured. Its timings are many and short, so that some of them meet no disturbance. */
typedef struct {
    unsigned count;
    uint64_t ticks[BENCH_TIMINGS], baseline[BENCH_TIMINGS];
    double per_pass[COUNT_KINDS];
    double began; /* seconds */
} bench_sample;

/* Whether the attempt has room and time for one more. It always has for the first. */
bool bench_wants_timing(bench_sample *sample);

typedef struct {
    bench_sample sample;
    bench_failure failure;
} bench_attempt;

void bench_give_up(bench_failure *failure, const char *outcome, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

typedef struct {
    rs_machine *machine;
    double timeout;
    uint32_t working_set; /* pages */
} bench_guest;

/* In both, false means that the host failed. Whatever the arm does is in the attempt. */
bool bench_try_guest(const bench_guest *guest, const bench_arm *arm, bench_shape shape,
                     bench_attempt *attempt, rs_error *error);

/* A child process that runs the host's arms. It is forked early, so that it has no seccomp filter of ours. */
typedef struct {
    int pid, socket;
} bench_worker;

bool bench_worker_start(bench_worker *worker, rs_error *error);
void bench_worker_stop(bench_worker *worker);
bool bench_try_host(const bench_worker *worker, const bench_arm *arm, bench_shape shape,
                    bench_attempt *attempt, rs_error *error);

/* The TSC, fenced. */
uint64_t bench_ticks(void);

#endif
