/* The kernel's kvm_exit tracepoint for this thread, which sees every VM exit and the hardware's reason for
 * it. */
#ifndef TRACE_TRACEPOINT_H
#define TRACE_TRACEPOINT_H

#include <ringside/ringside.h>

typedef struct {
    uint64_t time; /* CLOCK_MONOTONIC, in nanoseconds */
    uint64_t rip;
    const char *extension; /* "VMX" or "SVM", or NULL for a back end that is neither */
    const char *reason;    /* the kernel's name for it, which is static */
    bool is_routine;       /* the host's own business, or the VMM's: an interrupt, a page to map, a step */
    bool is_latest;        /* no exit has come after it */
} hardware_exit;

typedef struct {
    int fd;
    struct perf_event_mmap_page *ring; /* NULL when the tracepoint is not readable */
    unsigned reason_at, rip_at, isa_at;
    bool overflowed, ever_overflowed; /* the ring had no room for some exits */
    rs_error problem;
} tracepoint;

/* It usually takes root. After a failure, `problem` says why and there are never any exits to take. */
void tracepoint_open(tracepoint *t);
/* Takes the oldest exit that is waiting. It makes no system call. */
bool tracepoint_next(tracepoint *t, hardware_exit *exit);
void tracepoint_close(tracepoint *t);

#endif
