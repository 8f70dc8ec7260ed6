/* Joins the pieces of one arm into a kernel, and loads it. */
#ifndef BENCH_PROGRAM_H
#define BENCH_PROGRAM_H

#include "bench/attempt.h"

/* Code that is entered at `entry`, with a count of passes in EAX and EBP, and stops with RIP at `end`. */
typedef struct {
    uint64_t entry, end;
    uint32_t copies;
} bench_routine;

typedef struct {
    bench_routine setup, loop, baseline;
} bench_routines;

bool bench_load(const bench_guest *guest, const bench_program *program, bench_shape shape,
                bench_routines *routines, rs_error *error);

#endif
