/* What the benchmark kernel and the host agree on: where each part is put, and where the clock is read to. */
#ifndef GUEST_BENCH_ABI_H
#define GUEST_BENCH_ABI_H

#include <ringside/abi.h>
#include <ringside/x86.h>

/* In supervisor pages, so that a handler which is reached at CPL 3 faults. */
#define BENCH_HANDLERS     0x10000
#define BENCH_HANDLER_ROOM 0x100
#define BENCH_PER_CPU      0x11000 /* mapped under isolation, as an entry stub needs it */
#define BENCH_TASK         0x12000 /* not mapped under isolation */

/* The set-up is at RS_LOAD_ADDRESS. These are the first instructions of the two timed loops. */
#define BENCH_LOOP     0x120040
#define BENCH_BASELINE 0x140040

#define BENCH_MAILBOX     0x160000
#define BENCH_TIME_PAGE   0x161000
#define BENCH_FAR_POINTER 0x162000

/* The two top-level page tables of the isolation arms, with their PCIDs. */
#define BENCH_KERNEL_ROOT 0x180000
#define BENCH_USER_ROOT   0x181000
#define BENCH_KERNEL_PCID 1
#define BENCH_USER_PCID   2

/* The working set. Each load is a page and a cache line past the last, so they do not share a cache set. */
#define BENCH_PAGES       0x200000
#define BENCH_PAGE_STRIDE (X86_PAGE_SIZE + 64)

#define BENCH_MSR_PAT 0x277

#define BENCH_PASSES_LEFT (BENCH_MAILBOX + 0)
#define BENCH_PASSES_DONE (BENCH_MAILBOX + 4)
#define BENCH_STARTED     (BENCH_MAILBOX + 8)
#define BENCH_STOPPED     (BENCH_MAILBOX + 16)
#define BENCH_SAVED_AX    (BENCH_MAILBOX + 24)
#define BENCH_SAVED_DX    (BENCH_MAILBOX + 32)

#ifndef __ASSEMBLER__
#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint32_t passes_left, passes_done;
    uint64_t started, stopped; /* the TSC */
    uint64_t saved_ax, saved_dx;
} bench_mailbox;

_Static_assert(offsetof(bench_mailbox, passes_done) == BENCH_PASSES_DONE - BENCH_MAILBOX &&
                   offsetof(bench_mailbox, started) == BENCH_STARTED - BENCH_MAILBOX &&
                   offsetof(bench_mailbox, stopped) == BENCH_STOPPED - BENCH_MAILBOX &&
                   offsetof(bench_mailbox, saved_dx) == BENCH_SAVED_DX - BENCH_MAILBOX,
               "the mailbox is laid out as the assembly expects");

/* Code that runs wherever it is put. The host joins a few of these into a kernel for one arm. */
typedef struct {
    const uint8_t *bytes;
    uint64_t size;
} bench_piece;

/*
 * What surrounds a body. The loop counts in EBP and is given EDX in ESI, or keeps all that in memory for code
 * that may use any register. The last four bytes of `repeat` are the distance back to the body.
 */
typedef struct {
    bench_piece restore, repeat;
} bench_keeping;

typedef struct {
    bench_piece start;
    bench_keeping in_registers, in_memory;
    bench_piece stop;
} bench_frame;
#endif

#endif
