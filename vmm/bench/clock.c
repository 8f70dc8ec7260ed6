/* The clock that attempts are timed by, and how long one goes on. */
#include "bench/attempt.h"

#include <time.h>
#include <x86intrin.h>

#define ATTEMPT_SECONDS 2e-3

uint64_t bench_ticks(void)
{
    _mm_lfence();
    uint64_t ticks = __rdtsc();
    _mm_lfence();
    return ticks;
}

bool bench_wants_timing(bench_sample *sample)
{
    struct timespec moment = {0};
    clock_gettime(CLOCK_MONOTONIC, &moment);
    double now = (double)moment.tv_sec + (double)moment.tv_nsec / 1e9;
    if (sample->count == 0)
        sample->began = now;
    return sample->count < BENCH_TIMINGS && now - sample->began < ATTEMPT_SECONDS;
}
