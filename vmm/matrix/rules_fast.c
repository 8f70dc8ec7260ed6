/* The manuals on the fast system calls: SYSCALL, SYSRET, SYSENTER and SYSEXIT. */
#include "matrix/predict.h"

static bool has_syscall(matrix_prediction *p)
{
    return predict_defined(p, p->scene->cpu.efer & X86_EFER_SCE, "SYSCALL and SYSRET need EFER.SCE.") &&
           predict_defined(p, !p->is_intel || p->mode == RS_MODE_64,
                           "Intel has SYSCALL and SYSRET in 64-bit mode only.");
}

void rule_syscall(matrix_prediction *p)
{
    const rs_entry_msrs *msr = &p->scene->cpu.msr;
    uint16_t selector = msr->star >> 32;
    if (!has_syscall(p))
        return;
    p->now[FIELD_RCX] = p->now[FIELD_RIP];
    p->now[FIELD_SS] = selector + 8;
    if (p->mode == RS_MODE_LEGACY) {
        p->why = "In legacy mode SYSCALL goes to STAR[31:0] and clears IF; FMASK plays no part.";
        p->now[FIELD_RFLAGS] &= ~(uint64_t)X86_FLAG_IF;
        predict_jump(p, selector & ~3, (uint32_t)msr->star);
    } else {
        p->why = "SYSCALL goes to LSTAR, or to CSTAR from 32-bit code, with the flags in FMASK cleared.";
        outcome_set(&p->outcome, FIELD_R11, p->now[FIELD_RFLAGS]);
        p->now[FIELD_RFLAGS] &= ~msr->fmask;
        predict_jump(p, selector & ~3, p->mode == RS_MODE_64 ? msr->lstar : msr->cstar);
    }
    p->steps = p->now[FIELD_RFLAGS] & X86_FLAG_TF;
}

void rule_sysret(matrix_prediction *p)
{
    bool wide = p->scene->place.instruction->wide;
    uint16_t selector = p->scene->cpu.msr.star >> 48;
    uint64_t target = wide ? p->now[FIELD_RCX] : (uint32_t)p->now[FIELD_RCX], r11 = p->now[FIELD_R11];
    if (!has_syscall(p) || !predict_allowed(p, p->cpl == 0, 0, "SYSRET needs CPL 0.") ||
        !predict_allowed(p, !p->is_intel || is_canonical(target), 0,
                         "Intel checks RCX while still at CPL 0, on the user's stack."))
        return;

    predict_jump(p, (selector + (wide ? 16 : 0)) | 3, target);
    if (p->is_intel) {
        p->why = "Intel's SYSRET forces RPL 3 on SS and loads a flat stack segment.";
        p->now[FIELD_SS] = (selector + 8) | 3;
        p->now[FIELD_RFLAGS] = (r11 & 0x3c7fd7) | X86_FLAG_FIXED;
    } else {
        p->why = "AMD's SYSRET sets SS to STAR[63:48] + 8 as written, and keeps its cached descriptor.";
        p->now[FIELD_SS] = selector + 8;
        p->now[FIELD_RFLAGS] = p->mode == RS_MODE_64 ? r11 & ~(uint64_t)(X86_FLAG_RF | X86_FLAG_VM)
                                                     : p->now[FIELD_RFLAGS] | X86_FLAG_IF;
        p->stack_unusable = p->condition->null_ss;
    }
    p->steps = p->now[FIELD_RFLAGS] & X86_FLAG_TF;
    p->at = target;
    predict_allowed(p, is_canonical(target), 0, "AMD does not check RCX, so the fetch faults at CPL 3.");
}

/* In 32-bit code, after SYSRET. */
void rule_stack_store(matrix_prediction *p)
{
    if (p->stack_unusable)
        predict_fault(p, X86_SS, 0, "AMD's SYSRET keeps the cached null SS, which 32-bit code cannot use.");
}

static bool has_sysenter(matrix_prediction *p)
{
    return predict_defined(p, p->is_intel || p->mode == RS_MODE_LEGACY,
                           "AMD has SYSENTER and SYSEXIT in legacy mode only.") &&
           predict_allowed(p, p->scene->cpu.msr.sysenter_cs & 0xfffc, 0,
                           "Bits 15:2 of SYSENTER_CS must not be zero.");
}

void rule_sysenter(matrix_prediction *p)
{
    const rs_entry_msrs *msr = &p->scene->cpu.msr;
    if (!has_sysenter(p))
        return;
    p->why = "SYSENTER tests no CPL, saves nothing and clears IF.";
    predict_jump(p, msr->sysenter_cs & 0xfffc, msr->sysenter_eip);
    p->now[FIELD_SS] = p->now[FIELD_CS] + 8;
    p->now[FIELD_RSP] = msr->sysenter_esp;
    p->now[FIELD_RFLAGS] &= ~(uint64_t)X86_FLAG_IF;
}

void rule_sysexit(matrix_prediction *p)
{
    bool wide = p->scene->place.instruction->wide;
    uint64_t mask = wide ? UINT64_MAX : UINT32_MAX;
    uint64_t target = p->now[FIELD_RDX] & mask, stack = p->now[FIELD_RCX] & mask;
    if (!has_sysenter(p) || !predict_allowed(p, p->cpl == 0, 0, "SYSEXIT needs CPL 0.") ||
        !predict_allowed(p, is_canonical(target) && is_canonical(stack), 0, "RCX and RDX must be canonical."))
        return;
    p->why = "SYSEXIT goes to RDX at CPL 3, with RCX for a stack and the flags as they were.";
    predict_jump(p, (p->scene->cpu.msr.sysenter_cs + (wide ? 32 : 16)) | 3, target);
    p->now[FIELD_SS] = p->now[FIELD_CS] + 8;
    p->now[FIELD_RSP] = stack;
}
