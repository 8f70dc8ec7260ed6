/* What all rules share: the order of events, and delivery through the built-in IDT (SDM vol. 3, ch. 6). */
#include "matrix/predict.h"

bool is_canonical(uint64_t address)
{
    return address >> 47 == 0 || address >> 47 == UINT64_MAX >> 47;
}

void predict_jump(matrix_prediction *p, uint16_t cs, uint64_t rip)
{
    bool is_64 =
        cs == RS_SEL_KERNEL_CS || cs == RS_SEL_RING1_CS || cs == RS_SEL_RING2_CS || cs == RS_SEL_USER_CS;
    p->now[FIELD_CS] = cs;
    p->now[FIELD_CPL] = cs & 3;
    p->now[FIELD_BITS] = is_64 && p->mode != RS_MODE_LEGACY ? 64 : 32;
    p->now[FIELD_RIP] = rip;
}

/* Long mode has no SS in its TSS, and loads a null selector. */
void predict_kernel_stack(matrix_prediction *p)
{
    p->now[FIELD_SS] = p->mode == RS_MODE_LEGACY ? RS_SEL_KERNEL_SS : 0;
    p->now[FIELD_RSP] = RS_KERNEL_STACK;
}

void predict_trap(matrix_prediction *p, unsigned vector, uint64_t ist)
{
    matrix_outcome *outcome = &p->outcome;
    bool changes_ring = p->now[FIELD_CPL] != 0;
    outcome_set(outcome, FIELD_FRAME_RIP, p->now[FIELD_RIP]);
    outcome_set(outcome, FIELD_FRAME_CS, p->now[FIELD_CS]);
    outcome_set(outcome, FIELD_FRAME_RFLAGS, p->now[FIELD_RFLAGS]);
    outcome_set(outcome, FIELD_FRAME_RSP, p->now[FIELD_RSP]);
    outcome_set(outcome, FIELD_FRAME_SS, p->now[FIELD_SS]);
    if (changes_ring)
        predict_kernel_stack(p);
    if (p->mode == RS_MODE_LEGACY)
        p->now[FIELD_RSP] -= changes_ring ? 5 * 4 : 3 * 4;
    else
        p->now[FIELD_RSP] = ((ist ? ist : p->now[FIELD_RSP]) & ~UINT64_C(15)) - 5 * 8;
    p->now[FIELD_RFLAGS] &= ~(uint64_t)(X86_FLAG_TF | X86_FLAG_IF | X86_FLAG_NT | X86_FLAG_RF);
    predict_jump(p, RS_SEL_KERNEL_CS, RS_HANDLER_ADDRESS(vector));
    p->steps = false;
    p->call_width = 0;
}

/* A fault's frame points at the instruction, and has RF set (SDM vol. 3, "Instruction-Breakpoint Exception").
 */
void predict_fault(matrix_prediction *p, unsigned vector, int error, const char *why)
{
    p->why = why;
    p->now[FIELD_RIP] = p->at;
    p->now[FIELD_RFLAGS] |= X86_FLAG_RF;
    predict_trap(p, vector, 0);
    if (error != NO_ERROR_CODE) {
        outcome_set(&p->outcome, FIELD_FRAME_ERROR, error);
        p->now[FIELD_RSP] -= p->mode == RS_MODE_LEGACY ? 4 : 8;
    }
}

bool predict_defined(matrix_prediction *p, bool condition, const char *otherwise)
{
    if (!condition)
        predict_fault(p, X86_UD, NO_ERROR_CODE, otherwise);
    return condition;
}

bool predict_allowed(matrix_prediction *p, bool condition, int error, const char *otherwise)
{
    if (!condition)
        predict_fault(p, X86_GP, error, otherwise);
    return condition;
}

/* A rule may overrule `steps`: by default it is the TF with which the instruction began that counts. */
static void execute(matrix_prediction *p, matrix_rule *rule, uint64_t next)
{
    p->at = p->now[FIELD_RIP];
    p->now[FIELD_RIP] = next;
    p->steps = p->now[FIELD_RFLAGS] & X86_FLAG_TF;
    if (rule)
        rule(p);
    if (p->steps) {
        p->now[FIELD_DR6] |= X86_DR6_BS;
        predict_trap(p, X86_DB, 0);
    }
}

static void rule_lock(matrix_prediction *p)
{
    predict_defined(p, false, "LOCK is #UD on all but a few instructions that write to memory.");
}

void predict(matrix_prediction *p, const matrix_scene *scene)
{
    const matrix_place *place = &scene->place;
    const matrix_condition *condition = place->condition;
    matrix_outcome *outcome = &p->outcome;
    *p = (matrix_prediction){.scene = scene,
                             .condition = condition,
                             .mode = place->mode,
                             .cpl = place->cpl,
                             .is_intel = place->vendor == RS_VENDOR_INTEL,
                             .now = outcome->value};
    outcome_take_cpu(outcome, &scene->cpu);
    if (place->mode != RS_MODE_64) /* 32-bit code need not preserve R8 to R15 */
        outcome->defined &= ~(UINT64_C(0xff) << (FIELD_GPR + RS_R8));

    execute(p, condition->prefix == PREFIX_LOCK ? rule_lock : place->instruction->rule, scene->snippet.next);
    if (condition->then && p->now[FIELD_RIP] == scene->snippet.landing)
        execute(p, condition->then_rule, scene->snippet.landing + condition->then->size);

    p->now[FIELD_IF] = (p->now[FIELD_RFLAGS] & X86_FLAG_IF) != 0;
    outcome->end = RS_END_SNIPPET;
    if (p->now[FIELD_RIP] < RS_LOAD_ADDRESS) {
        outcome->handler = (p->now[FIELD_RIP] - RS_HANDLERS_ADDRESS) / RS_HANDLER_SIZE;
        outcome->end = outcome->handler < X86_EXCEPTIONS ? RS_END_FAULT : RS_END_ENTERED;
    }
}
