/*
 * A stride: code that is known not to hold an instruction of interest, with the few places where execution
 * can leave it. Breakpoints on those let the host run it, loops included, at full speed.
 */
#ifndef ARCH_STRIDE_H
#define ARCH_STRIDE_H

#include "arch/decode.h"

#define X86_STRIDE_STOPS 4
#define X86_STRIDE_RUNS  24
#define X86_STRIDE_BYTES 640

typedef struct {
    /* Whether the host may run this instruction unseen. It is asked only where the flow is known. */
    bool (*is_plain)(const void *context, const x86_insn *insn);
    const void *context;
    bool ends_at_stores; /* so that no store can change code that has been passed as plain */
} x86_stride_rules;

/* All of a stride's code is in one page. */
typedef struct {
    uint64_t stop[X86_STRIDE_STOPS]; /* offsets in CS */
    uint8_t stop_count, run_count;
    uint16_t instructions; /* 0 if there is no stride from here */
    bool stores, loops;
    struct {
        uint16_t offset, size;
    } run[X86_STRIDE_RUNS];
    uint8_t bytes[X86_STRIDE_BYTES]; /* of the runs, one after another */
} x86_stride;

/* Explores from `rip`, which lies at `offset` in `page`. */
void x86_find_stride(const uint8_t *page, unsigned offset, uint64_t rip, unsigned bits,
                     const x86_stride_rules *rules, x86_stride *stride);

/* Whether the page still holds the code that was explored. */
bool x86_stride_intact(const x86_stride *stride, const uint8_t *page);

#endif
