/* The manuals on software interrupts, call gates, far branches and far returns. */
#include "matrix/predict.h"

static unsigned gate_dpl(const matrix_prediction *p)
{
    return (p->scene->gate & X86_SEG_DPL) / DPL(1);
}

static bool gate_is_present(matrix_prediction *p, int error)
{
    bool present = p->scene->gate & X86_SEG_P;
    if (!present)
        predict_fault(p, X86_NP, error, "The gate is not present, which is tested last.");
    return present;
}

static void interrupt(matrix_prediction *p, bool is_external)
{
    unsigned vector = p->scene->place.instruction->vector, type = p->scene->gate & X86_SEG_TYPE;
    int error = (int)vector * 8 + X86_ERROR_IDT + (is_external ? X86_ERROR_EXT : 0);
    uint64_t enabled = p->now[FIELD_RFLAGS] & X86_FLAG_IF;
    if (!predict_allowed(p, !p->condition->short_idt, error,
                         "The whole gate must lie within the IDT's limit.") ||
        !predict_allowed(p, type == X86_TYPE_INTERRUPT_GATE || type == X86_TYPE_TRAP_GATE, error,
                         "The descriptor must be an interrupt or a trap gate.") ||
        !predict_allowed(p, is_external || p->cpl <= gate_dpl(p), error,
                         "A software interrupt needs a gate whose DPL is at least the CPL.") ||
        !gate_is_present(p, error))
        return;
    p->why = is_external ? "ICEBP raises #DB as a trap, whatever the gate's DPL."
                         : "The gate is taken. TF is cleared, so no single-step trap follows.";
    predict_trap(p, vector, p->condition->uses_ist ? RS_DOUBLE_FAULT_STACK : 0);
    if (type == X86_TYPE_TRAP_GATE)
        p->now[FIELD_RFLAGS] |= enabled;
}

void rule_int(matrix_prediction *p)
{
    interrupt(p, false);
}

void rule_icebp(matrix_prediction *p)
{
    interrupt(p, true);
}

void rule_into(matrix_prediction *p)
{
    p->why = "INTO does nothing while OF is clear.";
    if (predict_defined(p, p->mode != RS_MODE_64, "64-bit mode has no INTO.") &&
        (p->now[FIELD_RFLAGS] & X86_FLAG_OF))
        interrupt(p, false);
}

/* Through the built-in gate, after some other instruction. */
void rule_then_int(matrix_prediction *p)
{
    predict_trap(p, RS_VECTOR_OPEN, 0);
}

static void push_return_address(matrix_prediction *p, unsigned width)
{
    outcome_set(&p->outcome, FIELD_FRAME_RIP, p->now[FIELD_RIP]);
    outcome_set(&p->outcome, FIELD_FRAME_CS, p->now[FIELD_CS]);
    p->now[FIELD_RSP] -= 2 * width;
    p->call_width = width;
}

static bool may_use_call_gate(matrix_prediction *p)
{
    unsigned rpl = p->scene->cs & 3;
    int error = p->scene->cs & ~3;
    return predict_allowed(p, p->cpl <= gate_dpl(p) && rpl <= gate_dpl(p), error,
                           "A call gate's DPL must be at least the CPL and the selector's RPL.") &&
           gate_is_present(p, error);
}

void rule_call_gate(matrix_prediction *p)
{
    unsigned width = p->mode == RS_MODE_LEGACY ? 4 : 8;
    if (!may_use_call_gate(p))
        return;
    p->why = "A call gate leaves the flags alone, and switches stacks if it changes rings.";
    if (p->cpl > 0) {
        outcome_set(&p->outcome, FIELD_FRAME_RSP, p->now[FIELD_RSP]);
        outcome_set(&p->outcome, FIELD_FRAME_SS, p->now[FIELD_SS]);
        predict_kernel_stack(p);
        p->now[FIELD_RSP] -= 2 * width;
    }
    push_return_address(p, width);
    predict_jump(p, RS_SEL_KERNEL_CS, RS_HANDLER_ADDRESS(RS_HANDLER_CALL_GATE));
}

void rule_jmp_gate(matrix_prediction *p)
{
    p->why = "JMP may use a call gate that stays in its ring.";
    if (may_use_call_gate(p) &&
        predict_allowed(p, p->cpl == 0, RS_SEL_KERNEL_CS, "JMP cannot change rings, even through a gate."))
        predict_jump(p, RS_SEL_KERNEL_CS, RS_HANDLER_ADDRESS(RS_HANDLER_CALL_GATE));
}

/* Reading a pointer at the wrong size finds zeros where its selector should be. */
static void branch_far(matrix_prediction *p, bool is_call)
{
    uint16_t cs = p->scene->cs;
    bool has_rex_w = p->condition->prefix == PREFIX_REX_W, reads_long = has_rex_w && p->is_intel;
    p->why = has_rex_w ? "Under REX.W, Intel reads a 10-byte pointer and AMD a 6-byte one."
                       : "A far branch may go to any code segment of its own ring.";
    if (!predict_allowed(p, reads_long == p->condition->long_pointer, 0, p->why) ||
        !predict_allowed(p, cs != 0, 0, "CS cannot be null.") ||
        !predict_allowed(p, (cs & 3U) == p->cpl, cs & ~3, "Without a gate, a far branch stays in its ring."))
        return;
    if (is_call)
        push_return_address(p, reads_long ? 8 : 4);
    predict_jump(p, cs, p->scene->rip);
}

void rule_call_far(matrix_prediction *p)
{
    branch_far(p, true);
}

void rule_jmp_far(matrix_prediction *p)
{
    branch_far(p, false);
}

static bool return_far(matrix_prediction *p, unsigned words, bool always_pops_stack)
{
    const matrix_scene *scene = p->scene;
    bool wide = scene->place.instruction->wide;
    unsigned rpl = scene->cs & 3;
    bool pops_stack = rpl > p->cpl || always_pops_stack;
    uint64_t target = wide ? scene->rip : (uint32_t)scene->rip;
    if (!predict_allowed(p, scene->cs != 0, 0, "CS cannot be null.") ||
        !predict_allowed(p, rpl >= p->cpl, scene->cs & ~3, "A return cannot gain privilege.") ||
        !predict_allowed(p, !pops_stack || (scene->ss & 3U) == rpl, scene->ss & ~3,
                         "The RPL of the new SS must be that of the new CS.") ||
        !predict_allowed(p, is_canonical(target), 0, "The return address must be canonical."))
        return false;
    p->why = "A return to an outer ring pops SS and RSP too, as does every IRET in 64-bit mode.";
    predict_jump(p, scene->cs, target);
    p->now[FIELD_RSP] = pops_stack ? scene->rsp : p->now[FIELD_RSP] + words * (wide ? 8 : 4);
    if (pops_stack)
        p->now[FIELD_SS] = scene->ss;
    return true;
}

void rule_retf(matrix_prediction *p)
{
    return_far(p, 2, false);
}

void rule_iret(matrix_prediction *p)
{
    if (predict_allowed(p, !(p->now[FIELD_RFLAGS] & X86_FLAG_NT), 0, "Long mode has no task to return to.") &&
        return_far(p, 3, p->mode == RS_MODE_64))
        predict_loaded_flags(p);
}
