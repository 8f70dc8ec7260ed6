/* Far CALL and JMP, call gates, and the returns (SDM volume 2: CALL, JMP, RET, IRET). */
#include "arch/ops.h"

static const char NO_TASKS[] = "the instruction switches tasks, which the model does not do";

static bool push_return(x86 *m, const rs_cpu *from, unsigned size)
{
    return x86_push(m, size, from->segment[RS_CS].selector) && x86_push(m, size, from->rip);
}

/* Legacy call gates copy up to 31 words of parameters to the inner stack. */
static bool push_outer_stack(x86 *m, const rs_cpu *from, const x86_descriptor *gate, unsigned size)
{
    unsigned count = x86_long_mode(from) ? 0 : gate->low >> 32 & 31;
    uint64_t parameters[31];
    x86 caller = *m;
    caller.cpu = *from;
    for (unsigned i = 0; i < count; i++) {
        if (!x86_pop(&caller, size, &parameters[i])) {
            m->fault = caller.fault;
            return false;
        }
    }
    bool pushed = x86_push(m, size, from->segment[RS_SS].selector) && x86_push(m, size, from->gpr[RS_RSP]);
    while (pushed && count > 0)
        pushed = x86_push(m, size, parameters[--count]);
    return pushed;
}

static bool through_gate(x86 *m, x86_descriptor *gate, bool is_call)
{
    const rs_cpu from = m->cpu;
    uint32_t error = x86_selector_error(gate->selector);
    unsigned type = gate->attributes & X86_SEG_TYPE, dpl = x86_dpl(gate->attributes);
    bool legacy = !x86_long_mode(&from);
    bool is_task = legacy && (type == X86_TYPE_TASK_GATE || type == X86_TYPE_TSS || type == X86_TYPE_TSS16);
    if (!is_task && type != X86_TYPE_CALL_GATE && !(legacy && type == X86_TYPE_CALL_GATE16))
        return x86_fault(m, X86_GP, error, "The selector names neither code nor a call gate.");
    if (dpl < rs_cpl(&from) || dpl < (gate->selector & 3U))
        return x86_fault(m, X86_GP, error,
                         "A call gate's DPL must be at least the CPL and the selector's RPL.");
    if (!(gate->attributes & X86_SEG_P))
        return x86_fault(m, X86_NP, error, "The call gate is not present.");
    if (is_task)
        return x86_refuse(m, NO_TASKS);

    rs_segment cs;
    unsigned cpl = 0, size = x86_gate_width(&from, gate);
    if (!x86_read_descriptor_high(m, gate) || !x86_gate_target(m, gate, &cs, &cpl))
        return false;
    bool inner = cpl < rs_cpl(&from);
    if (inner && !is_call)
        return x86_fault(m, X86_GP, x86_selector_error(cs.selector), "A far JMP cannot change the CPL.");
    if (is_call && !(x86_enter_level(m, &cs, cpl, 0) && (!inner || push_outer_stack(m, &from, gate, size)) &&
                     push_return(m, &from, size)))
        return false;
    return x86_jump(m, &cs, x86_gate_offset(gate));
}

bool x86_far_transfer(x86 *m, const x86_insn *insn, x86_outcome *outcome)
{
    bool is_call = insn->op == X86_OP_CALL_FAR;
    unsigned size = insn->rex_w && !m->vendor->far_pointers_are_wide ? 4 : insn->operand_size;
    uint64_t offset = insn->target;
    uint16_t selector = insn->immediate;
    if (insn->has_modrm_memory && !x86_read_far_pointer(m, insn, size, &offset, &selector))
        return false;
    if (x86_is_null(selector))
        return x86_fault(m, X86_GP, 0,
                         insn->rex_w ? m->vendor->rule.far_pointer : "The code selector is null.");

    x86_descriptor target;
    if (!x86_read_descriptor(m, selector, X86_GP, &target))
        return false;
    if (!(target.attributes & X86_SEG_S)) {
        outcome->rule =
            "A call gate admits a CPL up to its DPL, and a CALL through it switches to the inner stack.";
        return through_gate(m, &target, is_call);
    }

    outcome->rule =
        insn->rex_w ? m->vendor->rule.far_pointer : "A far transfer to a code segment keeps the CPL.";
    rs_segment cs;
    unsigned cpl = rs_cpl(&m->cpu), dpl = x86_dpl(target.attributes);
    if (!x86_read_code_descriptor(m, selector, &target))
        return false;
    if (x86_is_conforming(target.attributes) ? dpl > cpl : dpl != cpl || (selector & 3U) > cpl)
        return x86_fault(m, X86_GP, x86_selector_error(selector),
                         "Without a gate, a far transfer cannot change the CPL.");
    return x86_accept_code(m, &target, cpl, &cs) && (!is_call || push_return(m, &m->cpu, size)) &&
           x86_jump(m, &cs, offset);
}

static bool return_code(x86 *m, uint16_t selector, rs_segment *cs)
{
    x86_descriptor code;
    if (!x86_read_code_descriptor(m, selector, &code))
        return false;
    unsigned rpl = selector & 3, dpl = x86_dpl(code.attributes);
    if (rpl < rs_cpl(&m->cpu))
        return x86_fault(m, X86_GP, x86_selector_error(selector),
                         "A return cannot go to a more privileged level.");
    if (x86_is_conforming(code.attributes) ? dpl > rpl : dpl != rpl)
        return x86_fault(m, X86_GP, x86_selector_error(selector),
                         "The DPL of the returned-to code does not match its RPL.");
    return x86_accept_code(m, &code, rpl, cs);
}

/* Pops the stack to return to, and goes there. Data segments that the new CPL may not use are dropped. */
static bool return_with_stack(x86 *m, const rs_segment *cs, uint64_t rip, unsigned size, unsigned release)
{
    rs_cpu *cpu = &m->cpu;
    unsigned cpl = cs->selector & 3;
    bool outward = cpl > rs_cpl(cpu), to_64 = cs->attributes & X86_SEG_L;
    uint64_t rsp = 0, selector = 0;
    rs_segment ss;
    if (!x86_pop(m, size, &rsp) || !x86_pop(m, size, &selector) ||
        !x86_accept_stack(m, selector, cpl, to_64, X86_GP, &ss) || !x86_jump(m, cs, rip))
        return false;
    cpu->segment[RS_SS] = ss;
    x86_set_stack_pointer(cpu, rsp + release);
    for (unsigned i = 0; outward && i < RS_SEGMENT_COUNT; i++) {
        rs_segment *data = &cpu->segment[i];
        bool usable = data->attributes & X86_SEG_P;
        if (i != RS_CS && i != RS_SS && usable && x86_dpl(data->attributes) < cpl &&
            !x86_is_conforming(data->attributes))
            *data = (rs_segment){.base = data->base};
    }
    return true;
}

bool x86_far_return(x86 *m, const x86_insn *insn, x86_outcome *outcome)
{
    uint64_t rip = 0, selector = 0;
    rs_segment cs;
    outcome->rule =
        "A far return goes to the RPL of the popped CS, and pops a stack too if that is further out.";
    if (!x86_pop(m, insn->operand_size, &rip) || !x86_pop(m, insn->operand_size, &selector) ||
        !return_code(m, selector, &cs))
        return false;
    x86_set_stack_pointer(&m->cpu, m->cpu.gpr[RS_RSP] + insn->immediate);
    if ((selector & 3) == rs_cpl(&m->cpu))
        return x86_jump(m, &cs, rip);
    return return_with_stack(m, &cs, rip, insn->operand_size, insn->immediate);
}

bool x86_iret(x86 *m, const x86_insn *insn, x86_outcome *outcome)
{
    rs_cpu *cpu = &m->cpu;
    unsigned size = insn->operand_size, cpl = rs_cpl(cpu);
    uint64_t rip = 0, selector = 0, flags = 0;
    rs_segment cs;
    outcome->rule = "IRET goes to the RPL of the popped CS, and the popped SS must have the same RPL.";
    outcome->unblocks_nmi = true;
    if (cpu->rflags & X86_FLAG_NT)
        return x86_long_mode(cpu) ? x86_fault(m, X86_GP, 0, "In long mode IRET is #GP(0) while NT is set.")
                                  : x86_refuse(m, NO_TASKS);
    if (!x86_pop(m, size, &rip) || !x86_pop(m, size, &selector) || !x86_pop(m, size, &flags))
        return false;
    if (!x86_long_mode(cpu) && cpl == 0 && (flags & X86_FLAG_VM))
        return x86_refuse(m, "the instruction enters virtual-8086 mode, which the model does not cover");
    if (!return_code(m, selector, &cs))
        return false;

    flags = x86_merge_flags(cpu, flags, size, X86_FLAG_RF | (cpl == 0 ? X86_FLAG_VIF | X86_FLAG_VIP : 0));
    bool pops_stack = x86_is_64(cpu) || (selector & 3) != cpl;
    if (!(pops_stack ? return_with_stack(m, &cs, rip, size, 0) : x86_jump(m, &cs, rip)))
        return false;
    cpu->rflags = flags;
    return true;
}

bool x86_near_return(x86 *m, const x86_insn *insn, x86_outcome *outcome)
{
    (void)outcome;
    uint64_t rip = 0;
    if (!x86_pop(m, insn->operand_size, &rip))
        return false;
    x86_set_stack_pointer(&m->cpu, m->cpu.gpr[RS_RSP] + insn->immediate);
    return x86_jump(m, &m->cpu.segment[RS_CS], rip);
}
