/* Deals with what ended a sheltered flight: a step, an event for the guest, or something that the host could
 * not do. */
#include "arch/ordinary.h"
#include "persona/flight.h"

static void adopt_control_registers(persona *p, const rs_cpu *real)
{
    const x86_insn *insn = &p->flight.insn;
    rs_cpu *cpu = &p->model.cpu;
    cpu->cr0 = real->cr0;
    cpu->efer = real->efer;
    if (insn->writes_cr && insn->reg == 2)
        cpu->cr2 = real->cr2;
    if (insn->writes_cr && insn->reg == 3)
        cpu->cr3 = real->cr3;
    if (insn->writes_cr && insn->reg == 4)
        cpu->cr4 = real->cr4;
    p->loaded_cr3 |= insn->writes_cr;
}

static void finish_step(persona *p, const rs_cpu *before, const rs_cpu *real)
{
    const flight *f = &p->flight;
    uint64_t traps = f->watched | p->model.held_traps | (before->rflags & X86_FLAG_TF ? X86_DR6_BS : 0);
    adopt_control_registers(p, real);
    observe_step(p, before, &f->insn, host_decider(p, before, f->insn.op));
    p->moved = true;
    p->model.held_traps = 0;
    p->progress.shadow = false;
    if (p->model.cpu.rip != before->rip || f->insn.flow != X86_FLOW_NEXT)
        p->model.cpu.rflags &= ~(uint64_t)X86_FLAG_RF; /* but not between the rounds of a REP */
    if (p->guide.steps_without_interrupts > 0 && (before->rflags & X86_FLAG_IF))
        p->guide.steps_without_interrupts--;
    if (traps)
        outcome_deliver_debug(p, traps);
}

/* Guided code is slow, so a timer could otherwise take all of its time. */
static void take_interrupt(persona *p, uint8_t vector)
{
    enum {
        STARVED = 4,
        STEPS_OWED = 64,
    };
    guide_memory *g = &p->guide;
    bool same_place = g->last_interrupted_at == p->model.cpu.rip && !p->progress.halted;
    g->last_interrupted_at = p->model.cpu.rip;
    g->interrupts_in_a_row = same_place ? g->interrupts_in_a_row + 1 : 0;
    if (g->interrupts_in_a_row == STARVED) {
        g->interrupts_in_a_row = 0;
        g->steps_without_interrupts = STEPS_OWED;
    }
    outcome_deliver(p, (rs_fault){.vector = vector}, X86_EXTERNAL, RS_BY_KVM);
}

static bool is_planted_stop(const persona *p, uint64_t rip)
{
    const flight *f = &p->flight;
    for (unsigned i = 0; f->kind == FLIGHT_STRIDE && i < f->stride->stop_count; i++)
        if (f->stride->stop[i] == rip)
            return true;
    return false;
}

/* INT3, INT 3, INT 4 and ICEBP are caught after they have run, but the guest's own gates must judge them. */
static void take_trap(persona *p, uint8_t vector)
{
    rs_cpu *cpu = &p->model.cpu;
    uint8_t last = 0;
    x86_peek(&p->model, cpu->rip - 1, &last, 1);
    if (vector == X86_DB && (last != ICEBP || (cpu->rflags & X86_FLAG_TF)))
        outcome_deliver_debug(p, X86_DR6_BS);
    else
        cpu->rip -= last == vector ? 2 : 1;
}

static void take_fault(persona *p, const shelter_catch *c)
{
    x86 *m = &p->model;
    rs_fault fault = c->event;
    x86_insn insn;
    unsigned attached = p->ram->attached;
    if (fault.vector == X86_PF &&
        (c->tables_changed || shelter_was_in_the_way(&p->shelter, m, fault.address)))
        return;
    bool fetched = x86_fetch(m, m->cpu.rip, &insn);
    if (fetched && x86_is_modelled(&m->cpu, &insn)) {
        outcome_execute(p, &insn, &fault);
        return;
    }
    /* Above CPL 0, a host that emulates says #UD for what it merely cannot do, there or in RAM it lacks. */
    if (fetched && fault.vector == X86_UD && p->host.emulates_ring0 && rs_cpl(&m->cpu) > 0 &&
        insn.flow != X86_FLOW_NONE) {
        if ((insn.memory_count > 0 && ram_attach_all(p->ram)) || attached != p->ram->attached)
            return;
        bool may_hide_fault =
            insn.has_modrm_memory && x86_study_ordinary(&insn, 64).kind == X86_ORDINARY_PORTABLE;
        if (!host_runs_natively(p, &m->cpu) || may_hide_fault) {
            assist_instruction(p, &insn);
            return;
        }
    }
    if (fetched && fault.vector == X86_GP && p->host.emulates_ring0 &&
        x86_starts_legacy_paging(&m->cpu, &insn)) {
        outcome_refuse(p, "this host's KVM cannot page outside long mode");
        return;
    }
    fault.reason = x86_explain_fault(m, fetched ? &insn : NULL, &fault);
    outcome_deliver(p, fault, X86_FAULT, host_decider(p, &m->cpu, X86_OP_OTHER));
}

static void take_event(persona *p, const shelter_catch *c, const rs_cpu *before, const rs_cpu *real)
{
    const flight *f = &p->flight;
    rs_cpu *cpu = &p->model.cpu;
    uint8_t vector = c->event.vector;
    bool is_exception =
        vector < X86_EXCEPTIONS && vector != X86_NMI && c->event.has_error == x86_has_error_code(vector);
    if (!is_exception || f->kind == FLIGHT_WAIT) {
        take_interrupt(p, vector);
    } else if (vector == X86_DB && f->kind == FLIGHT_STEP) {
        finish_step(p, before, real);
    } else if (vector == X86_BP && is_planted_stop(p, cpu->rip - 1)) {
        cpu->rip--;
    } else if (f->kind == FLIGHT_ROAM && (vector == X86_DB || vector == X86_BP || vector == X86_OF)) {
        take_trap(p, vector);
    } else if (!c->began_syscall) {
        take_fault(p, c);
    }
}

/* A host may stop for a trap that is left over from an exit or a replay, before the instruction has run. */
static bool has_stepped(const persona *p, const rs_cpu *before)
{
    const x86_insn *insn = &p->flight.insn;
    const rs_cpu *cpu = &p->model.cpu;
    bool may_loop = insn->target == insn->rip ||
                    (insn->flow == X86_FLOW_UNKNOWN && insn->memory_count == 0 && !insn->privileged);
    return cpu->rip != before->rip || cpu->gpr[RS_RCX] != before->gpr[RS_RCX] || may_loop;
}

static void take_exit(persona *p, const rs_cpu *before, const rs_cpu *real)
{
    const flight *f = &p->flight;
    x86_insn insn;
    if (p->exit.interrupted) {
        if (f->kind == FLIGHT_STEP && !f->msr_denied && (f->finished || p->model.cpu.rip != before->rip))
            finish_step(p, before, real);
        return;
    }
    switch (p->exit.reason) {
    case RS_EXIT_DEBUG:
        if (f->kind == FLIGHT_STEP && has_stepped(p, before))
            finish_step(p, before, real);
        break;
    case RS_EXIT_HLT:
        p->stop = STOP_HALTED;
        break;
    case RS_EXIT_EMULATION_FAILURE:
        /* If it cannot be fetched or is modelled, the next look at it will deal with it. */
        if (x86_fetch(&p->model, p->model.cpu.rip, &insn) && !x86_is_modelled(&p->model.cpu, &insn) &&
            !(insn.memory_count > 0 && ram_attach_all(p->ram)))
            assist_instruction(p, &insn);
        break;
    case RS_EXIT_EXCEPTION:
        break;
    default:
        outcome_dead_end(p);
        break;
    }
}

void catch_deal_with(persona *p, const shelter_catch *c, const rs_cpu *before, const rs_cpu *real)
{
    if (c->caught)
        take_event(p, c, before, real);
    else
        take_exit(p, before, real);
}
