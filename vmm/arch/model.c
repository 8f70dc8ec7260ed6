/* Runs one instruction through the model: dispatch, faults and the traps that follow. */
#include "arch/ops.h"

#include <ringside/abi.h>

static const struct {
    const char *name;
    x86_op_function *run;
} ops[X86_OP_OTHER] = {
    [X86_OP_SYSCALL] = {"syscall", x86_syscall},
    [X86_OP_SYSRET] = {"sysret", x86_sysret},
    [X86_OP_SYSENTER] = {"sysenter", x86_sysenter},
    [X86_OP_SYSEXIT] = {"sysexit", x86_sysexit},
    [X86_OP_INT] = {"int", x86_software_interrupt},
    [X86_OP_INT3] = {"int3", x86_software_interrupt},
    [X86_OP_INTO] = {"into", x86_software_interrupt},
    [X86_OP_ICEBP] = {"icebp", x86_software_interrupt},
    [X86_OP_IRET] = {"iret", x86_iret},
    [X86_OP_CALL_FAR] = {"call-far", x86_far_transfer},
    [X86_OP_JMP_FAR] = {"jmp-far", x86_far_transfer},
    [X86_OP_RET_FAR] = {"ret-far", x86_far_return},
    [X86_OP_VMCALL] = {"vmcall", x86_hypercall},
    [X86_OP_VMMCALL] = {"vmmcall", x86_hypercall},
    [X86_OP_CLI] = {"cli", x86_change_if},
    [X86_OP_STI] = {"sti", x86_change_if},
    [X86_OP_POPF] = {"popf", x86_popf},
    [X86_OP_SWAPGS] = {"swapgs", x86_swapgs},
    [X86_OP_PUSHF] = {.run = x86_pushf},
    [X86_OP_MOV_TO_SEGMENT] = {.run = x86_mov_to_segment},
    [X86_OP_MOV_FROM_SEGMENT] = {.run = x86_mov_from_segment},
    [X86_OP_POP_SEGMENT] = {.run = x86_pop_segment},
    [X86_OP_PUSH_SEGMENT] = {.run = x86_push_segment},
    [X86_OP_LOAD_FAR_POINTER] = {.run = x86_load_far_pointer},
    [X86_OP_LAR] = {.run = x86_inspect_selector},
    [X86_OP_LSL] = {.run = x86_inspect_selector},
    [X86_OP_VERR] = {.run = x86_inspect_selector},
    [X86_OP_VERW] = {.run = x86_inspect_selector},
    [X86_OP_LGDT] = {.run = x86_load_table},
    [X86_OP_LIDT] = {.run = x86_load_table},
    [X86_OP_LLDT] = {.run = x86_load_system_segment},
    [X86_OP_LTR] = {.run = x86_load_system_segment},
    [X86_OP_SGDT] = {.run = x86_store_table},
    [X86_OP_SIDT] = {.run = x86_store_table},
    [X86_OP_SLDT] = {.run = x86_store_system_word},
    [X86_OP_STR] = {.run = x86_store_system_word},
    [X86_OP_SMSW] = {.run = x86_store_system_word},
    [X86_OP_MOV_FROM_CR] = {.run = x86_mov_from_cr},
    [X86_OP_MOV_FROM_DR] = {.run = x86_mov_dr},
    [X86_OP_MOV_TO_DR] = {.run = x86_mov_dr},
    [X86_OP_RDMSR] = {.run = x86_access_msr},
    [X86_OP_WRMSR] = {.run = x86_access_msr},
    [X86_OP_HLT] = {.run = x86_halt},
    [X86_OP_RET] = {.run = x86_near_return},
};

const char *x86_op_name(x86_op op)
{
    return op < X86_ENTRY_OPS ? ops[op].name : NULL;
}

bool x86_is_modelled(rs_cpu *cpu, const x86_insn *insn)
{
    uint32_t number = cpu->gpr[RS_RCX];
    if (insn->op == X86_OP_RDMSR || insn->op == X86_OP_WRMSR)
        return number != X86_MSR_KERNEL_GS_BASE && x86_msr(cpu, number);
    return insn->op != X86_OP_OTHER;
}

bool x86_require_cpl0(x86 *m)
{
    return rs_cpl(&m->cpu) == 0 || x86_fault(m, X86_GP, 0, "This instruction needs CPL 0.");
}

bool x86_read_word_operand(x86 *m, const x86_insn *insn, uint16_t *value)
{
    const x86_operand *operand = &insn->memory[0];
    uint64_t word = m->cpu.gpr[insn->rm];
    if (insn->has_modrm_memory &&
        !x86_load(m, operand->segment, x86_operand_offset(&m->cpu, operand), 2, &word))
        return false;
    *value = word;
    return true;
}

bool x86_write_word_operand(x86 *m, const x86_insn *insn, uint64_t value)
{
    const x86_operand *operand = &insn->memory[0];
    if (insn->has_modrm_memory)
        return x86_store(m, operand->segment, x86_operand_offset(&m->cpu, operand), 2, value);
    x86_set_gpr(&m->cpu, insn->rm, value, insn->operand_size);
    return true;
}

bool x86_read_far_pointer(x86 *m, const x86_insn *insn, unsigned size, uint64_t *offset, uint16_t *selector)
{
    const x86_operand *operand = &insn->memory[0];
    uint64_t at = x86_operand_offset(&m->cpu, operand), word = 0;
    if (!x86_load(m, operand->segment, at, size, offset) ||
        !x86_load(m, operand->segment, at + size, 2, &word))
        return false;
    *selector = word;
    return true;
}

/* The debug exception that is due after an instruction that completed, as bits of DR6. */
static uint64_t traps_after(const x86_insn *insn, const rs_cpu *before, const rs_cpu *after)
{
    switch (insn->op) {
    case X86_OP_SYSCALL:
    case X86_OP_SYSRET:
        return after->rflags & X86_FLAG_TF ? X86_DR6_BS : 0;
    case X86_OP_INTO:
        if (!(before->rflags & X86_FLAG_OF))
            break;
        return 0;
    case X86_OP_INT:
    case X86_OP_INT3:
    case X86_OP_ICEBP:
        return 0;
    default:
        break;
    }
    return before->rflags & X86_FLAG_TF ? X86_DR6_BS : 0;
}

/* The model has no devices, and must not answer for one. */
static bool check_operands_are_memory(x86 *m, const x86_insn *insn)
{
    for (unsigned i = 0; i < insn->memory_count; i++) {
        const x86_operand *operand = &insn->memory[i];
        uint64_t linear = 0, physical = 0;
        bool is_push = !operand->reads &&
                       !(i == 0 && insn->has_modrm_memory); /* a wild stack is the guest's own affair */
        if (!is_push &&
            x86_segment_address(m, operand->segment, x86_operand_offset(&m->cpu, operand), 1, false,
                                &linear) &&
            x86_translate(m, linear, X86_ACCESS_PEEK, &physical) && physical >= RS_DEVICE_HOLE &&
            physical <= UINT32_MAX)
            return x86_refuse(m,
                              "the instruction's operand is in device memory, which the model cannot reach");
    }
    return true;
}

x86_outcome x86_execute(x86 *m, const x86_insn *insn)
{
    const rs_cpu before = m->cpu;
    x86_outcome outcome = {0};
    uint64_t watched = x86_data_breakpoints(m, insn) | m->held_traps;
    m->held_traps = 0;
    m->refusal = NULL;
    m->cpu.rip = insn->next;
    m->cpu.rflags &= ~X86_FLAG_RF;

    bool completed = insn->invalid
                         ? x86_fault(m, X86_UD, 0, insn->invalid)
                         : check_operands_are_memory(m, insn) && ops[insn->op].run(m, insn, &outcome);
    if (!completed) {
        m->cpu = before;
        bool general_detect = !m->refusal && m->fault.vector == X86_DB;
        x86_outcome failure = general_detect ? x86_deliver_debug(m, X86_DR6_BD) : x86_deliver_failure(m);
        failure.rule = failure.faults.count ? failure.faults.fault[0].reason : NULL;
        failure.unblocks_nmi = insn->op == X86_OP_IRET;
        return failure;
    }

    uint64_t traps = watched | traps_after(insn, &before, &m->cpu);
    x86_outcome later = outcome;
    if (outcome.blocks_interrupts && insn->op != X86_OP_STI) {
        m->held_traps = watched; /* a load of SS leaves its traps to the next instruction */
        traps = 0;
    } else if (insn->op == X86_OP_ICEBP && watched) {
        m->cpu.debug.dr6 = (m->cpu.debug.dr6 & ~(uint64_t)X86_DR6_HITS) | watched; /* one #DB serves both */
        traps = 0;
    }
    if (x86_is_64(&m->cpu) && !x86_canonical(m->cpu.rip)) {
        /* No host can be entered in this state, so the fault of the next fetch is raised now. */
        x86_fault(m, X86_GP, 0, outcome.rule);
        later = x86_deliver_failure(m);
    } else if (traps) {
        later = x86_deliver_debug(m, traps);
    }
    later.rule = outcome.rule;
    later.unblocks_nmi = outcome.unblocks_nmi;
    return later;
}
