/*
 * Which instructions the host can be left to run. Hardware is trusted to behave as its vendor's row of the
 * table says. A host whose breakpoints do not fire, or that emulates the kernel, is trusted with no entry
 * instruction.
 */
#include "persona/flight.h"

bool host_is_hardware(const persona *p)
{
    return p->host.breakpoints && !p->host.emulates_ring0;
}

/* Where the silicon raises #UD for SYSEXIT, KVM emulates it, whatever vendor the guest sees. */
bool host_mishandles_sysenter(const persona *p)
{
    return p->host.silicon != p->model.vendor || !p->host.silicon->sysenter_in_long_mode;
}

bool host_matches(const persona *p)
{
    return host_is_hardware(p) && !host_mishandles_sysenter(p) && !p->host.departs;
}

bool host_runs_natively(const persona *p, const rs_cpu *cpu)
{
    return !p->host.emulates_ring0 || (rs_cpl(cpu) == 3 && x86_is_64(cpu));
}

/* Outside 64-bit mode. KVM emulates that SYSCALL for an AMD guest, but cuts CSTAR to 32 bits. */
bool host_mishandles_syscall(const persona *p, const rs_cpu *cpu)
{
    if (p->host.silicon->syscall_outside_64)
        return !p->model.vendor->syscall_outside_64;
    return p->model.vendor->syscall_outside_64 && cpu->msr.cstar > UINT32_MAX;
}

bool host_deviates(const persona *p, const rs_cpu *cpu, x86_op op, bool rex_w)
{
    bool other_vendor = p->host.silicon != p->model.vendor;
    switch (op) {
    case X86_OP_SYSENTER:
    case X86_OP_SYSEXIT:
        return host_mishandles_sysenter(p);
    case X86_OP_ICEBP: /* its #DB goes to whoever owns the breakpoints */
        return !host_matches(p);
    case X86_OP_SYSCALL:
        return p->watch.plan.hides_sce || (!x86_is_64(cpu) && host_mishandles_syscall(p, cpu));
    case X86_OP_CALL_FAR:
    case X86_OP_JMP_FAR:
        return other_vendor && rex_w;
    case X86_OP_SYSRET:
    case X86_OP_VMCALL:
    case X86_OP_VMMCALL:
        return other_vendor;
    default:
        return false;
    }
}

bool host_may_run(const persona *p, const rs_cpu *cpu, x86_op op, bool sees_entries)
{
    bool native_user = p->host.emulates_ring0 && host_runs_natively(p, cpu);
    switch (op) {
    case X86_OP_OTHER:
    case X86_OP_RDMSR: /* the filter catches those that matter */
    case X86_OP_WRMSR:
        return true;
    case X86_OP_HLT:
        return !p->vm->irqchip;
    case X86_OP_PUSHF:
    case X86_OP_MOV_FROM_SEGMENT:
    case X86_OP_PUSH_SEGMENT:
        return !native_user;
    case X86_OP_CLI:
        return !sees_entries && p->host.breakpoints && rs_cpl(cpu) == 0;
    case X86_OP_SWAPGS:
        return !sees_entries && p->host.breakpoints && rs_cpl(cpu) == 0 && x86_is_64(cpu);
    default:
        return false;
    }
}

unsigned host_site_kinds(const persona *p)
{
    const x86_vendor *silicon = p->host.silicon;
    bool other_vendor = silicon != p->model.vendor;
    if (p->raw || !p->host.breakpoints || host_matches(p))
        return 0;
    if (p->host.emulates_ring0) /* at CPL 3 only the silicon's own hypercall goes through with no fault */
        return !other_vendor ? 0 : silicon->hypercall_is_vmcall ? X86_SITE_VMCALL : X86_SITE_VMMCALL;
    return X86_SITE_LIDT | X86_SITE_DR7 |
           (other_vendor ? X86_SITE_SYSRET | X86_SITE_WIDE_FAR | X86_SITE_VMCALL | X86_SITE_VMMCALL : 0);
}

rs_decider host_decider(const persona *p, const rs_cpu *cpu, x86_op op)
{
    const x86_vendor *silicon = p->host.silicon;
    if (p->host.emulates_ring0)
        return op >= X86_ENTRY_OPS && host_runs_natively(p, cpu) ? RS_BY_CPU : RS_BY_KVM;
    /* KVM catches the silicon's #UD for these, and decides again. */
    bool emulated = op == X86_OP_VMCALL || op == X86_OP_VMMCALL ||
                    (op == X86_OP_SYSCALL && !x86_is_64(cpu) && !silicon->syscall_outside_64) ||
                    ((op == X86_OP_SYSENTER || op == X86_OP_SYSEXIT) && x86_long_mode(cpu) &&
                     !silicon->sysenter_in_long_mode);
    return emulated ? RS_BY_KVM : RS_BY_CPU;
}

rs_decider persona_decider(const persona *p, const rs_cpu *cpu, x86_op op, bool rex_w)
{
    bool corrected =
        host_is_hardware(p) ? host_deviates(p, cpu, op, rex_w) : !host_may_run(p, cpu, op, false);
    return corrected && !p->raw ? RS_BY_VMM : host_decider(p, cpu, op);
}
