/* What can be timed: the groups, the guest's arms and the host's. */
#ifndef BENCH_ARMS_H
#define BENCH_ARMS_H

#include "guest/bench/abi.h"

#include <ringside/ringside.h>

typedef enum {
    GROUP_ENTRY,
    GROUP_COMPAT,
    GROUP_EXIT,
    GROUP_PTI,
    GROUP_PTI_PAGES,
    GROUP_FLAGS,
    GROUP_CLOCK,
    GROUP_SNIPPET,
    GROUP_HOST,
    GROUP_HOST_CLOCK,
    GROUP_COUNT,
} bench_group_id;

typedef struct {
    const char *name, *title;
    const char *reference; /* the arm that this group's ratios are to, or NULL */
} bench_group;

extern const bench_group bench_groups[GROUP_COUNT];

/* What one run of a guest loop left behind. */
typedef struct {
    const rs_machine *machine;
    const rs_result *result;
    const bench_mailbox *mailbox;
    uint32_t iterations;
    uint32_t counted; /* how far EDI moved */
} bench_evidence;

typedef struct {
    const char *claim;
    bool (*holds)(const bench_evidence *evidence); /* NULL if the count of passes is all that there is */
} bench_proof;

typedef enum {
    TABLES_BUILT_IN,
    TABLES_SHARED, /* the rest have small pages. The user runs on the kernel's tables */
    TABLES_ISOLATED,
    TABLES_ISOLATED_PCID,
} bench_tables;

#define BENCH_MAX_HANDLERS 2

typedef struct {
    unsigned cpl;
    rs_mode mode;
    const bench_piece *setup, *body;
    struct {
        unsigned door; /* a vector or an RS_HANDLER_* index */
        const bench_piece *code;
    } handlers[BENCH_MAX_HANDLERS];
    uint64_t flags, rbx; /* at the start */
    bench_tables tables;
    bool never_unrolled, halts, owns_registers;
} bench_program;

typedef struct {
    const char *name, *summary;
    bench_group_id group;
    const bench_proof *proof;
    /* A guest's arm. */
    bench_program program;
    /* The host's: makes so many calls, and returns whether each gave the right answer. */
    bool (*host_loop)(uint32_t calls, int expected);
    int (*host_expects)(void);
    bool is_untimed; /* only what it does is of interest */
} bench_arm;

/* Both end with a row of zeros. */
extern const bench_arm bench_guest_arms[], bench_host_arms[];

/* The user's own code as an arm, which keeps the two pointers. */
bool bench_snippet_arm(const bench_piece *setup, const bench_piece *body, unsigned cpl, rs_mode mode,
                       bench_arm *arm, rs_error *error);

#endif
