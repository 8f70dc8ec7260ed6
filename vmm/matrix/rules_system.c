/* The manuals on the interrupt flag, SWAPGS, the entry MSRs and CPUID, and KVM's on hypercalls. */
#include "matrix/predict.h"

#include <errno.h>
#include <linux/kvm_para.h>
#include <string.h>

/* The number in RAX is no hypercall's (Documentation/virt/kvm/x86/hypercalls.rst in Linux). */
static void hypercall(matrix_prediction *p, bool is_own)
{
    uint64_t answer = p->cpl == 0 ? -KVM_ENOSYS : -KVM_EPERM;
    if (!predict_defined(p, is_own, "Intel has VMCALL and AMD has VMMCALL; the other is #UD."))
        return;
    p->why = "The hypervisor answers in RAX: no such call at CPL 0, and not permitted elsewhere.";
    p->now[FIELD_RAX] = p->mode == RS_MODE_64 ? answer : (uint32_t)answer;
}

void rule_vmcall(matrix_prediction *p)
{
    hypercall(p, p->is_intel);
}

void rule_vmmcall(matrix_prediction *p)
{
    hypercall(p, !p->is_intel);
}

static bool may_change_if(const matrix_prediction *p)
{
    return IOPL(p->cpl) <= (p->now[FIELD_RFLAGS] & X86_FLAG_IOPL);
}

static void set_if(matrix_prediction *p, uint64_t flag)
{
    p->why = "CLI and STI need a CPL no higher than IOPL.";
    if (predict_allowed(p, may_change_if(p), 0, p->why))
        p->now[FIELD_RFLAGS] = (p->now[FIELD_RFLAGS] & ~(uint64_t)X86_FLAG_IF) | flag;
}

void rule_cli(matrix_prediction *p)
{
    set_if(p, 0);
}

void rule_sti(matrix_prediction *p)
{
    set_if(p, X86_FLAG_IF);
}

void predict_loaded_flags(matrix_prediction *p)
{
    uint64_t kept = (p->cpl > 0 ? X86_FLAG_IOPL : 0) | (may_change_if(p) ? 0 : X86_FLAG_IF);
    p->now[FIELD_RFLAGS] = (p->now[FIELD_RFLAGS] & kept) | (p->scene->rflags & ~kept);
}

void rule_popf(matrix_prediction *p)
{
    p->why = "POPF silently keeps IF at a CPL above IOPL, and IOPL at any CPL but 0.";
    predict_loaded_flags(p);
    p->now[FIELD_RSP] += scene_stack_width(p->scene);
}

void rule_swapgs(matrix_prediction *p)
{
    if (!predict_defined(p, p->mode == RS_MODE_64, "SWAPGS exists in 64-bit mode only.") ||
        !predict_allowed(p, p->cpl == 0, 0, "SWAPGS needs CPL 0."))
        return;
    p->why = "SWAPGS exchanges the base of GS with KERNEL_GS_BASE.";
    p->now[FIELD_GS_BASE] = p->scene->cpu.msr.kernel_gs_base;
    p->now[FIELD_KERNEL_GS_BASE] = p->scene->cpu.segment[RS_GS].base;
}

static void return_msr(matrix_prediction *p, uint64_t value)
{
    p->now[FIELD_RAX] = (uint32_t)value;
    p->now[FIELD_RDX] = value >> 32;
}

void rule_rdmsr(matrix_prediction *p)
{
    const rs_cpu *cpu = &p->scene->cpu;
    uint32_t index = p->condition->index;
    p->why = "RDMSR needs CPL 0, and returns what the guest set, whatever the VMM keeps in the real MSR.";
    if (predict_allowed(p, p->cpl == 0, 0, p->why))
        return_msr(p, index == X86_MSR_EFER    ? cpu->efer
                      : index == X86_MSR_STAR  ? cpu->msr.star
                      : index == X86_MSR_LSTAR ? cpu->msr.lstar
                                               : cpu->msr.sysenter_cs);
}

/* This covers the RDMSR that follows, too. */
void rule_wrmsr(matrix_prediction *p)
{
    uint32_t index = p->condition->index;
    bool is_sysenter = index == X86_MSR_SYSENTER_EIP || index == X86_MSR_SYSENTER_ESP;
    uint64_t value = is_sysenter && !p->is_intel ? (uint32_t)p->condition->value : p->condition->value;
    if (!predict_allowed(p, p->cpl == 0, 0, "WRMSR needs CPL 0.") ||
        !predict_allowed(p, index == X86_MSR_STAR || is_canonical(value), 0,
                         "An MSR that holds a 64-bit address takes only a canonical one."))
        return;
    p->why = is_sysenter ? "SYSENTER_EIP and SYSENTER_ESP have 64 bits on Intel and 32 on AMD."
                         : "The MSR reads back as it was written.";
    return_msr(p, value);
}

void rule_cpuid(matrix_prediction *p)
{
    uint32_t registers[4] = {0}; /* EAX, EBX, ECX, EDX */
    if (p->condition->index == 0) {
        uint32_t name[3];
        memcpy(name, p->is_intel ? "GenuineIntel" : "AuthenticAMD", sizeof name);
        memcpy(registers, (uint32_t[]){p->scene->last_leaf, name[0], name[2], name[1]}, sizeof registers);
        p->why = "Leaf 0 spells the vendor's name in EBX, EDX and ECX.";
    } else {
        if (p->is_intel)
            memcpy(registers, p->scene->last_leaf_registers, sizeof registers);
        p->why = "Past the last leaf, Intel repeats its top basic leaf and AMD returns zeros.";
    }
    p->now[FIELD_RAX] = registers[0];
    p->now[FIELD_RBX] = registers[1];
    p->now[FIELD_RCX] = registers[2];
    p->now[FIELD_RDX] = registers[3];
}
