/* What the table of cases is made of: instructions, and the conditions under which each is tried. */
#ifndef MATRIX_CASE_H
#define MATRIX_CASE_H

#include "matrix/outcome.h"

/* See code.S. */
typedef struct {
    uint8_t size;
    uint8_t bytes[];
} matrix_code;

extern const matrix_code code_syscall, code_sysret, code_sysretq, code_sysenter, code_sysexit, code_sysexitq,
    code_int, code_int3, code_into, code_icebp, code_call_far, code_jmp_far, code_retf, code_retfq, code_iret,
    code_iretq, code_vmcall, code_vmmcall, code_cli, code_sti, code_popf, code_swapgs, code_rdmsr, code_wrmsr,
    code_cpuid, code_nop, code_stack_store, code_ud2;

typedef struct matrix_scene matrix_scene;
typedef struct matrix_prediction matrix_prediction;
/* Gives an instruction its operands. */
typedef void matrix_arranger(matrix_scene *scene);
/* Says what the manuals have an instruction do. */
typedef void matrix_rule(matrix_prediction *p);

enum {
    PREFIX_REX_W = 0x48,
    PREFIX_OPERAND_SIZE = 0x66,
    PREFIX_LOCK = 0xf0,
};

#define MATRIX_MODES 3
#define MATRIX_CPLS  4
#define IN_64        (1 << RS_MODE_64)
#define IN_32        (1 << RS_MODE_COMPAT | 1 << RS_MODE_LEGACY)
#define IN_LONG      (IN_64 | 1 << RS_MODE_COMPAT)
#define IOPL(level)  ((level) << 12)
/* The access byte of a gate. */
#define DPL(level)   ((level) << 5)

/* The code segment that a far pointer or a return frame names. */
typedef enum {
    TO_SAME_RING,
    TO_KERNEL,
    TO_USER,
    TO_USER_32,
    TO_NULL,
} matrix_destination;

/* How a cell departs from the built-in machine. All zeros is no departure. */
typedef struct {
    const char *name;
    const char *about;
    unsigned modes;   /* one bit for each mode that it is tried in; 0 is all of them */
    bool kernel_only; /* it is tried at CPL 0 alone */
    matrix_field shows;

    uint8_t prefix;
    bool steps;         /* a POPF just before the instruction sets TF */
    uint32_t flags;     /* flipped in RFLAGS */
    uint32_t new_flags; /* flipped in the image of RFLAGS that the instruction loads */

    bool sce_off, fmask_zero, star_rpl0, null_ss;
    uint16_t sysenter_cs; /* flipped in SYSENTER_CS */

    uint8_t gate; /* the access byte of the gate; 0 is present, of DPL 3 and of the usual type */
    bool uses_ist, short_idt, gate_rpl3;

    matrix_destination to;
    bool wild_target, wild_stack; /* bit 62 is set, so the address is not canonical */
    bool ss_rpl0;                 /* in the return frame */
    bool long_pointer;            /* the far pointer has 10 bytes */

    uint32_t index; /* of an MSR or a CPUID leaf */
    uint64_t value; /* for that MSR */

    const matrix_code *then; /* runs next, to bring out what the instruction left behind */
    matrix_rule *then_rule;
} matrix_condition;

#define MATRIX_CONDITION_LISTS 6

typedef struct {
    const char *name;
    const char *entry; /* as rs_entry_name has it, or NULL */
    const matrix_code *code;
    unsigned modes; /* as for a condition */
    bool wide;      /* it has REX.W */
    bool jumps;     /* it has a target, which is set apart from the next instruction */
    uint8_t vector;
    matrix_field shows;
    matrix_arranger *arrange;
    matrix_rule *rule;
    const matrix_condition *conditions[MATRIX_CONDITION_LISTS]; /* each list ends with a row of zeros */
} matrix_instruction;

/* Ends with a row of zeros. */
extern const matrix_instruction matrix_instructions[];

/* What sets a cell apart from every other. */
typedef struct {
    rs_vendor vendor;
    rs_mode mode;
    unsigned cpl;
    const matrix_instruction *instruction;
    const matrix_condition *condition;
} matrix_place;

#endif
