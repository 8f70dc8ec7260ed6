/* The clock that attempts are timed by, and how long one goes on. */
#include "bench/attempt.h"

#include <x86intrin.h>

#define ATTEMPT_TICKS 3000000

uint64_t bench_ticks(void)
{
    _mm_lfence();
    uint64_t ticks = __rdtsc();
    _mm_lfence();
    return ticks;
}

bool bench_wants_timing(const bench_sample *sample)
{
    uint64_t spent = 0;
    for (unsigned i = 0; i < sample->count; i++)
        spent += sample->ticks[i] + sample->baseline[i];
    return sample->count < BENCH_TIMINGS && spent < ATTEMPT_TICKS;
}
