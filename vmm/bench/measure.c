/* The method: size each arm's loop, then take turns at all of them until the time is up. */
#include "bench/bench.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define MIN_PASSES         2
#define MAX_PASSES         (1 << 22)
#define FEW_COPIES         16 /* allowed however slow the loop around them is */
#define MAX_COPIES         256
#define MAX_UNROLLED_BYTES 2048 /* well inside any cache of decoded instructions */
#define LOOP_SHARE         64   /* unrolling aims at a body this many times the cost of the loop */
#define CALIBRATION_TRIES  3
#define USUAL_MAX_ATTEMPTS 501

bool bench_open(bench_run *run, rs_error *error)
{
    bool needs_worker = false;
    for (size_t i = 0; i < run->row_count; i++)
        needs_worker |= run->rows[i].arm->host_loop != NULL;
    rs_host_query(&run->host);
    if (needs_worker && !bench_worker_start(&run->worker, error))
        return false;
    if (!(run->guest.machine = rs_create(&run->config, error)))
        return false;
    rs_host_probe(&run->host, run->guest.machine);
    if (!run->host.usable && !needs_worker)
        return rs_fail(error, "%s", run->host.problem.message);
    for (size_t i = 0; i < run->row_count; i++)
        if (!run->host.usable && !run->rows[i].arm->host_loop)
            bench_give_up(&run->rows[i].failure, "unavailable", "KVM is not usable");
    return true;
}

void bench_close(bench_run *run)
{
    bench_worker_stop(&run->worker);
    rs_destroy(run->guest.machine);
    free(run->rows);
}

/* An arm that fails once has no time at all, and is not tried again. */
static bool attempt(bench_run *run, bench_row *row, bench_sample *sample, rs_error *error)
{
    bench_attempt made;
    *sample = (bench_sample){0};
    if (!bench_is_timed(row))
        return true;
    if (row->arm->host_loop ? !bench_try_host(&run->worker, row->arm, row->shape, &made, error)
                            : !bench_try_guest(&run->guest, row->arm, row->shape, &made, error))
        return false;
    row->failure = made.failure;
    *sample = made.sample;
    return true;
}

static uint32_t clamp(double value, double least, double most)
{
    return (uint32_t)fmax(least, fmin(value, most));
}

typedef struct {
    double ticks, baseline, stops;
} pass_cost;

/*
 * In ticks. Each is as short as its fixed costs allow: on hardware, a fault for each page that a run writes,
 * and for a guided snippet a few exits.
 */
static double timing_length(const bench_run *run, const bench_arm *arm, const pass_cost *pass)
{
    double nanoseconds = run->host.emulates_ring0 ? 1e5 : 1e6;
    if (arm->host_loop)
        nanoseconds = 2e4;
    else if (arm->program.owns_registers && pass->stops > 0)
        nanoseconds = 2e6;
    return nanoseconds * run->setting.ticks_per_ns;
}

/* Finds the passes that fill a timing, and what one of them costs at best. */
static bool find_passes(bench_run *run, bench_row *row, pass_cost *pass, rs_error *error)
{
    *pass = (pass_cost){.ticks = INFINITY, .baseline = INFINITY};
    row->shape.passes = MIN_PASSES;
    for (unsigned tries = 0; tries < CALIBRATION_TRIES && bench_is_timed(row);) {
        bench_sample made;
        uint32_t passes = row->shape.passes;
        if (!attempt(run, row, &made, error))
            return false;
        for (unsigned i = 0; i < made.count; i++) {
            pass->ticks = fmin(pass->ticks, (double)made.ticks[i] / passes);
            pass->baseline = fmin(pass->baseline, (double)made.baseline[i] / passes);
        }
        pass->stops = made.per_pass[COUNT_STOPS];
        double target = timing_length(run, row->arm, pass);
        row->shape.passes = clamp(target / fmax(pass->ticks, 1), MIN_PASSES, fmin(64.0 * passes, MAX_PASSES));
        tries += row->shape.passes <= 2 * passes;
    }
    return true;
}

static bool calibrate(bench_run *run, bench_row *row, rs_error *error)
{
    const bench_program *program = &row->arm->program;
    pass_cost single, unrolled;
    row->shape.copies = 1;
    if (!find_passes(run, row, &single, error))
        return false;
    bool body_is_stopped = single.stops > 0 && single.ticks > 2 * single.baseline;
    if (row->arm->host_loop || program->never_unrolled || body_is_stopped)
        return true;

    bench_shape rolled = row->shape;
    double wanted = LOOP_SHARE * single.baseline / fmax(single.ticks - single.baseline, single.baseline / 4);
    /* With a copy in the baseline, what a body pays only once in a run, such as a page fault, is subtracted
     * too. */
    if (single.ticks < timing_length(run, row->arm, &single))
        wanted = fmax(wanted, BENCH_BASELINE_SHARE);
    double room = fmin(MAX_UNROLLED_BYTES / (double)program->body->size,
                       fmax(timing_length(run, row->arm, &single) / single.ticks / 4, FEW_COPIES));
    /* Where the VMM guides the guest, it stops in a long stretch of code. That must not be our doing. */
    for (row->shape.copies = clamp(wanted, 1, fmin(room, MAX_COPIES)); row->shape.copies > 1;
         row->shape.copies /= 2) {
        if (!find_passes(run, row, &unrolled, error))
            return false;
        if (unrolled.stops <= single.stops)
            return true;
    }
    row->shape = rolled;
    return true;
}

static void link_references(bench_run *run)
{
    bench_row *end = run->rows + run->row_count;
    for (bench_row *row = run->rows; row < end; row++) {
        const char *name = bench_groups[row->arm->group].reference;
        for (const bench_row *other = run->rows; name && bench_is_timed(row) && other < end; other++)
            if (strcmp(other->arm->name, name) == 0 && bench_is_timed(other))
                row->reference = other;
    }
}

/* How much of the run is over, from 0 to 1. */
static double fraction_done(const bench_run *run, uint64_t start, unsigned round)
{
    if (run->attempts)
        return (double)round / run->attempts;
    double seconds = (double)(bench_ticks() - start) / run->setting.ticks_per_ns / 1e9;
    double spent = run->seconds > 0 ? seconds / run->seconds : 1;
    return fmin(fmax(spent, (double)round / USUAL_MAX_ATTEMPTS), (double)round / BENCH_MIN_ATTEMPTS);
}

bool bench_measure(bench_run *run, rs_error *error)
{
    uint64_t start = bench_ticks();
    size_t most = run->attempts ? run->attempts : USUAL_MAX_ATTEMPTS;
    bench_sample *samples = must(calloc(run->row_count * most, sizeof *samples));
    bool ok = true;
    unsigned round = 0;
    for (size_t i = 0; ok && i < run->row_count; i++) {
        if (run->progress)
            run->progress(run->rows[i].arm->name, 0, 0);
        ok = calibrate(run, &run->rows[i], error);
    }
    for (double done; ok && (done = fraction_done(run, start, round)) < 1; round++) {
        if (run->progress)
            run->progress(NULL, round + 1, done);
        for (size_t i = 0; ok && i < run->row_count; i++)
            ok = attempt(run, &run->rows[i], &samples[i * most + round], error);
    }
    for (size_t i = 0; ok && i < run->row_count; i++) {
        if (bench_is_timed(&run->rows[i])) {
            run->rows[i].attempts = round;
            bench_summarise(&run->rows[i], &samples[i * most], &run->host);
        }
    }
    link_references(run);
    free(samples);
    return ok;
}
