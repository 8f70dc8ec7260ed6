/* The clock that attempts are timed by, and noticing when the CPU was taken away from one. */
#include "bench/attempt.h"

#include <time.h>
#include <x86intrin.h>

#define MAX_TRIES       4
#define TOLERATED_SHARE 0.05
#define TOLERATED_TIME  50e-6 /* seconds; reading the clocks takes some */

uint64_t bench_ticks(void)
{
    _mm_lfence();
    uint64_t ticks = __rdtsc();
    _mm_lfence();
    return ticks;
}

static double seconds_on(clockid_t clock)
{
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

bool bench_should_try(bench_tries *tries)
{
    bench_tries last = *tries;
    tries->own = seconds_on(CLOCK_THREAD_CPUTIME_ID);
    tries->wall = seconds_on(CLOCK_MONOTONIC);
    tries->tries++;
    double own = tries->own - last.own, away = tries->wall - last.wall - own;
    return last.tries == 0 || (last.tries < MAX_TRIES && away > TOLERATED_TIME + TOLERATED_SHARE * own);
}
