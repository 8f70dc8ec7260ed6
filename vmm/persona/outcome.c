/* Has the model carry out an instruction or deliver an event, and acts on what comes of it. */
#include "persona/flight.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

void outcome_refuse(persona *p, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(p->refusal, sizeof p->refusal, format, arguments);
    va_end(arguments);
    p->stop = STOP_REFUSED;
}

const char *outcome_cannot_emulate(const persona *p)
{
    if (!host_runs_natively(p, &p->model.cpu))
        return "this host's KVM has to emulate all but 64-bit CPL 3, and cannot emulate this instruction; "
               "run it at CPL 3, or on "
               "another host (scripts/lab vmx is one)";
    return "KVM cannot emulate this instruction's access outside RAM; check its operand, and the stack and "
           "tables if it raised an "
           "exception";
}

void outcome_dead_end(persona *p)
{
    x86_insn insn;
    uint64_t detail = p->exit.detail;
    p->model.refusal = NULL;
    if (!x86_fetch(&p->model, p->model.cpu.rip, &insn) && p->model.refusal)
        outcome_refuse(p, "%s", p->model.refusal);
    else if (p->exit.reason == RS_EXIT_EMULATION_FAILURE)
        outcome_refuse(p, "%s", outcome_cannot_emulate(p));
    else if (p->exit.reason == RS_EXIT_FAILED_ENTRY && detail == 0)
        outcome_refuse(p, "KVM will not enter the guest in this state (failed entry); its control registers "
                          "are inconsistent");
    else if (p->exit.reason == RS_EXIT_FAILED_ENTRY)
        outcome_refuse(p,
                       "the host will not enter the guest in this state (failed entry, reason %#" PRIx64
                       "); its segment or control registers are inconsistent",
                       detail);
    else if (p->exit.reason == RS_EXIT_GUARD)
        outcome_refuse(p, "the host could not provide the memory that the guest touched");
    else
        outcome_refuse(p,
                       "KVM gave up with exit reason %" PRIu32 ", suberror %" PRIu32
                       ", as it does when an event is delivered through tables or a stack outside RAM",
                       (uint32_t)detail, (uint32_t)(detail >> 32));
}

static void follow(persona *p, const rs_cpu *before, const x86_outcome *outcome)
{
    persona_progress *progress = &p->progress;
    bool enabled = p->model.cpu.rflags & X86_FLAG_IF;
    p->moved = true;
    progress->shadow = outcome->blocks_interrupts;
    progress->hides_breakpoint = outcome->hides_breakpoint;
    progress->halted = outcome->halts && !p->options.continue_at_halt;
    progress->owes_window =
        p->vm->irqchip && enabled && (progress->owes_window || !(before->rflags & X86_FLAG_IF));
    if (outcome->unblocks_nmi && progress->nmi_masked) {
        progress->nmi_masked = false;
        vcpu_unmask_nmi(p->vm);
    }
    if (outcome->kind == X86_SHUTS_DOWN)
        p->stop = STOP_SHUTDOWN;
    else if (outcome->kind == X86_REFUSED)
        outcome_refuse(p, "%s", p->model.refusal);
    else if (progress->halted && !(p->vm->irqchip && enabled))
        p->stop = STOP_HALTED;
}

static bool same_fault(const rs_fault *a, const rs_fault *b)
{
    return a->vector == b->vector && a->error == b->error;
}

void outcome_execute(persona *p, const x86_insn *insn, const rs_fault *host_raised)
{
    x86 *m = &p->model;
    uint64_t start = observe_time(p);
    if (insn->op == X86_OP_SWAPGS)
        persona_fetch_msrs(p);
    const rs_cpu before = m->cpu;
    x86_outcome outcome = x86_execute(m, insn);
    if (outcome.kind == X86_REFUSED && !host_deviates(p, &before, insn->op, insn->rex_w) &&
        watch_launch(p, true))
        return;
    follow(p, &before, &outcome);

    bool is_entry = insn->op < X86_ENTRY_OPS;
    if (!is_entry)
        observe_step(p, &before, insn, RS_BY_VMM);
    if (!is_entry && outcome.faults.count == 0)
        return;
    persona_trail *trail = &p->progress.trail;
    *trail = (persona_trail){observe_instruction(&before, insn), outcome.faults, m->cpu.rip};
    trail->instruction.rule = outcome.rule;

    /* A trace or a post-mortem stands in for the host, and says who decides when neither is looking. */
    rs_decider unobserved = persona_decider(p, &before, insn->op, insn->rex_w);
    if (host_raised && outcome.faults.count > 0 && same_fault(host_raised, &outcome.faults.fault[0]))
        trail->instruction.decided_by = host_decider(p, &before, insn->op);
    else if (p->post_mortem || p->options.trace)
        trail->instruction.decided_by = unobserved;
    else
        trail->instruction.decided_by = RS_BY_VMM;
    if (is_entry) {
        p->progress.last_entry = *trail;
        p->progress.corrections += trail->instruction.decided_by == RS_BY_VMM;
    }
    observe_outcome(p, trail, unobserved != RS_BY_VMM && !host_raised, start);
}

static void record_delivery(persona *p, const rs_cpu *before, const x86_outcome *outcome,
                            rs_decider decided_by, uint64_t start)
{
    x86 at = p->model;
    x86_insn insn;
    at.cpu = *before;
    at.dry = true;
    persona_trail *trail = &p->progress.trail;
    *trail = (persona_trail){observe_instruction(before, x86_fetch(&at, before->rip, &insn) ? &insn : NULL),
                             outcome->faults, p->model.cpu.rip};
    trail->instruction.entry = NULL; /* it did not get to run */
    trail->instruction.decided_by = decided_by;
    follow(p, before, outcome);
    observe_outcome(p, trail, false, start);
}

void outcome_deliver(persona *p, rs_fault event, x86_event_kind kind, rs_decider decided_by)
{
    uint64_t start = observe_time(p);
    const rs_cpu before = p->model.cpu;
    p->progress.nmi_masked |= kind == X86_EXTERNAL && event.vector == X86_NMI;
    x86_outcome outcome = x86_deliver(&p->model, event, kind);
    if (outcome.kind != X86_REFUSED || kind != X86_FAULT || !watch_launch(p, true))
        record_delivery(p, &before, &outcome, decided_by, start);
}

void outcome_deliver_debug(persona *p, uint64_t causes)
{
    uint64_t start = observe_time(p);
    const rs_cpu before = p->model.cpu;
    x86_outcome outcome = x86_deliver_debug(&p->model, causes);
    record_delivery(p, &before, &outcome, RS_BY_VMM, start);
}

void outcome_take_events(persona *p, vcpu_events events)
{
    p->progress.nmi_masked = events.nmi_masked;
    if (p->flight.kind == FLIGHT_FREE)
        p->progress.shadow = events.shadow;
    if (events.has_debug_trap && (p->flight.kind == FLIGHT_FREE || p->flight.kind == FLIGHT_ROAM))
        outcome_deliver_debug(p, p->flight.kind == FLIGHT_FREE
                                     ? p->model.cpu.debug.dr6 & (X86_DR6_HITS | X86_DR6_BS)
                                     : X86_DR6_BS);
    else if (events.has_interrupt)
        outcome_deliver(p, (rs_fault){.vector = events.vector}, X86_EXTERNAL, RS_BY_KVM);
}
