/*
 * The parts of the model, for its own files only. Each op starts with RIP at the next instruction. If it
 * returns false, whatever it did to the registers is undone.
 */
#ifndef ARCH_OPS_H
#define ARCH_OPS_H

#include "arch/model.h"

typedef bool x86_op_function(x86 *m, const x86_insn *insn, x86_outcome *outcome);

/* fast_call.c */
x86_op_function x86_syscall, x86_sysret, x86_sysenter, x86_sysexit, x86_hypercall, x86_swapgs;
/* event.c */
x86_op_function x86_software_interrupt;
/* far.c */
x86_op_function x86_far_transfer, x86_far_return, x86_iret, x86_near_return;
/* flags.c */
x86_op_function x86_change_if, x86_popf, x86_pushf;
/* selector.c */
x86_op_function x86_mov_to_segment, x86_mov_from_segment, x86_pop_segment, x86_push_segment,
    x86_load_far_pointer, x86_inspect_selector;
/* system.c */
x86_op_function x86_load_table, x86_store_table, x86_load_system_segment, x86_store_system_word,
    x86_mov_from_cr, x86_halt;
/* msr.c */
x86_op_function x86_access_msr;
/* debug.c */
x86_op_function x86_mov_dr;

bool x86_require_cpl0(x86 *m);
/* The 16-bit ModRM operand, from a register or from memory. A register takes the operand size when written.
 */
bool x86_read_word_operand(x86 *m, const x86_insn *insn, uint16_t *value);
bool x86_write_word_operand(x86 *m, const x86_insn *insn, uint64_t value);
/* An offset of `size` bytes and the selector after it. */
bool x86_read_far_pointer(x86 *m, const x86_insn *insn, unsigned size, uint64_t *offset, uint16_t *selector);

/* The flags as POPF or IRET would load them from `value`, with `extra` writable too. */
uint64_t x86_merge_flags(const rs_cpu *cpu, uint64_t value, unsigned size, uint64_t extra);

/* Finds the code behind an interrupt or call gate and the CPL at which it will run. */
bool x86_gate_target(x86 *m, const x86_descriptor *gate, rs_segment *cs, unsigned *cpl);
/* Loads CS, and SS and RSP from the TSS if `cpl` is more privileged or `ist` is not 0. */
bool x86_enter_level(x86 *m, const rs_segment *cs, unsigned cpl, unsigned ist);

#endif
