/* Runs a guest arm's loops, checks that each did its work, and reads the clock and the counters. */
#include "bench/program.h"
#include "report/words.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define CPUID_1_ECX_PCID (1U << 17)

typedef struct {
    const bench_guest *guest;
    const bench_arm *arm;
    bench_failure *failure;
    rs_error *error;
    bool host_failed;
    rs_result result; /* these three are of the last run */
    bench_mailbox mailbox;
    double counts[COUNT_KINDS];
} trial;

void bench_give_up(bench_failure *failure, const char *outcome, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    snprintf(failure->outcome, sizeof failure->outcome, "%s", outcome);
    vsnprintf(failure->reason, sizeof failure->reason, format, arguments);
    va_end(arguments);
}

static const char *explain_end(const rs_result *result)
{
    if (result->raw && result->end == RS_END_FAULT && result->instruction.entry)
        return "the host raised this, and --raw corrects nothing";
    switch (result->end) {
    case RS_END_FAULT:
    case RS_END_TRIPLE_FAULT:
        return result->faults.count > 0 && result->faults.fault[0].reason ? result->faults.fault[0].reason
                                                                          : "it faulted";
    case RS_END_REFUSED:
        return result->refusal;
    case RS_END_TIMEOUT:
        return "it did not finish; raise --timeout if it is only slow";
    case RS_END_ENTERED:
        return "it entered the kernel by a way that has no handler to return from";
    default:
        return "it ended the run before the loop was done";
    }
}

static void report_end(trial *t, bool in_setup)
{
    const rs_result *result = &t->result;
    bool is_placed = result->instruction.length > 0 && result->end != RS_END_TIMEOUT;
    bench_give_up(t->failure, rs_outcome(result).text, "%s%s%s%s", in_setup ? "in the set-up, " : "",
                  is_placed ? rs_instruction_text(&result->instruction).text : "", is_placed ? ": " : "",
                  explain_end(result));
    t->failure->is_decided = true;
    t->failure->decided_by = result->instruction.decided_by;
}

static double growth(const rs_counters *before, const rs_counters *after, const char *name)
{
    return (double)(rs_counter(after, name) - rs_counter(before, name));
}

static void take_counts(trial *t, const rs_counters *before, const rs_counters *after)
{
    const uint64_t *exits = t->result.exits;
    uint64_t device = exits[RS_EXIT_IO] + exits[RS_EXIT_MMIO] + exits[RS_EXIT_HLT];
    t->counts[COUNT_EXITS] = growth(before, after, "exits") - growth(before, after, "irq_exits");
    t->counts[COUNT_DEVICE] = (double)device;
    t->counts[COUNT_STOPS] = (double)(total_exits(exits) - device + t->result.replays);
    t->counts[COUNT_CORRECTIONS] = (double)t->result.corrections;
    t->counts[COUNT_EMULATED] = growth(before, after, "insn_emulation");
}

/* This and the three that follow return false if the attempt is over. */
static bool run_routine(trial *t, const bench_routine *routine, uint32_t passes)
{
    rs_machine *machine = t->guest->machine;
    const bench_program *program = &t->arm->program;
    const rs_cpu *after = &t->result.cpu;
    rs_run_options options = {.timeout = t->guest->timeout, .continue_at_halt = program->halts};
    rs_counters earlier, later;
    rs_cpu cpu;
    rs_get_cpu(machine, &cpu);
    cpu.rip = routine->entry;
    cpu.gpr[RS_RAX] = passes;
    if (!program->owns_registers) {
        cpu.gpr[RS_RBP] = passes;
        cpu.gpr[RS_RSI] = t->mailbox.saved_dx;
    }
    rs_set_cpu(machine, &cpu);
    t->host_failed = !rs_get_counters(machine, &earlier, t->error) ||
                     !rs_run(machine, &options, &t->result, t->error) ||
                     !rs_get_counters(machine, &later, t->error);
    if (t->host_failed)
        return false;

    take_counts(t, &earlier, &later);
    rs_read(machine, BENCH_MAILBOX, &t->mailbox, sizeof t->mailbox);
    if (t->result.end != RS_END_EXIT_PORT || after->rip != routine->end)
        report_end(t, passes == 0);
    else if (rs_cpl(after) != program->cpl || rs_mode_of(after) != program->mode)
        bench_give_up(t->failure, "moved", "it began at CPL %u in %s mode, but ended at CPL %u in %s mode",
                      program->cpl, words_for_mode(program->mode), rs_cpl(after),
                      words_for_mode(rs_mode_of(after)));
    return !*t->failure->outcome;
}

static bool run_loop(trial *t, const bench_routine *loop, uint32_t passes)
{
    const bench_proof *proof = t->arm->proof;
    uint32_t done = t->mailbox.passes_done, count = t->result.cpu.gpr[RS_RDI];
    if (!run_routine(t, loop, passes))
        return false;
    bench_evidence evidence = {t->guest->machine, &t->result, &t->mailbox, passes * loop->copies,
                               (uint32_t)t->result.cpu.gpr[RS_RDI] - count};
    if ((t->arm->program.owns_registers && t->mailbox.passes_done - done != passes) ||
        t->mailbox.stopped < t->mailbox.started)
        bench_give_up(t->failure, "unproven", "it changed the TSC, or the loop's counters at %#x",
                      BENCH_MAILBOX);
    else if (loop->copies > 0 && proof->holds && !proof->holds(&evidence))
        bench_give_up(t->failure, "unproven", "it ran, but it is not true that %s", proof->claim);
    return !*t->failure->outcome;
}

static bool keeps_stack(trial *t, const bench_routine *loop)
{
    if (!run_loop(t, loop, 1))
        return false;
    uint64_t stack = t->result.cpu.gpr[RS_RSP];
    if (run_loop(t, loop, 1) && t->result.cpu.gpr[RS_RSP] != stack)
        bench_give_up(t->failure, "unbalanced",
                      "it moves the stack pointer by %" PRId64 " bytes each time; undo that in the snippet",
                      (int64_t)(t->result.cpu.gpr[RS_RSP] - stack) / loop->copies);
    return !*t->failure->outcome;
}

static bool time_loop(trial *t, const bench_routine *loop, uint32_t passes, uint64_t *ticks)
{
    bool ran = run_loop(t, loop, passes);
    *ticks = t->mailbox.stopped - t->mailbox.started;
    return ran;
}

/*
 * What any run costs is taken out of the counts by comparing the timed run with one of a single pass. A VMM
 * that is still learning about the guest can spend as much on the short run as on the long one, so there a
 * count that does not grow is compared with a pass of the baseline instead.
 */
static void take_attempt(trial *t, const bench_routines *code, uint32_t passes, bench_sample *sample)
{
    double single[COUNT_KINDS], all[COUNT_KINDS] = {0};
    if (!run_routine(t, &code->setup, 0) || !keeps_stack(t, &code->loop))
        return;
    memcpy(single, t->counts, sizeof single);
    if (!run_loop(t, &code->baseline, passes / 8 + 1) || !run_loop(t, &code->loop, passes / 8 + 1))
        return;
    while (bench_wants_timing(sample)) {
        if (!time_loop(t, &code->loop, passes, &sample->ticks[sample->count]))
            return;
        memcpy(all, t->counts, sizeof all);
        if (!time_loop(t, &code->baseline, passes, &sample->baseline[sample->count++]))
            return;
    }
    if (!run_loop(t, &code->baseline, 1))
        return;
    bool is_watched = all[COUNT_STOPS] > t->counts[COUNT_STOPS] || all[COUNT_CORRECTIONS] > 0;
    for (unsigned kind = 0; kind < COUNT_KINDS; kind++) {
        double fixed = is_watched && all[kind] <= single[kind] ? t->counts[kind] : single[kind];
        sample->per_pass[kind] = (all[kind] - fixed) / (passes - 1);
    }
}

bool bench_try_guest(const bench_guest *guest, const bench_arm *arm, bench_shape shape,
                     bench_attempt *attempt, rs_error *error)
{
    trial t = {.guest = guest, .arm = arm, .failure = &attempt->failure, .error = error};
    bench_routines code;
    uint32_t features[4];
    *attempt = (bench_attempt){0};
    rs_cpuid(guest->machine, 1, 0, features);
    if (arm->program.tables == TABLES_ISOLATED_PCID && !(features[2] & CPUID_1_ECX_PCID)) {
        bench_give_up(t.failure, "unavailable", "this host's KVM does not offer PCID to its guests");
        return true;
    }
    if (!bench_load(guest, &arm->program, shape, &code, error))
        return false;
    take_attempt(&t, &code, shape.passes, &attempt->sample);
    return !t.host_failed;
}
