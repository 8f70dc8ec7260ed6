/* The totals of a trace. */
#ifndef TRACE_SUMMARY_H
#define TRACE_SUMMARY_H

#include "trace/line.h"

typedef enum {
    GROUP_EXITS,
    GROUP_ENTRIES,
    GROUP_DELIVERIES,
    GROUP_HARDWARE,
    GROUPS,
} summary_group;

typedef struct {
    const char *name;
    uint64_t count;
    uint64_t marked; /* as the group's third column says */
    uint64_t nanoseconds;
} summary_row;

/* More than there are reasons, entry instructions or named vectors. */
#define SUMMARY_ROWS 160

typedef struct {
    summary_row rows[GROUPS][SUMMARY_ROWS];
    uint64_t steps;
    rs_counters counters;  /* what KVM counted during the run */
    const char *extension; /* of GROUP_HARDWARE */
    rs_error hardware_note;
} trace_summary;

/* `name` must be a static string. */
void summary_add(trace_summary *s, summary_group group, const char *name, bool marked, uint64_t nanoseconds);
void summary_print(const trace_summary *s, FILE *out);
json_t *summary_json(const trace_summary *s);

#endif
