/* One line of a trace: what is made of an event, and what each format prints. */
#ifndef TRACE_LINE_H
#define TRACE_LINE_H

#include "report/text.h"
#include "trace/trace.h"

typedef enum {
    LINE_EXIT,
    LINE_ENTRY,
    LINE_DELIVERY,
    LINE_STEP,
    LINE_REPLAY,
    LINE_KVM_EXIT, /* one that KVM handled itself */
    LINE_STOPS,    /* several of the VMM's own stops in a row */
    LINE_KINDS,
} line_kind;

/* Every string is safe to show. One that does not apply is empty. */
typedef struct {
    line_kind kind;
    uint64_t start, duration; /* nanoseconds, from the start of the trace */
    const char *name;         /* the exit's reason, the entry instruction or the vector */
    uint64_t address;
    const char *place;
    const rs_instruction *instruction; /* NULL if the state is not known */
    const char *text;
    rs_decider by;
    const char *hardware_reason;
    bool only_when_traced;        /* as in rs_event */
    uint64_t stops, traced_stops; /* LINE_STOPS: all, and those that only the trace caused */
    char details[400];
} trace_line;

/* Fills in `details` for an event. `before` is the state after the last instruction. */
void line_describe(trace_line *line, const rs_event *event, const rs_image *image, const rs_cpu *before);

typedef struct {
    FILE *out;
    uint64_t lines;
    int address_width;
    const char *style[STYLE_NOTICE + 1];
} line_printer;

typedef struct {
    void (*begin)(line_printer *p);
    void (*line)(line_printer *p, const trace_line *line);
    const char *end;
} line_format;

extern const line_format line_formats[TRACE_FORMATS];

/* "850ns", "1.2us", "35ms" */
rs_text line_duration(uint64_t nanoseconds);

#endif
