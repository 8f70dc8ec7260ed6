/* The instructions that IOPL governs (SDM volume 2: CLI, STI, POPF, PUSHF). */
#include "arch/ops.h"

bool x86_change_if(x86 *m, const x86_insn *insn, x86_outcome *outcome)
{
    rs_cpu *cpu = &m->cpu;
    bool sets = insn->op == X86_OP_STI;
    uint64_t flag = X86_FLAG_IF;
    outcome->rule = "CLI and STI change IF when the CPL is at most the IOPL, and are #GP(0) otherwise.";
    if (rs_cpl(cpu) > x86_iopl(cpu)) {
        bool virtual = rs_cpl(cpu) == 3 && (cpu->cr4 & X86_CR4_PVI) &&
                       !(sets && (cpu->rflags & X86_FLAG_VIP));
        if (!virtual)
            return x86_fault(m, X86_GP, 0, outcome->rule);
        flag = X86_FLAG_VIF;
    }
    outcome->blocks_interrupts = sets && flag == X86_FLAG_IF && !(cpu->rflags & X86_FLAG_IF);
    cpu->rflags = sets ? cpu->rflags | flag : cpu->rflags & ~flag;
    return true;
}

uint64_t x86_merge_flags(const rs_cpu *cpu, uint64_t value, unsigned size, uint64_t extra)
{
    uint64_t guarded = X86_FLAG_IF | X86_FLAG_IOPL | X86_FLAG_RF | X86_FLAG_VM | X86_FLAG_VIF | X86_FLAG_VIP;
    uint64_t writable = (X86_FLAGS_ALL & ~guarded) | extra;
    if (rs_cpl(cpu) == 0)
        writable |= X86_FLAG_IOPL;
    if (rs_cpl(cpu) <= x86_iopl(cpu))
        writable |= X86_FLAG_IF;
    writable = x86_truncate(writable, size);
    return (cpu->rflags & ~writable) | (value & writable);
}

bool x86_popf(x86 *m, const x86_insn *insn, x86_outcome *outcome)
{
    uint64_t value = 0;
    outcome->rule = "POPF changes IF when the CPL is at most the IOPL, and silently keeps it otherwise.";
    if (!x86_pop(m, insn->operand_size, &value))
        return false;
    m->cpu.rflags = x86_merge_flags(&m->cpu, value, insn->operand_size, 0);
    return true;
}

bool x86_pushf(x86 *m, const x86_insn *insn, x86_outcome *outcome)
{
    (void)outcome;
    return x86_push(m, insn->operand_size, m->cpu.rflags);
}
