/*
 * Free flights: the guest runs on its own tables at full speed. If it trips a wire, the stretch since the
 * last checkpoint is thrown away and run again, so no fault of the VMM's making ever shows.
 */
#include "kvm/alarm.h"
#include "persona/flight.h"

#include <string.h>

static bool has_breakpoint(const watch_plan *plan, uint64_t address)
{
    for (unsigned i = 0; i < plan->debug.count; i++)
        if (plan->debug.breakpoint[i] == address)
            return true;
    return false;
}

static bool prepare_corrections(persona *p, bool insist, rs_cpu *real)
{
    const rs_cpu *cpu = &p->model.cpu;
    const watch_plan *plan = &p->watch.plan;
    x86_insn insn;
    if ((cpu->rflags & X86_FLAG_TF) || (cpu->debug.dr7 & (X86_DR7_ENABLES | X86_DR7_GD)))
        return false;
    if (!insist && x86_fetch(&p->model, cpu->rip, &insn) && x86_is_modelled(&p->model.cpu, &insn) &&
        (insn.op >= X86_ENTRY_OPS || host_deviates(p, cpu, insn.op, insn.rex_w)))
        return false;
    if (!plan_free_flight(p)) {
        patience_back_off(p);
        p->wants_checkpoint |= p->flew_free;
        return false;
    }
    if (has_breakpoint(plan, x86_code_address(cpu, cpu->rip)))
        return false;

    if (host_mishandles_sysenter(p))
        real->msr.sysenter_cs = 0;
    real->rflags &= ~(uint64_t)X86_FLAG_RF;
    if (plan->hides_sce)
        real->efer &= ~(uint64_t)X86_EFER_SCE;
    if (plan->redirects_syscall) {
        real->msr.cstar = WATCH_SYSCALL_TARGET;
        real->msr.star = (real->msr.star & ~(uint64_t)UINT32_MAX) | WATCH_SYSCALL_TARGET;
    }
    p->relied |= plan->site_kinds;
    return true;
}

bool persona_speculates(const persona *p)
{
    return !p->raw && host_is_hardware(p) && !host_matches(p);
}

static bool may_fly_free(persona *p, bool insist)
{
    watch_memory *w = &p->watch;
    const rs_run_options *options = &p->options;
    if (p->raw ? p->post_mortem && !host_is_hardware(p) && p->host.breakpoints
               : !host_is_hardware(p) || options->pace != RS_PACE_FAST || options->step_once ||
                     options->breakpoint_count > 0)
        return false;
    if (insist)
        return true;
    if (w->countdown > 0) {
        p->wants_checkpoint |= --w->countdown == 0;
        w->newest_is_needed = false; /* if this does not get past the culprit, it will trip again */
        return false;
    }
    return p->raw || !(p->progress.shadow && p->vm->irqchip);
}

bool watch_launch(persona *p, bool insist)
{
    rs_cpu real = p->model.cpu;
    if (!may_fly_free(p, insist) || (persona_speculates(p) && !prepare_corrections(p, insist, &real)))
        return false;
    if (!p->watch.calm_since)
        p->watch.calm_since = alarm_now();
    p->flight = (flight){.kind = FLIGHT_FREE};
    p->flew_free = p->moved = true;
    p->progress.owes_window = false;
    vcpu_set_halted(p->vm, p->progress.halted);
    vcpu_set_debug(p->vm, persona_speculates(p) ? &p->watch.plan.debug : &(vcpu_debug){0});
    vcpu_put(p->vm, &real);
    return true;
}

static void learn_site(persona *p, uint64_t address)
{
    watch_memory *w = &p->watch;
    unsigned at = 0;
    while (at < w->learnt_count && w->learnt[at] != address)
        at++;
    if (at == w->learnt_count && w->learnt_count < WATCH_LEARNT)
        w->learnt_count++;
    memmove(&w->learnt[1], &w->learnt[0], (at < WATCH_LEARNT ? at : WATCH_LEARNT - 1) * sizeof *w->learnt);
    w->learnt[0] = address;
    w->newest_is_needed = true;
}

static void note_active(persona *p, uint64_t linear)
{
    watch_memory *w = &p->watch;
    uint64_t page = 0;
    bool guarded = false;
    if (!x86_translate(&p->model, linear & ~X86_PAGE_MASK, X86_ACCESS_PEEK, &page))
        return;
    for (size_t i = 0; i < p->sites.count; i++)
        guarded |= p->sites.list[i].page == page;
    if (!guarded || (w->active_count > 0 && w->active[0].physical == page))
        return;
    w->active_count += w->active_count < WATCH_ACTIVE;
    memmove(&w->active[1], &w->active[0], (w->active_count - 1) * sizeof *w->active);
    w->active[0].physical = page;
    w->active[0].linear = linear;
}

/* KVM does not say which page it was, so every page of the instruction counts. */
static void take_guard_exit(persona *p)
{
    x86 *m = &p->model;
    x86_insn insn;
    ram_set_guards(p->ram, NULL, 0);
    if (x86_fetch(m, m->cpu.rip, &insn)) {
        for (unsigned i = 0; i < insn.memory_count; i++) {
            uint64_t linear = 0;
            x86_segment_address(m, insn.memory[i].segment, x86_operand_offset(&m->cpu, &insn.memory[i]), 1,
                                false, &linear);
            note_active(p, linear);
        }
        note_active(p, x86_code_address(&m->cpu, insn.next - 1));
    }
    note_active(p, x86_code_address(&m->cpu, m->cpu.rip));
    patience_back_off(p);
    p->wants_checkpoint = true;
}

/* Whether the guest may have come to this handler through something that the host got wrong. */
static bool tripped(persona *p, uint8_t vector)
{
    x86 m = p->model;
    rs_frame frame;
    x86_insn insn;
    m.dry = true;
    if (vector == X86_DF || !x86_read_frame(&m, vector, &frame))
        return true; /* the frame of #DF says nothing */
    x86_unwind(&m, &frame);
    /* What a SYSRET may have left behind. */
    if (!x86_canonical(frame.rip) ||
        (vector == X86_SS && p->host.departs && rs_cpl(&m.cpu) == 3 && !x86_is_64(&m.cpu)))
        return true;
    if (!x86_fetch(&m, m.cpu.rip, &insn) || !host_deviates(p, &m.cpu, insn.op, insn.rex_w))
        return false;
    learn_site(p, x86_code_address(&m.cpu, m.cpu.rip));
    return true;
}

/* Any stop but these is at an instruction that goes to the model next, the guest's ICEBP included. */
static void take_debug_exit(persona *p)
{
    watch_memory *w = &p->watch;
    const rs_cpu *cpu = &p->model.cpu;
    uint64_t address = x86_code_address(cpu, cpu->rip);
    if (p->exit.detail & X86_DR6_BS)
        p->stop = STOP_REPLAY; /* the guest has been stepping itself */
    for (unsigned i = 0; i < w->plan.debug.count; i++) {
        watch_kind kind = w->plan.kind[i];
        if (w->plan.debug.breakpoint[i] != address)
            continue;
        if (kind == WATCH_SYSCALL)
            learn_site(p, cpu->gpr[RS_RCX] - 2);
        if (kind == WATCH_SYSCALL || (kind == WATCH_TRIPWIRE && tripped(p, w->plan.vector[i]))) {
            p->stop = STOP_REPLAY;
        } else if (w->newest_is_needed && address == w->learnt[0]) {
            w->newest_is_needed = false;
            p->wants_checkpoint = true;
        }
    }
}

static void take_exit(persona *p)
{
    switch (p->exit.reason) {
    case RS_EXIT_DEBUG:
        take_debug_exit(p);
        break;
    case RS_EXIT_HLT:
        p->stop = STOP_HALTED;
        break;
    default:
        /* A guard can make KVM fail in many ways. If it was something else, a guided flight will meet it too.
         */
        if (p->raw)
            outcome_dead_end(p);
        else
            take_guard_exit(p);
        break;
    }
}

void watch_land(persona *p)
{
    rs_cpu *cpu = &p->model.cpu;
    uint64_t sce = cpu->efer & X86_EFER_SCE;
    bool shut_down = !p->exit.interrupted && p->exit.reason == RS_EXIT_SHUTDOWN;
    vcpu_get(p->vm, cpu);
    vcpu_get_debug_registers(p->vm, &cpu->debug);
    persona_fetch_msrs(p);
    if (!p->raw)
        cpu->efer |= sce;
    observe_exit(p);
    if (persona_speculates(p) && (shut_down || !plan_holds(p))) {
        p->stop = STOP_REPLAY;
        return;
    }
    if (shut_down) {
        p->progress.trail = (persona_trail){0};
        p->stop = STOP_SHUTDOWN;
        return;
    }

    /* Left to itself, a raw host delivers what is in flight. */
    p->progress.halted = vcpu_get_halted(p->vm);
    if (!p->raw || p->post_mortem)
        outcome_take_events(p, vcpu_take_events(p->vm));
    if (p->progress.halted && !(cpu->rflags & X86_FLAG_IF))
        p->stop = STOP_HALTED;
    else if (p->flight.hit_guard)
        take_guard_exit(p);
    else if (!p->exit.interrupted && p->stop == STOP_NONE)
        take_exit(p);
}
