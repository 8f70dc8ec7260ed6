/* The entry instructions that work from MSRs and touch no memory, after their pages in the SDM and the APM.
 */
#include "arch/ops.h"

#define KERNEL_SELECTOR(msr) ((uint16_t)((msr) & ~UINT64_C(3)))

static bool check_syscall(x86 *m, const char *rule)
{
    if (!x86_is_64(&m->cpu) && !m->vendor->syscall_outside_64)
        return x86_fault(m, X86_UD, 0, rule);
    return (m->cpu.efer & X86_EFER_SCE) ||
           x86_fault(m, X86_UD, 0, "SYSCALL and SYSRET are #UD while EFER.SCE is clear.");
}

bool x86_syscall(x86 *m, const x86_insn *insn, x86_outcome *outcome)
{
    rs_cpu *cpu = &m->cpu;
    outcome->rule = m->vendor->rule.syscall;
    if (!check_syscall(m, outcome->rule))
        return false;
    cpu->gpr[RS_RCX] = insn->next;
    if (x86_long_mode(cpu)) {
        cpu->gpr[RS_R11] = cpu->rflags;
        cpu->rflags = (cpu->rflags & ~cpu->msr.fmask) | X86_FLAG_FIXED;
        cpu->rip = x86_is_64(cpu) ? cpu->msr.lstar : cpu->msr.cstar;
    } else {
        cpu->rflags &= ~(X86_FLAG_VM | X86_FLAG_IF);
        cpu->rip = (uint32_t)cpu->msr.star;
    }
    uint16_t base = cpu->msr.star >> 32;
    cpu->segment[RS_CS] = x86_flat_code(KERNEL_SELECTOR(base), 0, x86_long_mode(cpu));
    cpu->segment[RS_SS] = x86_flat_data(base + 8, 0);
    return true;
}

bool x86_sysret(x86 *m, const x86_insn *insn, x86_outcome *outcome)
{
    rs_cpu *cpu = &m->cpu;
    outcome->rule = m->vendor->rule.sysret;
    if (!check_syscall(m, outcome->rule) || !x86_require_cpl0(m))
        return false;
    cpu->rip = x86_truncate(cpu->gpr[RS_RCX], insn->rex_w ? 8 : 4);
    if (!x86_canonical(cpu->rip)) {
        if (m->vendor->sysret_checks_target)
            return x86_fault(
                m, X86_GP, 0,
                "Intel faults on a SYSRET to a non-canonical address while still at CPL 0, on the "
                "user's stack.");
        outcome->rule = "AMD completes a SYSRET to a non-canonical address, and faults there at CPL 3.";
    }
    if (x86_is_64(cpu))
        cpu->rflags = (cpu->gpr[RS_R11] & X86_FLAGS_ALL & ~(X86_FLAG_RF | X86_FLAG_VM)) | X86_FLAG_FIXED;
    else
        cpu->rflags |= X86_FLAG_IF;

    uint16_t base = cpu->msr.star >> 48;
    rs_segment *ss = &cpu->segment[RS_SS];
    cpu->segment[RS_CS] = x86_flat_code((base + (insn->rex_w ? 16 : 0)) | 3, 3, insn->rex_w);
    if (m->vendor->sysret_loads_ss) {
        *ss = x86_flat_data((base + 8) | 3, 3);
    } else {
        ss->selector = base + 8;
        ss->attributes |= X86_SEG_DPL; /* only because the CPL is kept there */
    }
    return true;
}

static bool check_sysenter(x86 *m, const char *rule)
{
    if (x86_long_mode(&m->cpu) && !m->vendor->sysenter_in_long_mode)
        return x86_fault(m, X86_UD, 0, rule);
    return !x86_is_null(m->cpu.msr.sysenter_cs) ||
           x86_fault(m, X86_GP, 0, "SYSENTER and SYSEXIT are #GP(0) while SYSENTER_CS is null.");
}

bool x86_sysenter(x86 *m, const x86_insn *insn, x86_outcome *outcome)
{
    (void)insn;
    rs_cpu *cpu = &m->cpu;
    outcome->rule = m->vendor->rule.sysenter;
    if (!check_sysenter(m, outcome->rule))
        return false;
    unsigned size = x86_long_mode(cpu) ? 8 : 4;
    uint16_t base = KERNEL_SELECTOR(cpu->msr.sysenter_cs);
    cpu->rflags &= ~(X86_FLAG_VM | X86_FLAG_IF);
    cpu->rip = x86_truncate(cpu->msr.sysenter_eip, size);
    cpu->gpr[RS_RSP] = x86_truncate(cpu->msr.sysenter_esp, size);
    cpu->segment[RS_CS] = x86_flat_code(base, 0, x86_long_mode(cpu));
    cpu->segment[RS_SS] = x86_flat_data(base + 8, 0);
    return true;
}

bool x86_sysexit(x86 *m, const x86_insn *insn, x86_outcome *outcome)
{
    rs_cpu *cpu = &m->cpu;
    outcome->rule = m->vendor->rule.sysexit;
    if (!check_sysenter(m, outcome->rule) || !x86_require_cpl0(m))
        return false;
    unsigned size = insn->rex_w ? 8 : 4;
    cpu->rip = x86_truncate(cpu->gpr[RS_RDX], size);
    cpu->gpr[RS_RSP] = x86_truncate(cpu->gpr[RS_RCX], size);
    if (!x86_canonical(cpu->rip) || !x86_canonical(cpu->gpr[RS_RSP]))
        return x86_fault(m, X86_GP, 0, "SYSEXIT needs canonical addresses in RDX and RCX.");
    uint16_t code = (cpu->msr.sysenter_cs + (insn->rex_w ? 32 : 16)) | 3;
    cpu->segment[RS_CS] = x86_flat_code(code, 3, insn->rex_w);
    cpu->segment[RS_SS] = x86_flat_data(code + 8, 3);
    return true;
}

/* The answers are those of KVM with no paravirtual feature, so that it does not matter who gives them. */
bool x86_hypercall(x86 *m, const x86_insn *insn, x86_outcome *outcome)
{
    enum {
        POLL_INTERRUPTS = 1,
        NOT_PERMITTED = -1,
        NO_SUCH_CALL = -1000,
    };
    rs_cpu *cpu = &m->cpu;
    outcome->rule = m->vendor->rule.hypercall;
    if ((insn->op == X86_OP_VMCALL) != m->vendor->hypercall_is_vmcall)
        return x86_fault(m, X86_UD, 0, outcome->rule);
    unsigned size = x86_is_64(cpu) ? 8 : 4;
    int64_t answer = x86_truncate(cpu->gpr[RS_RAX], size) == POLL_INTERRUPTS ? 0 : NO_SUCH_CALL;
    x86_set_gpr(cpu, RS_RAX, rs_cpl(cpu) == 0 ? answer : NOT_PERMITTED, size);
    return true;
}

bool x86_swapgs(x86 *m, const x86_insn *insn, x86_outcome *outcome)
{
    (void)insn;
    outcome->rule = "SWAPGS exchanges the GS base with KERNEL_GS_BASE, at CPL 0 in 64-bit mode.";
    if (!x86_require_cpl0(m))
        return false;
    uint64_t base = m->cpu.segment[RS_GS].base;
    m->cpu.segment[RS_GS].base = m->cpu.msr.kernel_gs_base;
    m->cpu.msr.kernel_gs_base = base;
    return true;
}
