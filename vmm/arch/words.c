/* Names for the values of x86, and sentences for its faults. */
#include "arch/model.h"

#include <inttypes.h>
#include <stdio.h>

static const struct {
    const char *name;
    const char *reason; /* when nothing more exact is known */
} exceptions[X86_EXCEPTIONS] = {
    [X86_DE] = {"#DE", "The divisor is zero, or the quotient does not fit."},
    [X86_DB] = {"#DB", "A debug condition was met."},
    [X86_NMI] = {"NMI", NULL},
    [X86_BP] = {"#BP", NULL},
    [X86_OF] = {"#OF", NULL},
    [X86_BR] = {"#BR", "The index is outside the bounds."},
    [X86_UD] = {"#UD", "The instruction is undefined in this mode, or its feature is absent or disabled."},
    [X86_NM] = {"#NM", "CR0.TS or CR0.EM forbids floating-point instructions."},
    [X86_DF] = {"#DF", "A fault arose while another was being delivered."},
    [X86_TS] = {"#TS", "The TSS does not describe a valid stack or task."},
    [X86_NP] = {"#NP", "The segment or gate is not present."},
    [X86_SS] = {"#SS", "The stack access is outside its segment or not canonical."},
    [X86_GP] = {"#GP", "The instruction's operands break one of its protection rules."},
    [X86_PF] = {"#PF", "The page tables forbid this access."},
    [X86_MF] = {"#MF", "An unmasked x87 exception is pending."},
    [X86_AC] = {"#AC", "The access is misaligned and AC is set."},
    [X86_MC] = {"#MC", NULL},
    [X86_XM] = {"#XM", "An unmasked SIMD exception arose."},
};

const char *rs_vector_name(unsigned vector)
{
    return vector < X86_EXCEPTIONS ? exceptions[vector].name : NULL;
}

const char *rs_mode_name(rs_mode mode)
{
    static const char *const names[] = {[RS_MODE_64] = "64",
                                        [RS_MODE_COMPAT] = "compat",
                                        [RS_MODE_LEGACY] = "legacy",
                                        [RS_MODE_V86] = "virtual-8086",
                                        [RS_MODE_REAL] = "real"};
    return names[mode];
}

const char *rs_gpr_name(unsigned gpr)
{
    static const char *const names[RS_GPR_COUNT] = {"rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi",
                                                    "r8",  "r9",  "r10", "r11", "r12", "r13", "r14", "r15"};
    return names[gpr];
}

const char *rs_segment_name(unsigned segment)
{
    static const char *const names[RS_SEGMENT_COUNT] = {"es", "cs", "ss", "ds", "fs", "gs"};
    return names[segment];
}

rs_text rs_fault_name(const rs_fault *fault)
{
    rs_text out;
    const char *name = rs_vector_name(fault->vector);
    if (!name)
        snprintf(out.text, sizeof out.text, "vector %#x", fault->vector);
    else if (fault->has_error)
        snprintf(out.text, sizeof out.text, "%s(%#x)", name, fault->error);
    else
        snprintf(out.text, sizeof out.text, "%s", name);
    return out;
}

rs_text rs_fault_detail(const rs_fault *fault)
{
    rs_text out = {""};
    uint32_t error = fault->error;
    const char *external = error & X86_ERROR_EXT ? ", while delivering an event" : "";
    if (!fault->has_error)
        return out;
    if (fault->vector == X86_PF)
        snprintf(out.text, sizeof out.text, "%s %s at 0x%" PRIx64 ", %s",
                 error & X86_PF_USER ? "user" : "supervisor",
                 error & X86_PF_FETCH   ? "fetch"
                 : error & X86_PF_WRITE ? "write"
                                        : "read",
                 fault->address,
                 error & X86_PF_RESERVED  ? "reserved bit set"
                 : error & X86_PF_PRESENT ? "page present"
                                          : "page not present");
    else if (error & X86_ERROR_IDT)
        snprintf(out.text, sizeof out.text, "IDT vector 0x%x%s", error >> 3, external);
    else if (error & ~X86_ERROR_EXT)
        snprintf(out.text, sizeof out.text, "%s selector 0x%x%s", error & X86_ERROR_LDT ? "LDT" : "GDT",
                 error & ~3U, external);
    return out;
}

static const char *explain_protection(x86 *m, const x86_insn *insn)
{
    const rs_cpu *cpu = &m->cpu;
    if (insn->is_io && rs_cpl(cpu) > x86_iopl(cpu))
        return "Above the IOPL, a port must be open in the TSS's I/O bitmap.";
    if (insn->privileged && !insn->is_io && rs_cpl(cpu) > 0)
        return "This instruction needs CPL 0.";
    for (unsigned i = 0; i < insn->memory_count; i++) {
        const x86_operand *operand = &insn->memory[i];
        uint64_t linear = 0;
        if (!x86_segment_address(m, operand->segment, x86_operand_offset(cpu, operand), operand->size,
                                 operand->writes, &linear))
            return m->fault.reason;
    }
    if (insn->writes_cr)
        return "The value is not allowed in this control register.";
    if (insn->privileged)
        return "The register does not exist, or does not take this value.";
    return insn->flow == X86_FLOW_UNKNOWN ? "The target is not canonical, or is past the limit of CS." : NULL;
}

const char *x86_explain_fault(x86 *m, const x86_insn *insn, const rs_fault *fault)
{
    x86 trial = *m;
    uint64_t physical = 0;
    const char *reason = NULL;
    trial.dry = true;
    if (fault->vector == X86_PF) {
        unsigned access = fault->error & (X86_ACCESS_WRITE | X86_ACCESS_USER | X86_ACCESS_FETCH);
        reason = x86_translate(&trial, fault->address, access, &physical) ? NULL : trial.fault.reason;
    } else if (insn && fault->vector == X86_UD) {
        reason = insn->flow == X86_FLOW_NONE ? "This instruction always raises #UD." : insn->invalid;
    } else if (insn && (fault->vector == X86_GP || fault->vector == X86_SS)) {
        reason = explain_protection(&trial, insn);
    }
    return reason || fault->vector >= X86_EXCEPTIONS ? reason : exceptions[fault->vector].reason;
}
