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

static bool caused_exit(x86 *m, const x86_insn *insn, const vcpu_exit *exit)
{
    if (exit->reason == RS_EXIT_IO)
        return insn->is_io && (exit->size == 1 || (insn->operand_size == 2) == (exit->size == 2));
    if (exit->reason == RS_EXIT_HLT)
        return insn->op == X86_OP_HLT;
    for (unsigned i = 0; i < insn->memory_count; i++) {
        uint64_t linear = 0;
        x86_segment_address(m, insn->memory[i].segment, x86_operand_offset(&m->cpu, &insn->memory[i]), 1,
                            false, &linear);
        if (insn->memory[i].writes && (linear & X86_PAGE_MASK) == (exit->address & X86_PAGE_MASK))
            return true;
    }
    return false;
}

/* KVM has already moved RIP past a HLT, and past any write that it emulated. */
static bool find_exiting_instruction(const persona *p, x86 *m, x86_insn *insn)
{
    const vcpu_exit *exit = &p->exit;
    uint64_t rip = m->cpu.rip;
    bool fetched = x86_fetch(m, rip, insn);
    bool past = exit->reason == RS_EXIT_HLT ||
                (exit->is_write &&
                 (exit->reason == RS_EXIT_MMIO ||
                  (exit->reason == RS_EXIT_IO && (p->host.emulates_ring0 || !fetched || !insn->is_io))));
    for (unsigned back = 1; past && back <= RS_MAX_INSTRUCTION; back++) {
        /* An immediate port makes the longer reading right, and a REX prefix does for a store. */
        unsigned length =
            exit->reason == RS_EXIT_IO && back <= 2 && exit->address <= UINT8_MAX ? 3 - back : back;
        x86_insn earlier;
        if (x86_fetch(m, rip - length, &earlier) && earlier.length == length &&
            caused_exit(m, &earlier, exit) &&
            (!earlier.is_io || length == 1 || earlier.memory_count > 0 || earlier.bytes[0] == 0x66 ||
             earlier.immediate == exit->address)) {
            *insn = earlier;
            if (exit->reason != RS_EXIT_MMIO || exit->size != 8 || earlier.rex_w)
                return true;
        }
    }
    return fetched;
}

/* Whether the VMM would have stopped here with nobody watching. */
static bool needed_anyway(const persona *p, const rs_cpu *cpu, const x86_insn *insn)
{
    const flight *f = &p->flight;
    if (p->raw || (p->exit.reason != RS_EXIT_DEBUG && p->exit.reason != RS_EXIT_EXCEPTION))
        return true;
    if (insn && persona_decider(p, cpu, insn->op, insn->rex_w) == RS_BY_VMM)
        return true;
    if (host_is_hardware(p))
        return false;
    if (f->kind == FLIGHT_STEP)
        return !p->host.breakpoints || f->insn.flow == X86_FLOW_UNKNOWN;
    return p->exit.reason == RS_EXIT_EXCEPTION || !insn || insn->flow == X86_FLOW_UNKNOWN;
}

static void trace_exit(persona *p, const rs_cpu *cpu)
{
    const vcpu_exit *exit = &p->exit;
    x86 m = dry_model(p, cpu);
    x86_insn insn = p->flight.insn;
    bool known = (p->flight.kind == FLIGHT_STEP && exit->data) || find_exiting_instruction(p, &m, &insn);
    rs_event event = {.kind = RS_EVENT_EXIT,
                      .instruction = observe_instruction(cpu, known ? &insn : NULL),
                      .only_when_traced = !needed_anyway(p, cpu, known ? &insn : NULL),
                      .reason = exit->reason,
                      .is_write = exit->is_write,
                      .address = exit->address,
                      .value = exit->detail,
                      .size = exit->size,
                      .count = exit->count};
    event.instruction.decided_by = RS_BY_VMM;
    if (exit->data)
        memcpy(&event.value, exit->data, exit->size);
    emit(p, &event, p->exit_time);
}

void observe_exit(persona *p)
{
    if (p->options.trace && !p->exit.interrupted && !p->flight.finished)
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
