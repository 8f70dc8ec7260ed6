/* Samples kvm:kvm_exit through perf_event_open(2), and names its reasons from the kernel's own headers. */
#include "trace/tracepoint.h"

#include <asm/kvm.h>
#include <asm/svm.h>
#include <asm/vmx.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define FORMAT_FILE "/sys/kernel/tracing/events/kvm/kvm_exit/format"
#define DATA_SIZE   ((size_t)128 * X86_PAGE_SIZE) /* as much as perf_event_mlock_kb allows by default */
#define RING_SIZE   (X86_PAGE_SIZE + DATA_SIZE)

enum {
    ISA_VMX = 1,
    ISA_SVM = 2,
};

/* A PERF_RECORD_SAMPLE with PERF_SAMPLE_TIME and PERF_SAMPLE_RAW. */
typedef struct {
    struct perf_event_header header;
    uint64_t time;
    uint32_t size;
    uint8_t raw[236];
} record;

typedef struct {
    int64_t code;
    const char *name;
} reason_name;

static const reason_name vmx_reasons[] = {VMX_EXIT_REASONS, {0}}, svm_reasons[] = {SVM_EXIT_REASONS, {0}};

/* Reads the number after `key`, where that first follows `near`. */
static bool find_number(const char *format, const char *near, const char *key, unsigned *number)
{
    const char *at = strstr(format, near);
    at = at ? strstr(at, key) : NULL;
    *number = at ? strtoul(at + strlen(key), NULL, 10) : 0;
    return *number > 0;
}

static bool find_field(const char *format, const char *name, unsigned *offset)
{
    return find_number(format, name, "offset:", offset) &&
           *offset + sizeof(uint64_t) <= sizeof((record){0}).raw;
}

static bool read_format(tracepoint *t, unsigned *id)
{
    char format[4096] = "";
    FILE *file = fopen(FORMAT_FILE, "re");
    if (!file)
        return rs_fail(&t->problem, "%s",
                       errno == ENOENT ? "it is not in /sys/kernel/tracing"
                                       : "it takes root to read tracefs");
    size_t size = fread(format, 1, sizeof format - 1, file);
    fclose(file);
    return (size > 0 && find_number(format, "name:", "ID:", id) &&
            find_field(format, " exit_reason;", &t->reason_at) &&
            find_field(format, " guest_rip;", &t->rip_at) && find_field(format, " isa;", &t->isa_at)) ||
           rs_fail(&t->problem, "its format is not the known one");
}

void tracepoint_open(tracepoint *t)
{
    unsigned id = 0;
    *t = (tracepoint){.fd = -1};
    if (!read_format(t, &id))
        return;
    struct perf_event_attr attributes = {.type = PERF_TYPE_TRACEPOINT,
                                         .size = sizeof attributes,
                                         .config = id,
                                         .sample_period = 1,
                                         .sample_type = PERF_SAMPLE_TIME | PERF_SAMPLE_RAW,
                                         .use_clockid = 1,
                                         .clockid = CLOCK_MONOTONIC};
    t->fd = (int)syscall(SYS_perf_event_open, &attributes, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
    void *ring = t->fd < 0 ? MAP_FAILED : mmap(NULL, RING_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, t->fd, 0);
    if (ring == MAP_FAILED)
        rs_fail(&t->problem, "perf_event_open: %s", strerror(errno));
    else
        t->ring = ring;
}

static void copy_from_ring(const tracepoint *t, void *bytes, size_t size)
{
    const uint8_t *data = (const uint8_t *)t->ring + X86_PAGE_SIZE;
    size_t at = t->ring->data_tail % DATA_SIZE, first = size < DATA_SIZE - at ? size : DATA_SIZE - at;
    memcpy(mempcpy(bytes, data + at, first), data, size - first);
}

static bool is_routine(uint32_t isa, uint32_t code)
{
    if (isa == ISA_VMX)
        return code == EXIT_REASON_EXCEPTION_NMI || code == EXIT_REASON_EXTERNAL_INTERRUPT ||
               code == EXIT_REASON_EPT_VIOLATION || code == EXIT_REASON_PREEMPTION_TIMER;
    return isa != ISA_SVM || code - SVM_EXIT_EXCP_BASE < X86_EXCEPTIONS || code == SVM_EXIT_INTR ||
           code == SVM_EXIT_NMI || code == SVM_EXIT_NPF;
}

static void read_sample(const tracepoint *t, const record *r, hardware_exit *exit)
{
    uint32_t code = 0, isa = 0;
    *exit = (hardware_exit){.time = r->time, .reason = "unknown"};
    memcpy(&code, r->raw + t->reason_at, sizeof code);
    memcpy(&isa, r->raw + t->isa_at, sizeof isa);
    memcpy(&exit->rip, r->raw + t->rip_at, sizeof exit->rip);
    code &= isa == ISA_VMX ? UINT16_MAX : UINT32_MAX; /* the rest are flags */
    const reason_name *known = isa == ISA_VMX ? vmx_reasons : isa == ISA_SVM ? svm_reasons : NULL;
    for (; known && known->name; known++)
        if ((uint32_t)known->code == code)
            exit->reason = known->name;
    exit->extension = isa == ISA_VMX ? "VMX" : isa == ISA_SVM ? "SVM" : NULL;
    exit->is_routine = is_routine(isa, code);
}

bool tracepoint_next(tracepoint *t, hardware_exit *exit)
{
    uint64_t head = t->ring ? __atomic_load_n(&t->ring->data_head, __ATOMIC_ACQUIRE) : 0;
    while (t->ring && t->ring->data_tail != head) {
        record r = {0};
        t->overflowed |= head - t->ring->data_tail > DATA_SIZE - sizeof r;
        t->ever_overflowed |= t->overflowed;
        copy_from_ring(t, &r.header, sizeof r.header);
        copy_from_ring(t, &r, r.header.size < sizeof r ? r.header.size : sizeof r);
        __atomic_store_n(&t->ring->data_tail, t->ring->data_tail + r.header.size, __ATOMIC_RELEASE);
        if (r.header.type == PERF_RECORD_SAMPLE) {
            read_sample(t, &r, exit);
            exit->is_latest = t->ring->data_tail == head && !t->overflowed;
            return true;
        }
    }
    t->overflowed = false;
    return false;
}

void tracepoint_close(tracepoint *t)
{
    if (t->ring)
        munmap(t->ring, RING_SIZE);
    if (t->fd >= 0)
        close(t->fd);
}
