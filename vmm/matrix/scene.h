/* A machine made ready for one cell, and what the rules need to know about it. */
#ifndef MATRIX_SCENE_H
#define MATRIX_SCENE_H

#include "matrix/case.h"

#define SCENE_MEMORY   RS_MIN_MEMORY
#define SCENE_MAX_CODE 24

/* A NOP, so that the vCPU is running when it meets the instruction; the instruction; and what follows. */
typedef struct {
    uint8_t bytes[SCENE_MAX_CODE];
    uint8_t size;
    uint64_t at, next; /* the instruction, and the address after it */
    uint64_t landing;  /* where it goes if it succeeds, unless that is a built-in handler */
} matrix_snippet;

struct matrix_scene {
    matrix_place place;
    matrix_snippet snippet;
    rs_machine *machine;
    rs_cpu cpu; /* as the instruction finds it */

    /* Operands that lie in memory. */
    uint8_t gate; /* its access byte */
    uint16_t cs, ss;
    uint64_t rip, rflags, rsp;
    uint32_t last_leaf, last_leaf_registers[4];
};

matrix_snippet scene_snippet(const matrix_place *place);
/* Loads the machine, which is then ready to run. */
bool scene_build(matrix_scene *scene, const matrix_place *place, rs_machine *machine, rs_error *error);
/* The bytes that PUSH and POP move in the cell's mode. */
unsigned scene_stack_width(const matrix_scene *scene);

matrix_arranger arrange_sysret, arrange_sysexit, arrange_interrupt, arrange_into, arrange_gate, arrange_far,
    arrange_retf, arrange_iret, arrange_sti, arrange_popf, arrange_swapgs, arrange_rdmsr, arrange_wrmsr,
    arrange_cpuid;

#endif
