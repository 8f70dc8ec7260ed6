/* The entry MSRs. */
#include "arch/ops.h"

uint32_t x86_entry_msr(unsigned index)
{
    static const uint32_t numbers[] = {X86_MSR_SYSENTER_CS, X86_MSR_SYSENTER_ESP, X86_MSR_SYSENTER_EIP,
                                       X86_MSR_EFER,        X86_MSR_STAR,         X86_MSR_LSTAR,
                                       X86_MSR_CSTAR,       X86_MSR_FMASK};
    return index < COUNT_OF(numbers) ? numbers[index] : 0;
}

uint64_t *x86_msr(rs_cpu *cpu, uint32_t number)
{
    /* clang-format off */
    switch (number) {
    case X86_MSR_SYSENTER_CS:    return &cpu->msr.sysenter_cs;
    case X86_MSR_SYSENTER_ESP:   return &cpu->msr.sysenter_esp;
    case X86_MSR_SYSENTER_EIP:   return &cpu->msr.sysenter_eip;
    case X86_MSR_EFER:           return &cpu->efer;
    case X86_MSR_STAR:           return &cpu->msr.star;
    case X86_MSR_LSTAR:          return &cpu->msr.lstar;
    case X86_MSR_CSTAR:          return &cpu->msr.cstar;
    case X86_MSR_FMASK:          return &cpu->msr.fmask;
    case X86_MSR_KERNEL_GS_BASE: return &cpu->msr.kernel_gs_base;
    default:                     return NULL;
    }
    /* clang-format on */
}

static bool write_msr(x86 *m, uint32_t number, uint64_t value)
{
    rs_cpu *cpu = &m->cpu;
    switch (number) {
    case X86_MSR_EFER:
        if (value & ~(uint64_t)(X86_EFER_SCE | X86_EFER_LME | X86_EFER_LMA | X86_EFER_NXE))
            return x86_fault(m, X86_GP, 0, "The value sets a bit of EFER that this processor does not have.");
        if ((cpu->cr0 & X86_CR0_PG) && ((value ^ cpu->efer) & X86_EFER_LME))
            return x86_fault(m, X86_GP, 0, "EFER.LME cannot change while paging is on.");
        value = (value & ~(uint64_t)X86_EFER_LMA) | (cpu->efer & X86_EFER_LMA);
        break;
    case X86_MSR_SYSENTER_CS:
    case X86_MSR_FMASK:
        value = (uint32_t)value;
        break;
    case X86_MSR_STAR:
        break;
    case X86_MSR_SYSENTER_ESP:
    case X86_MSR_SYSENTER_EIP:
        if (!m->vendor->sysenter_msrs_are_wide)
            value = (uint32_t)value;
        /* fall through */
    default:
        if (!x86_canonical(value))
            return x86_fault(m, X86_GP, 0, "This MSR takes only a canonical address.");
        break;
    }
    *x86_msr(cpu, number) = value;
    return true;
}

bool x86_access_msr(x86 *m, const x86_insn *insn, x86_outcome *outcome)
{
    (void)outcome;
    uint64_t *gpr = m->cpu.gpr;
    uint32_t number = gpr[RS_RCX];
    if (!x86_require_cpl0(m))
        return false;
    if (insn->op == X86_OP_WRMSR)
        return write_msr(m, number, gpr[RS_RDX] << 32 | (uint32_t)gpr[RS_RAX]);
    uint64_t value = *x86_msr(&m->cpu, number);
    gpr[RS_RAX] = (uint32_t)value;
    gpr[RS_RDX] = value >> 32;
    return true;
}
