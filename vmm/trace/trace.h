/* A trace of one run: printed as it happens, in constant memory, and then summed up. */
#ifndef TRACE_TRACE_H
#define TRACE_TRACE_H

#include <jansson.h>
#include <ringside/ringside.h>
#include <stdio.h>

typedef enum {
    TRACE_TEXT,
    TRACE_JSON,     /* an array of events */
    TRACE_PERFETTO, /* Chrome's trace event format */
    TRACE_FORMATS,
} trace_format;

typedef struct {
    FILE *out[TRACE_FORMATS]; /* NULL for a format that is not wanted */
    bool shows_all;           /* a line for each of the VMM's own stops too */
    bool shows_steps;
} trace_settings;

typedef struct trace trace;

/* Call it on the thread that will run the guest, after rs_load and before the process is confined. */
trace *trace_open(const trace_settings *settings, rs_machine *machine, const rs_image *image);
/* Begins the outputs, just before the run. */
void trace_start(trace *t);
void trace_event(trace *t, const rs_event *event);
/* Completes and flushes every output. */
void trace_finish(trace *t);
/* Why a write to this output failed, as an errno, or 0. A failure also interrupts the run. */
int trace_failure(const trace *t, trace_format format);
/* These two follow trace_finish. */
void trace_print_summary(const trace *t, FILE *out);
json_t *trace_json_summary(const trace *t);
void trace_close(trace *t);

#endif
