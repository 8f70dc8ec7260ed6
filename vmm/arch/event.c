/* Delivery through the IDT (SDM volume 2, INT n; volume 3, chapter 6). */
#include "arch/ops.h"

static bool read_gate(x86 *m, uint8_t vector, x86_descriptor *gate)
{
    const rs_cpu *cpu = &m->cpu;
    size_t size = x86_long_mode(cpu) ? 16 : 8;
    uint32_t error = vector * 8U | X86_ERROR_IDT;
    uint64_t words[2] = {0};
    if (vector * size + size - 1 > cpu->idtr.limit)
        return x86_fault(m, X86_GP, error, "The vector's gate is past the limit of the IDT.");
    if (!x86_read(m, cpu->idtr.base + vector * size, words, size, X86_ACCESS_SYSTEM))
        return false;
    *gate = (x86_descriptor){.low = words[0], .high = words[1], .attributes = words[0] >> 40 & 0xff};
    switch (gate->attributes & X86_SEG_TYPE) {
    case X86_TYPE_INTERRUPT_GATE:
    case X86_TYPE_TRAP_GATE:
        return true;
    case X86_TYPE_INTERRUPT_GATE16:
    case X86_TYPE_TRAP_GATE16:
    case X86_TYPE_TASK_GATE:
        if (!x86_long_mode(cpu))
            return true;
        /* fall through */
    default:
        return x86_fault(m, X86_GP, error, "The vector's entry in the IDT is not an interrupt or trap gate.");
    }
}

static unsigned gate_ist(const rs_cpu *cpu, const x86_descriptor *gate)
{
    return x86_long_mode(cpu) ? gate->low >> 32 & 7 : 0;
}

bool x86_gate_target(x86 *m, const x86_descriptor *gate, rs_segment *cs, unsigned *cpl)
{
    x86_descriptor code;
    if (!x86_read_code_descriptor(m, x86_gate_selector(gate), &code))
        return false;
    uint32_t error = x86_selector_error(code.selector);
    if (x86_dpl(code.attributes) > rs_cpl(&m->cpu))
        return x86_fault(m, X86_GP, error, "A gate may not lead to less privileged code.");
    if (x86_long_mode(&m->cpu) && (code.attributes & X86_SEG_P) && !(code.attributes & X86_SEG_L))
        return x86_fault(m, X86_GP, error, "In long mode a gate must lead to 64-bit code.");
    *cpl = x86_is_conforming(code.attributes) ? rs_cpl(&m->cpu) : x86_dpl(code.attributes);
    return x86_accept_code(m, &code, *cpl, cs);
}

static bool read_tss(x86 *m, unsigned offset, unsigned size, uint64_t *value)
{
    const rs_segment *tr = &m->cpu.tr;
    *value = 0;
    if (offset + size - 1 > tr->limit)
        return x86_fault(m, X86_TS, x86_selector_error(tr->selector),
                         "The TSS is too short to hold the new stack.");
    return x86_read(m, tr->base + offset, value, size, X86_ACCESS_SYSTEM);
}

bool x86_enter_level(x86 *m, const rs_segment *cs, unsigned cpl, unsigned ist)
{
    rs_cpu *cpu = &m->cpu;
    bool inner = cpl < rs_cpl(cpu);
    if (x86_long_mode(cpu)) {
        unsigned slot = ist ? X86_TSS_IST1 + 8 * (ist - 1) : X86_TSS_SP0 + 8 * cpl;
        if ((inner || ist) && !read_tss(m, slot, 8, &cpu->gpr[RS_RSP]))
            return false;
        if (inner)
            cpu->segment[RS_SS] = (rs_segment){.selector = cpl, .attributes = cpl << 5};
    } else if (inner) {
        unsigned size = cpu->tr.attributes & 8 ? 4 : 2, slot = size + 2 * size * cpl;
        uint64_t selector = 0;
        if (!read_tss(m, slot + size, 2, &selector) || !read_tss(m, slot, size, &cpu->gpr[RS_RSP]) ||
            !x86_accept_stack(m, selector, cpl, false, X86_TS, &cpu->segment[RS_SS]))
            return false;
    }
    cpu->segment[RS_CS] = *cs;
    return true;
}

static bool push_frame(x86 *m, const rs_cpu *from, unsigned size, const rs_fault *event)
{
    bool inner = rs_cpl(&m->cpu) < rs_cpl(from);
    bool pushed = (!(inner || x86_long_mode(from)) || (x86_push(m, size, from->segment[RS_SS].selector) &&
                                                       x86_push(m, size, from->gpr[RS_RSP]))) &&
                  x86_push(m, size, from->rflags) && x86_push(m, size, from->segment[RS_CS].selector) &&
                  x86_push(m, size, from->rip) && (!event->has_error || x86_push(m, size, event->error));
    if (!pushed && m->fault.vector == X86_SS && inner)
        m->fault.error = x86_selector_error(m->cpu.segment[RS_SS].selector);
    return pushed;
}

/* One attempt at delivery. Only INT n, INT3 and INTO are `software`: they test the gate's DPL and clear EXT.
 */
static bool enter_handler(x86 *m, const rs_fault *event, bool software)
{
    rs_cpu *cpu = &m->cpu;
    const rs_cpu from = *cpu;
    uint32_t error = event->vector * 8U | X86_ERROR_IDT;
    x86_descriptor gate;
    if (!read_gate(m, event->vector, &gate))
        return false;
    if (software && x86_dpl(gate.attributes) < rs_cpl(cpu))
        return x86_fault(m, X86_GP, error,
                         "A software interrupt needs a gate whose DPL is at least the CPL.");
    if (!(gate.attributes & X86_SEG_P))
        return x86_fault(m, X86_NP, error, "The vector's gate is not present.");
    if ((gate.attributes & X86_SEG_TYPE) == X86_TYPE_TASK_GATE)
        return x86_refuse(m, "the event goes through a task gate, and the model does not switch tasks");

    rs_segment cs;
    unsigned cpl = 0;
    if (!x86_gate_target(m, &gate, &cs, &cpl) || !x86_enter_level(m, &cs, cpl, gate_ist(cpu, &gate)))
        return false;
    if (x86_long_mode(cpu))
        cpu->gpr[RS_RSP] &= ~UINT64_C(15);
    if (!push_frame(m, &from, x86_gate_width(cpu, &gate), event) || !x86_jump(m, &cs, x86_gate_offset(&gate)))
        return false;
    bool trap_gate = gate.attributes & 1;
    cpu->rflags &= ~(X86_FLAG_TF | X86_FLAG_NT | X86_FLAG_RF | X86_FLAG_VM | (trap_gate ? 0 : X86_FLAG_IF));
    return true;
}

static bool is_contributory(uint8_t vector)
{
    return vector == X86_DE || (vector >= X86_TS && vector <= X86_GP);
}

static void mark_external(x86 *m)
{
    if (is_contributory(m->fault.vector))
        m->fault.error |= X86_ERROR_EXT;
}

bool x86_software_interrupt(x86 *m, const x86_insn *insn, x86_outcome *outcome)
{
    rs_fault event = {.vector = insn->immediate};
    outcome->rule = "A software interrupt enters through its gate if the gate's DPL is at least the CPL.";
    if (insn->op == X86_OP_INT3) {
        event.vector = X86_BP;
    } else if (insn->op == X86_OP_ICEBP) {
        event.vector = X86_DB;
        outcome->rule = "ICEBP raises #DB whatever the DPL of the gate.";
    } else if (insn->op == X86_OP_INTO) {
        event.vector = X86_OF;
        if (!(m->cpu.rflags & X86_FLAG_OF)) {
            outcome->rule = "INTO does nothing while OF is clear.";
            return true;
        }
    }
    if (enter_handler(m, &event, insn->op != X86_OP_ICEBP))
        return true;
    if (insn->op == X86_OP_ICEBP)
        mark_external(m);
    return false;
}

static void record(x86 *m, x86_outcome *outcome, const rs_fault *fault, x86_event_kind kind)
{
    if (outcome->faults.count < RS_MAX_FAULTS)
        outcome->faults.fault[outcome->faults.count++] = *fault;
    if (fault->vector == X86_PF && kind == X86_FAULT)
        m->cpu.cr2 = fault->address;
}

x86_outcome x86_deliver(x86 *m, rs_fault event, x86_event_kind kind)
{
    x86_outcome outcome = {0};
    m->refusal = NULL;
    m->held_traps = 0;
    record(m, &outcome, &event, kind);
    for (;;) {
        const rs_cpu before = m->cpu;
        if (kind == X86_FAULT)
            m->cpu.rflags |= X86_FLAG_RF;
        if (enter_handler(m, &event, false))
            return outcome;
        m->cpu = before;
        if (m->refusal) {
            outcome.kind = X86_REFUSED;
            return outcome;
        }
        mark_external(m);
        record(m, &outcome, &m->fault, X86_FAULT);

        /* Table 6-5 of the SDM: which pairs make a double fault. */
        bool exception = kind != X86_EXTERNAL;
        bool doubles = exception && (event.vector == X86_PF ||
                                     (is_contributory(event.vector) && m->fault.vector != X86_PF));
        if (exception && event.vector == X86_DF) {
            outcome.kind = X86_SHUTS_DOWN;
            return outcome;
        }
        if (doubles) {
            x86_fault(m, X86_DF, 0, "A fault arose while another was being delivered.");
            record(m, &outcome, &m->fault, X86_FAULT);
        } else if (m->fault.vector == X86_AC && event.vector == X86_AC) {
            x86_refuse(m, "the delivery of #AC raises #AC, for ever");
            outcome.kind = X86_REFUSED;
            return outcome;
        }
        event = m->fault;
        kind = X86_FAULT;
    }
}

x86_outcome x86_deliver_failure(x86 *m)
{
    return m->refusal ? (x86_outcome){.kind = X86_REFUSED} : x86_deliver(m, m->fault, X86_FAULT);
}

bool x86_find_handler(x86 *m, uint8_t vector, uint64_t *address, bool *own_stack)
{
    x86_descriptor gate, code = {0};
    m->refusal = NULL;
    if (!read_gate(m, vector, &gate) || !(gate.attributes & X86_SEG_P))
        return false;
    if ((gate.attributes & X86_SEG_TYPE) == X86_TYPE_TASK_GATE)
        return x86_refuse(m, "task gate");
    if (!x86_long_mode(&m->cpu) && !x86_read_code_descriptor(m, x86_gate_selector(&gate), &code))
        return false;
    *address = x86_truncate(x86_descriptor_segment(&code).base + x86_gate_offset(&gate),
                            x86_gate_width(&m->cpu, &gate) == 8 ? 8 : 4);
    *own_stack = gate_ist(&m->cpu, &gate) != 0;
    return true;
}
