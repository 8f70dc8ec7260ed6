/* From an arm's attempts to its figures, and to who executed it. */
#include "bench/bench.h"

#include <math.h>
#include <stdlib.h>

#define SMALLEST_SHARE 8 /* of the baseline, that is worth reporting as a difference */

const bench_execution_words bench_executions[RAN_KINDS] = {
    [RAN_NATIVELY] = {"native", "the processor ran it, with no exit", RS_BY_CPU},
    [RAN_TO_KVM] = {"kvm-exit", "a VM exit, handled in KVM", RS_BY_KVM},
    [RAN_TO_VMM] = {"user-exit", "a VM exit, handled in user space", RS_BY_VMM},
    [RAN_EMULATED] = {"emulated", "KVM interpreted some or all of it", RS_BY_KVM},
    [RAN_GUIDED] = {"guided", "the VMM stopped the guest to look ahead", RS_BY_VMM},
    [RAN_CORRECTED] = {"corrected", "the VMM carried out an instruction in place of the host", RS_BY_VMM},
};

static int by_size(const void *a, const void *b)
{
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

/* Sorts the values, and interpolates between the two nearest. */
static double quantile(double *values, size_t count, double share)
{
    qsort(values, count, sizeof *values, by_size);
    double place = share * (double)(count - 1), below = values[(size_t)place];
    return below + (values[(size_t)ceil(place)] - below) * (place - floor(place));
}

/* `counts` are for one pass. An exit to KVM that is rarer than once in two passes is the host's doing. */
static bench_execution classify(const bench_arm *arm, const double *counts, const rs_host *host)
{
    bool exits = counts[COUNT_EXITS] >= 0.5, emulated = counts[COUNT_EMULATED] > 0,
         to_device = counts[COUNT_DEVICE] > 0,
         is_user64 = arm->program.cpl == 3 && arm->program.mode == RS_MODE_64;
    if (arm->host_loop)
        return RAN_NATIVELY;
    if (counts[COUNT_CORRECTIONS] > 0)
        return RAN_CORRECTED;
    if (counts[COUNT_STOPS] > 0)
        return RAN_GUIDED;
    /* Such a host has no VM exits: what it counts as one is a trap of its own, or a turn of its emulator. */
    if (host->emulates_ring0 && (exits || to_device || !is_user64))
        return RAN_EMULATED;
    if (to_device)
        return RAN_TO_VMM;
    /* To step over an instruction, KVM may have to decode it, and it counts that as emulation. */
    if (exits && arm->group == GROUP_EXIT)
        return RAN_TO_KVM;
    if (emulated || (exits && arm->group != GROUP_SNIPPET))
        return RAN_EMULATED;
    return exits ? RAN_TO_KVM : RAN_NATIVELY;
}

static size_t gather(const bench_sample *samples, size_t count, bool of_baseline, double *values)
{
    size_t gathered = 0;
    for (const bench_sample *sample = samples; sample < samples + count; sample++)
        for (unsigned i = 0; i < sample->count; i++)
            values[gathered++] = (double)(of_baseline ? sample->baseline[i] : sample->ticks[i]);
    return gathered;
}

static bool stands_out(double difference, double baseline)
{
    return difference >= baseline / SMALLEST_SHARE + 1;
}

void bench_summarise(bench_row *row, const bench_sample *samples, const rs_host *host)
{
    size_t count = row->attempts;
    double *values = must(calloc(count * BENCH_TIMINGS, sizeof *values)), per_pass[COUNT_KINDS];
    for (unsigned kind = 0; kind < COUNT_KINDS; kind++) {
        for (size_t i = 0; i < count; i++)
            values[i] = samples[i].per_pass[kind];
        per_pass[kind] = fmax(quantile(values, count, 0.5), 0);
        row->counts[kind] = per_pass[kind] / row->shape.copies;
    }
    row->execution = classify(row->arm, per_pass, host);
    row->is_hardware = row->execution <= RAN_TO_VMM && !host->emulated_processor;

    /* Like is taken from like: noise in the baseline must not make an arm look cheaper than it can be. */
    size_t timings = gather(samples, count, true, values);
    double least = quantile(values, timings, 0), usual = quantile(values, timings, 0.5);
    gather(samples, count, false, values);
    double iterations = (double)row->shape.passes * (row->shape.copies - bench_baseline_copies(row->shape));
    double median = quantile(values, timings, 0.5) - usual, minimum = quantile(values, timings, 0) - least;
    bool has_median = stands_out(median, usual), has_minimum = stands_out(minimum, least);
    row->ticks_median = (has_median ? median : minimum) / iterations;
    row->ticks_min = has_minimum ? fmin(minimum / iterations, row->ticks_median) : row->ticks_median;
    row->ticks_spread = (quantile(values, timings, 0.75) - quantile(values, timings, 0.25)) / iterations;
    if (!has_median && !has_minimum)
        bench_give_up(&row->failure, "unresolved", "its cost cannot be told from that of the loop around it");
    free(values);
}
