/* The instructions that load, store or inspect a selector. */
#include "arch/ops.h"

static bool load(x86 *m, const x86_insn *insn, uint16_t selector, x86_outcome *outcome)
{
    outcome->blocks_interrupts = insn->segment == RS_SS && insn->op != X86_OP_LOAD_FAR_POINTER;
    outcome->hides_breakpoint = outcome->blocks_interrupts && m->vendor->ss_load_hides_breakpoint;
    return x86_load_segment(m, insn->segment, selector);
}

bool x86_mov_to_segment(x86 *m, const x86_insn *insn, x86_outcome *outcome)
{
    uint16_t selector = 0;
    return x86_read_word_operand(m, insn, &selector) && load(m, insn, selector, outcome);
}

bool x86_pop_segment(x86 *m, const x86_insn *insn, x86_outcome *outcome)
{
    uint64_t selector = 0;
    return x86_pop(m, insn->operand_size, &selector) && load(m, insn, selector, outcome);
}

bool x86_load_far_pointer(x86 *m, const x86_insn *insn, x86_outcome *outcome)
{
    unsigned size = insn->rex_w && !m->vendor->far_pointers_are_wide ? 4 : insn->operand_size;
    uint64_t offset = 0;
    uint16_t selector = 0;
    if (!x86_read_far_pointer(m, insn, size, &offset, &selector) || !load(m, insn, selector, outcome))
        return false;
    x86_set_gpr(&m->cpu, insn->reg, offset, size);
    return true;
}

bool x86_mov_from_segment(x86 *m, const x86_insn *insn, x86_outcome *outcome)
{
    (void)outcome;
    return x86_write_word_operand(m, insn, m->cpu.segment[insn->segment].selector);
}

bool x86_push_segment(x86 *m, const x86_insn *insn, x86_outcome *outcome)
{
    (void)outcome;
    return x86_push(m, insn->operand_size, m->cpu.segment[insn->segment].selector);
}

static bool type_answers(const rs_cpu *cpu, x86_op op, unsigned attributes)
{
    if (op == X86_OP_VERR)
        return x86_is_readable(attributes);
    if (op == X86_OP_VERW)
        return x86_is_writable(attributes);
    /* One bit for each system type that has a limit, and for each gate that LAR accepts too. */
    unsigned segments = x86_long_mode(cpu) ? 0x0a04 : 0x0a0e, gates = x86_long_mode(cpu) ? 0x1000 : 0x1030;
    return (attributes & X86_SEG_S) || ((segments | (op == X86_OP_LAR ? gates : 0)) >> (attributes & 15) & 1);
}

/* LAR, LSL, VERR and VERW answer in ZF, and fault only on memory. */
bool x86_inspect_selector(x86 *m, const x86_insn *insn, x86_outcome *outcome)
{
    (void)outcome;
    rs_cpu *cpu = &m->cpu;
    uint16_t selector = 0;
    x86_descriptor descriptor;
    if (!x86_read_word_operand(m, insn, &selector))
        return false;
    cpu->rflags &= ~X86_FLAG_ZF;
    if (x86_is_null(selector))
        return true;
    if (!x86_read_descriptor(m, selector, X86_GP, &descriptor))
        return m->fault.vector == X86_GP;
    unsigned dpl = x86_dpl(descriptor.attributes);
    bool visible = x86_is_conforming(descriptor.attributes) || (dpl >= rs_cpl(cpu) && dpl >= (selector & 3U));
    if (!visible || !type_answers(cpu, insn->op, descriptor.attributes))
        return true;
    cpu->rflags |= X86_FLAG_ZF;
    if (insn->op == X86_OP_LAR)
        x86_set_gpr(cpu, insn->reg, descriptor.low >> 32 & 0x00ffff00, insn->operand_size);
    else if (insn->op == X86_OP_LSL)
        x86_set_gpr(cpu, insn->reg, x86_descriptor_segment(&descriptor).limit, insn->operand_size);
    return true;
}
