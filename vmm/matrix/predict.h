/*
 * What a cell should do, written from the manuals: Intel's SDM, volumes 2 and 3, and AMD's APM, volumes 2
 * and 3. This is the evidence against which the model is checked, so it must share no code with the model.
 */
#ifndef MATRIX_PREDICT_H
#define MATRIX_PREDICT_H

#include "matrix/scene.h"

struct matrix_prediction {
    const matrix_scene *scene;
    const matrix_condition *condition;
    rs_mode mode; /* these two are where the cell starts */
    unsigned cpl;
    bool is_intel;

    matrix_outcome outcome;
    uint64_t *now; /* the outcome's values, which the rules change in place */
    uint64_t at;   /* the instruction in hand; RIP is already past it */
    const char *why;
    bool steps;          /* a single-step trap follows the instruction */
    bool stack_unusable; /* to 32-bit code */
    unsigned call_width; /* the size of the words that a far call pushed, or 0 */
};

void predict(matrix_prediction *p, const matrix_scene *scene);

#define NO_ERROR_CODE (-1)

/* The instruction in hand faults. */
void predict_fault(matrix_prediction *p, unsigned vector, int error, const char *why);
/* Whether the condition holds. If it does not, the instruction takes #UD or #GP(error). */
bool predict_defined(matrix_prediction *p, bool condition, const char *otherwise);
bool predict_allowed(matrix_prediction *p, bool condition, int error, const char *otherwise);
/* A trap or a software interrupt goes through an interrupt gate, on an IST stack unless that is 0. */
void predict_trap(matrix_prediction *p, unsigned vector, uint64_t ist);
/* Execution goes on in this code segment, at the CPL of its selector. */
void predict_jump(matrix_prediction *p, uint16_t cs, uint64_t rip);
/* The stack becomes the TSS's for CPL 0. */
void predict_kernel_stack(matrix_prediction *p);
bool is_canonical(uint64_t address);

matrix_rule rule_syscall, rule_sysret, rule_sysenter, rule_sysexit, rule_stack_store;
matrix_rule rule_int, rule_into, rule_icebp, rule_then_int, rule_call_gate, rule_jmp_gate, rule_call_far,
    rule_jmp_far, rule_retf, rule_iret;
matrix_rule rule_vmcall, rule_vmmcall, rule_cli, rule_sti, rule_popf, rule_swapgs, rule_rdmsr, rule_wrmsr,
    rule_cpuid;
/* POPF and IRET load the scene's image of RFLAGS. */
void predict_loaded_flags(matrix_prediction *p);

#endif
