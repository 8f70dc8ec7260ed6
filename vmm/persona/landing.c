/* The end of a sheltered flight: takes the shelter away again, and deals with whatever it caught. */
#include "arch/ordinary.h"
#include "persona/flight.h"

/* What the shelter caught. */
typedef struct {
    bool caught;
    rs_fault event;
    bool began_syscall;  /* which has been undone; a page fault is then the one that it was sent to */
    bool tables_changed; /* under the shelter's copy of them */
} catch;

static uint8_t *map_with_annex(void *context, uint64_t address, size_t size, bool write)
{
    ram *ram = context;
    if (address >= RAM_ANNEX && address + size <= RAM_ANNEX + RAM_ANNEX_SIZE)
        return ram->annex + (address - RAM_ANNEX);
    return ram_at(ram, address, size, write);
}

/* Returns whether the stride's code is still what was explored. */
static bool remove_stops(persona *p)
{
    flight *f = &p->flight;
    for (unsigned i = f->patch_count; i-- > 0;)
        if (*f->patch[i].at == INT3)
            *f->patch[i].at = f->patch[i].was;
    return f->kind != FLIGHT_STRIDE || f->stride_page == UINT64_MAX ||
           x86_stride_intact(f->stride, ram_at(p->ram, f->stride_page, X86_PAGE_SIZE, false));
}

/* Takes from `real` what plain instructions can change. `frame` is where they had got to. */
static void adopt_registers(persona *p, const rs_cpu *real, const rs_frame *frame)
{
    const flight *f = &p->flight;
    rs_cpu *cpu = &p->model.cpu;
    uint64_t kept = (f->kind == FLIGHT_ROAM ? 0 : X86_FLAG_TF) |
                    (f->native_user ? X86_FLAG_IF | X86_FLAG_IOPL : 0) |
                    (frame->rip == cpu->rip ? X86_FLAG_RF : 0);
    rs_frame adopted = *frame;
    adopted.rflags = (frame->rflags & ~(kept | X86_FLAG_RF)) | (cpu->rflags & kept);
    adopted.rflags |=
        f->native_user ? cpu->rflags & X86_FLAG_NT : 0; /* such a host clears it on the way in */
    if (f->kind != FLIGHT_ROAM) {
        adopted.cs = cpu->segment[RS_CS].selector;
        adopted.ss = cpu->segment[RS_SS].selector;
    }
    for (unsigned i = 0; i < RS_GPR_COUNT; i++)
        cpu->gpr[i] = real->gpr[i];
    for (unsigned i = 0; i < RS_SEGMENT_COUNT; i++)
        if (i != RS_CS && i != RS_SS && f->kind == FLIGHT_ROAM &&
            real->segment[i].selector != cpu->segment[i].selector)
            cpu->segment[i] = real->segment[i];
    cpu->segment[RS_FS].base = real->segment[RS_FS].base;
    cpu->segment[RS_GS].base = real->segment[RS_GS].base;
    x86_unwind(&p->model, &adopted);
}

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

/* The host has begun a SYSCALL at CPL 3: it has saved RIP and the flags, and nothing else has changed. */
static bool undo_syscall(persona *p, const rs_cpu *before)
{
    rs_cpu *cpu = &p->model.cpu;
    uint64_t kept = X86_FLAG_IF | X86_FLAG_IOPL | (before->rflags & X86_FLAG_NT);
    uint16_t opcode = 0;
    if (p->flight.kind != FLIGHT_ROAM || cpu->rip != shelter_unmapped_address(&p->shelter) ||
        x86_peek(&p->model, cpu->gpr[RS_RCX] - 2, &opcode, 2) != 2 || opcode != 0x050f)
        return false;
    cpu->rip = cpu->gpr[RS_RCX] - 2;
    cpu->rflags = (cpu->gpr[RS_R11] & ~kept) | (before->rflags & kept);
    if (!(cpu->efer & X86_EFER_SCE)) {
        p->guide.never_roam = true;
        p->stop = STOP_REPLAY;
    }
    return true;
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

static void take_fault(persona *p, const catch *c)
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

static void take_event(persona *p, const catch *c, const rs_cpu *before, const rs_cpu *real)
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

/* In legacy mode at CPL 0 the shelter has to use the guest's stack, so a bad one stops it too. */
static void take_shutdown(persona *p)
{
    x86 *m = &p->model;
    uint64_t handler = 0;
    bool own_stack = false;
    if (p->flight.kind == FLIGHT_STRIDE && !p->options.trace && p->guide.volatile_pages != UINT64_MAX) {
        p->guide.volatile_pages = UINT64_MAX; /* short strides, to end as near to the cause as can be */
        p->stop = STOP_REPLAY;
    } else if (!x86_find_handler(m, X86_DF, &handler, &own_stack) && m->refusal) {
        outcome_refuse(p, "a double fault goes through a task gate, and the model does not switch tasks");
    } else {
        p->progress.trail = (persona_trail){.instruction = persona_describe(p, &m->cpu)};
        p->stop = STOP_SHUTDOWN;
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

/* Looks for what a roam may have written and run before the guest wipes it: always at first, then ever more
 * rarely. */
static bool may_have_run_new_code(persona *p)
{
    enum {
        ALWAYS = 64
    };
    uint64_t roams = p->relied ? ++p->guide.roams : 0;
    return p->relied && (roams < ALWAYS || (roams & (roams - 1)) == 0) &&
           (sites_refresh(&p->sites, p->ram) & p->relied);
}

/* Deals with a flight whose registers are of no use. */
static bool is_lost(persona *p)
{
    const flight *f = &p->flight;
    if (!remove_stops(p)) {
        p->guide.volatile_pages |= UINT64_C(1) << (f->stride_page / X86_PAGE_SIZE % 64);
        p->stop = STOP_REPLAY;
    } else if (!shelter_is_intact(&p->shelter)) {
        outcome_refuse(p, "the guest wrote over the VMM's own pages at physical address %#x",
                       (unsigned)RAM_ANNEX);
    } else if (f->kind == FLIGHT_ROAM && may_have_run_new_code(p)) {
        p->stop = STOP_REPLAY;
    } else if (!p->exit.interrupted && p->exit.reason == RS_EXIT_SHUTDOWN) {
        take_shutdown(p);
    }
    return p->stop != STOP_NONE;
}

void guide_land(persona *p)
{
    flight *f = &p->flight;
    const rs_cpu before = p->model.cpu;
    x86 real = {.memory = {map_with_annex, p->ram}, .physical_bits = p->model.physical_bits, .dry = true};
    vcpu_get(p->vm, &real.cpu);
    catch c = {.tables_changed = shelter_leave(&p->shelter, &p->model)};
    if (is_lost(p)) {
        observe_exit(p);
        return;
    }

    unsigned offset = 0;
    bool inside = shelter_holds(&p->shelter, &real.cpu, &offset);
    rs_frame frame = {.rip = real.cpu.rip,
                      .rflags = real.cpu.rflags,
                      .rsp = real.cpu.gpr[RS_RSP],
                      .cs = real.cpu.segment[RS_CS].selector,
                      .ss = real.cpu.segment[RS_SS].selector};
    c.caught = inside && offset < SHELTER_WAIT && x86_read_frame(&real, offset / SHELTER_STUB_SIZE, &frame);
    c.event = (rs_fault){.vector = offset / SHELTER_STUB_SIZE,
                         .has_error = frame.has_error,
                         .error = frame.error,
                         .address = real.cpu.cr2};
    if (f->kind == FLIGHT_WAIT)
        vcpu_get_halted(p->vm);
    else
        adopt_registers(p, &real.cpu, &frame);
    if (f->kind == FLIGHT_STRIDE || f->kind == FLIGHT_ROAM) {
        p->moved |= p->model.cpu.rip != before.rip;
        p->progress.shadow = false;
    }
    if (p->raw) {
        p->model.cpu.efer = real.cpu.efer;
        persona_fetch_msrs(p);
    }
    c.began_syscall = undo_syscall(p, &before);
    observe_exit(p);

    /* A signal can come between a trap and its delivery. Taking the events after each trap keeps that plain.
     */
    bool trapped = c.caught && (c.event.vector == X86_BP || c.event.vector == X86_OF);
    vcpu_events events = {0};
    if (p->exit.interrupted || (trapped && f->native_user))
        events = vcpu_take_events(p->vm);
    if (!c.caught && f->native_user && events.software_trap)
        c = (catch){.caught = true, .event.vector = events.software_trap};

    if (c.caught)
        take_event(p, &c, &before, &real.cpu);
    else
        take_exit(p, &before, &real.cpu);
    if (p->exit.interrupted && p->stop == STOP_NONE)
        outcome_take_events(p, events);
}
