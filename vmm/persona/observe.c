/* Describes instructions, and turns what a persona does into the events of a trace. */
#include "kvm/alarm.h"
#include "persona/flight.h"

#include <string.h>

rs_instruction observe_instruction(const rs_cpu *cpu, const x86_insn *insn)
{
    rs_instruction described = {.known = true,
                                .address = insn ? insn->rip : cpu->rip,
                                .cpl = rs_cpl(cpu),
                                .bits = rs_code_bits(cpu),
                                .mode = rs_mode_of(cpu)};
    if (insn) {
        memcpy(described.bytes, insn->bytes, insn->length);
        described.length = insn->length;
        described.entry = x86_op_name(insn->op);
    }
    return described;
}

static x86 dry_model(const persona *p, const rs_cpu *cpu)
{
    x86 m = p->model;
    m.cpu = *cpu;
    m.dry = true;
    return m;
}

rs_instruction persona_describe(persona *p, const rs_cpu *cpu)
{
    x86 m = dry_model(p, cpu);
    x86_insn insn = {.op = X86_OP_OTHER};
    bool fetched = x86_fetch(&m, cpu->rip, &insn);
    rs_instruction described = observe_instruction(cpu, fetched ? &insn : NULL);
    described.decided_by = persona_decider(p, cpu, fetched ? insn.op : X86_OP_OTHER, insn.rex_w);
    if (described.entry)
        described.rule = x86_execute(&m, &insn).rule;
    return described;
}

uint64_t observe_time(const persona *p)
{
    return p->options.trace ? alarm_now() : 0;
}

static void emit(const persona *p, rs_event *event, uint64_t start)
{
    event->start = start;
    event->duration = alarm_now() - start;
    p->options.trace(p->options.context, event);
}

enum {
    OUT_IMMEDIATE = 0xe6,
    PREFIX_REP = 0xf3,
};

static bool could_have_written(const x86 *m, const x86_insn *insn, const vcpu_exit *exit)
{
    if (exit->reason == RS_EXIT_IO) {
        bool names_port = insn->length > 1 && (insn->bytes[insn->length - 2] & ~1) == OUT_IMMEDIATE;
        return insn->is_io && (exit->size == 1 || (insn->operand_size == 2) == (exit->size == 2)) &&
               exit->address == (names_port ? insn->bytes[insn->length - 1] : (uint16_t)m->cpu.gpr[RS_RDX]);
    }
    for (unsigned i = 0; i < insn->memory_count; i++)
        if (insn->memory[i].writes && insn->memory[i].size >= exit->size)
            return true;
    return false;
}

/* Code that is decoded from some way back falls into step, and from the start of the flight it is in step. */
static bool find_by_sweep(const persona *p, x86 *m, x86_insn *insn)
{
    const uint64_t furthest = 32;
    uint64_t end = m->cpu.rip, flown = end - p->model.cpu.rip;
    for (uint64_t back = flown > 0 && flown < furthest ? flown : furthest; back > 0; back--) {
        uint64_t at = end - back;
        while (at < end && x86_fetch(m, at, insn))
            at += insn->length;
        if (at == end && could_have_written(m, insn, &p->exit))
            return true;
    }
    return false;
}

/* The common case is quicker: an OUT that is no string instruction takes one byte, or two, and one prefix. */
static bool find_plain_out(const persona *p, x86 *m, x86_insn *insn)
{
    for (unsigned length = 1; p->exit.reason == RS_EXIT_IO && length <= 3; length++)
        if (x86_fetch(m, m->cpu.rip - length, insn) && insn->length == length && insn->memory_count == 0 &&
            could_have_written(m, insn, &p->exit))
            return true;
    return false;
}

/* KVM has already moved RIP past a HLT, and past any write that it emulated, unless that is to be repeated.
 */
static bool find_exiting_instruction(const persona *p, x86 *m, x86_insn *insn)
{
    const vcpu_exit *exit = &p->exit;
    bool fetched = x86_fetch(m, m->cpu.rip, insn), found = false;
    bool is_port = exit->reason == RS_EXIT_IO,
         is_store = exit->is_write && (is_port || exit->reason == RS_EXIT_MMIO);
    bool still_here =
        is_store && fetched && could_have_written(m, insn, exit) &&
        (insn->memory_count > 0 ? insn->bytes[0] == PREFIX_REP : is_port && !p->host.emulates_ring0);
    x86_insn earlier = {0};
    if (exit->reason == RS_EXIT_HLT)
        found = x86_fetch(m, m->cpu.rip - 1, &earlier);
    else if (is_store && !still_here)
        found = find_plain_out(p, m, &earlier) || find_by_sweep(p, m, &earlier);
    if (found)
        *insn = earlier;
    return fetched || found;
}

/* The vector that the shelter caught, or X86_VECTORS if its own code only came to an end. */
static unsigned caught_vector(persona *p)
{
    rs_cpu real;
    unsigned offset = 0;
    vcpu_get(p->vm, &real);
    return shelter_holds(&p->shelter, &real, &offset) && offset < SHELTER_WAIT ? offset / SHELTER_STUB_SIZE
                                                                               : X86_VECTORS;
}

/* Whether the VMM would have stopped here with nobody watching. */
static bool needed_anyway(persona *p, const rs_cpu *cpu, const x86_insn *insn)
{
    const flight *f = &p->flight;
    if (p->raw || (p->exit.reason != RS_EXIT_DEBUG && p->exit.reason != RS_EXIT_EXCEPTION))
        return true;
    if (insn && persona_decider(p, cpu, insn->op, insn->rex_w) == RS_BY_VMM)
        return true;
    if (host_is_hardware(p))
        return false;
    if (!insn || insn->flow == X86_FLOW_UNKNOWN)
        return true;
    bool caught = p->exit.reason == RS_EXIT_EXCEPTION;
    if (f->kind == FLIGHT_STEP)
        return !p->host.breakpoints || f->insn.flow == X86_FLOW_UNKNOWN ||
               (caught && caught_vector(p) != X86_DB);
    return caught;
}

static void trace_exit(persona *p, const rs_cpu *cpu)
{
    const vcpu_exit *exit = &p->exit;
    x86 m = dry_model(p, cpu);
    x86_insn insn = p->flight.insn;
    /* A SYSCALL that was sent where it faults is shown where it is, and not at the VMM's address. */
    if (exit->reason == RS_EXIT_EXCEPTION && cpu->rip == shelter_unmapped_address(&p->shelter))
        m.cpu.rip = cpu->gpr[RS_RCX] - 2;
    bool known = (p->flight.kind == FLIGHT_STEP && exit->data) || find_exiting_instruction(p, &m, &insn);
    rs_event event = {.kind = RS_EVENT_EXIT,
                      .instruction = observe_instruction(cpu, known ? &insn : NULL),
                      .only_when_traced = !needed_anyway(p, cpu, known ? &insn : NULL),
                      .reason = exit->reason,
                      .is_write = exit->is_write,
                      .address = exit->reason == RS_EXIT_EXCEPTION ? caught_vector(p) : exit->address,
                      .value = exit->detail,
                      .size = exit->size,
                      .count = exit->count};
    event.instruction.decided_by = RS_BY_VMM;
    /* An AMD host has reset the vCPU by now, and its state would only mislead. */
    if (exit->reason == RS_EXIT_SHUTDOWN && !(cpu->cr0 & X86_CR0_PE))
        event.instruction = (rs_instruction){.decided_by = RS_BY_VMM};
    if (exit->data)
        memcpy(&event.value, exit->data, exit->size);
    emit(p, &event, p->exit_time);
}

void observe_exit(persona *p)
{
    if (p->options.trace && !p->exit.interrupted)
        trace_exit(p, &p->model.cpu);
}

void persona_trace_exit(persona *p)
{
    if (!p->options.trace)
        return;
    rs_cpu real = p->model.cpu, cpu = real;
    vcpu_get(p->vm, &real);
    memcpy(cpu.gpr, real.gpr, sizeof cpu.gpr);
    cpu.rip = real.rip;
    trace_exit(p, p->flight.kind == FLIGHT_FREE ? &real : &cpu);
}

void observe_step(persona *p, const rs_cpu *before, const x86_insn *insn, rs_decider decided_by)
{
    if (!p->options.trace || p->options.pace != RS_PACE_STEPPED)
        return;
    rs_event event = {
        .kind = RS_EVENT_STEP, .instruction = observe_instruction(before, insn), .after = &p->model.cpu};
    event.instruction.decided_by = decided_by;
    emit(p, &event, alarm_now());
}

void observe_outcome(persona *p, const persona_trail *trail, bool only_when_traced, uint64_t start)
{
    if (!p->options.trace)
        return;
    rs_event event = {.kind = trail->instruction.entry ? RS_EVENT_ENTRY : RS_EVENT_DELIVERY,
                      .instruction = trail->instruction,
                      .only_when_traced = only_when_traced && trail->instruction.entry,
                      .faults = &trail->faults,
                      .after = &p->model.cpu};
    emit(p, &event, start);
}

void observe_replay(persona *p)
{
    rs_event event = {.kind = RS_EVENT_REPLAY, .instruction = observe_instruction(&p->model.cpu, NULL)};
    if (p->options.trace)
        emit(p, &event, alarm_now());
}

const char *rs_exit_name(rs_exit_reason reason)
{
    static const char *const names[RS_EXIT_REASONS] = {
        [RS_EXIT_IO] = "io",
        [RS_EXIT_MMIO] = "mmio",
        [RS_EXIT_HLT] = "hlt",
        [RS_EXIT_MSR] = "msr",
        [RS_EXIT_DEBUG] = "debug",
        [RS_EXIT_EXCEPTION] = "exception",
        [RS_EXIT_GUARD] = "guard",
        [RS_EXIT_EMULATION_FAILURE] = "emulation-failure",
        [RS_EXIT_SHUTDOWN] = "shutdown",
        [RS_EXIT_FAILED_ENTRY] = "failed-entry",
        [RS_EXIT_OTHER] = "other",
    };
    return names[reason];
}
