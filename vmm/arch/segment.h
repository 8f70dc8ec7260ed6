/* Segmentation: descriptors, the checks on loading them, and accesses through a segment. */
#ifndef ARCH_SEGMENT_H
#define ARCH_SEGMENT_H

#include "arch/paging.h"

/* An entry of the GDT, LDT or IDT. `high` is the second half of a long-mode system descriptor. */
typedef struct {
    uint64_t low, high;
    uint64_t address; /* linear */
    uint16_t selector;
    uint16_t attributes;
} x86_descriptor;

static inline bool x86_is_null(uint16_t selector)
{
    return (selector & ~3U) == 0;
}

static inline uint32_t x86_selector_error(uint16_t selector)
{
    return selector & ~3U;
}

static inline bool x86_is_code(unsigned attributes)
{
    return (attributes & (X86_SEG_S | X86_SEG_CODE)) == (X86_SEG_S | X86_SEG_CODE);
}

static inline bool x86_is_conforming(unsigned attributes)
{
    return x86_is_code(attributes) && (attributes & X86_SEG_CONFORMING);
}

static inline bool x86_is_readable(unsigned attributes)
{
    return (attributes & X86_SEG_S) && (!(attributes & X86_SEG_CODE) || (attributes & X86_SEG_READABLE));
}

static inline bool x86_is_writable(unsigned attributes)
{
    return (attributes & (X86_SEG_S | X86_SEG_CODE | X86_SEG_WRITABLE)) == (X86_SEG_S | X86_SEG_WRITABLE);
}

/* Building tables. Each writes 16 bytes in long mode and 8 otherwise, but for code and data, which take 8. */
void x86_encode_segment(void *entry, const rs_segment *segment, bool long_mode);
void x86_encode_gate(void *entry, uint16_t selector, uint64_t offset, unsigned attributes, unsigned ist,
                     bool long_mode);

rs_segment x86_descriptor_segment(const x86_descriptor *descriptor);
uint16_t x86_gate_selector(const x86_descriptor *gate);
uint64_t x86_gate_offset(const x86_descriptor *gate);
/* 2, 4 or 8: the size of what is pushed through this gate. */
unsigned x86_gate_width(const rs_cpu *cpu, const x86_descriptor *gate);

/* A selector past its table's limit raises `vector`. */
bool x86_read_descriptor(x86 *m, uint16_t selector, uint8_t vector, x86_descriptor *descriptor);
/* In long mode, fetches and checks the second half of a system descriptor. */
bool x86_read_descriptor_high(x86 *m, x86_descriptor *descriptor);
/* Sets type bits in the table, and gives the segment as a register would hold it. */
bool x86_mark_descriptor(x86 *m, x86_descriptor *descriptor, uint8_t bits, rs_segment *segment);

/* The checks that every way of loading CS shares: not null, in the table, and code. */
bool x86_read_code_descriptor(x86 *m, uint16_t selector, x86_descriptor *code);
/* Checks presence, and gives the CS that would run at `cpl`. */
bool x86_accept_code(x86 *m, x86_descriptor *code, unsigned cpl, rs_segment *cs);
/* Checks the target against `cs`, then loads both. */
bool x86_jump(x86 *m, const rs_segment *cs, uint64_t offset);

/* Gives the SS that `selector` names for `cpl`; a wrong one raises `vector`. */
bool x86_accept_stack(x86 *m, uint16_t selector, unsigned cpl, bool for_64, uint8_t vector, rs_segment *ss);
/* MOV to a segment register other than CS. */
bool x86_load_segment(x86 *m, unsigned index, uint16_t selector);

/* Checks an access through a segment register and gives its linear address. */
bool x86_segment_address(x86 *m, unsigned index, uint64_t offset, size_t size, bool write, uint64_t *linear);
/* At most 8 bytes, at the current CPL. */
bool x86_load(x86 *m, unsigned index, uint64_t offset, unsigned size, uint64_t *value);
bool x86_store(x86 *m, unsigned index, uint64_t offset, unsigned size, uint64_t value);

/* These move RSP even when they then fault: the model puts the whole state back after a fault. */
bool x86_push(x86 *m, unsigned size, uint64_t value);
bool x86_pop(x86 *m, unsigned size, uint64_t *value);
void x86_set_stack_pointer(rs_cpu *cpu, uint64_t value);

#endif
