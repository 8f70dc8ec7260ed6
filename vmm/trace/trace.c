/* Turns events into lines and totals, and hands each line to the outputs. */
#include "trace/trace.h"

#include "report/place.h"
#include "trace/summary.h"
#include "trace/tracepoint.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define SITES 1024

/* Disassembly and symbols are most of the cost of a line, and a long trace keeps coming back to a few places.
 */
typedef struct {
    rs_instruction instruction;
    rs_text text, place;
} site;

struct trace {
    trace_settings settings;
    rs_machine *machine;
    const rs_image *image;
    uint64_t origin;
    line_printer printer[TRACE_FORMATS];
    int failure[TRACE_FORMATS];
    trace_line stops; /* not printed yet */
    rs_cpu last;      /* after the last instruction, when stepping */
    rs_counters first_counters;
    bool saw_end; /* the last event was one that ends a run */
    tracepoint tracepoint;
    trace_summary summary;
    site sites[SITES];
};

static const trace_line blank = {.name = "", .place = "", .text = "", .hardware_reason = ""};

static void check_output(trace *t, trace_format format)
{
    if (ferror(t->printer[format].out) && !t->failure[format]) {
        t->failure[format] = errno ? errno : EIO;
        rs_interrupt(t->machine);
    }
}

static void print_line(trace *t, const trace_line *line)
{
    for (trace_format format = 0; format < TRACE_FORMATS; format++) {
        line_printer *printer = &t->printer[format];
        if (printer->out && !t->failure[format]) {
            line_formats[format].line(printer, line);
            printer->lines++;
            check_output(t, format);
        }
    }
}

/* When stepping there is a stop for each instruction, which only the summary need mention. */
static void print_waiting_stops(trace *t)
{
    if (t->stops.stops > 0 && !t->settings.shows_steps)
        print_line(t, &t->stops);
    t->stops.stops = t->stops.traced_stops = 0;
}

static void fold_stop(trace *t, const rs_event *event)
{
    if (t->stops.stops++ == 0)
        t->stops.start = event->start - t->origin;
    t->stops.traced_stops += event->only_when_traced;
    t->stops.duration = event->start + event->duration - t->origin - t->stops.start;
}

static const site *find_site(trace *t, const rs_instruction *instruction)
{
    site *s = &t->sites[instruction->address % SITES];
    const rs_instruction *known = &s->instruction;
    if (!known->known || known->address != instruction->address || known->bits != instruction->bits ||
        known->length != instruction->length || memcmp(known->bytes, instruction->bytes, known->length) != 0)
        *s = (site){*instruction, instruction->length > 0 ? rs_instruction_text(instruction) : (rs_text){""},
                    place_name(t->image, instruction->address)};
    return s;
}

static rs_text name_hardware_exit(const hardware_exit *exit)
{
    rs_text out;
    snprintf(out.text, sizeof out.text, "%s %s", exit->extension, exit->reason);
    return out;
}

static void print_kvm_exit(trace *t, const hardware_exit *exit)
{
    rs_text name = name_hardware_exit(exit), place = place_name(t->image, exit->rip);
    trace_line line = blank;
    line.kind = LINE_KVM_EXIT;
    line.start = exit->time - t->origin;
    line.name = name.text;
    line.address = exit->rip;
    line.place = place.text;
    line.by = RS_BY_KVM;
    print_waiting_stops(t);
    print_line(t, &line);
}

/*
 * Of the VM exits since the last event, KVM handled all but the one that it passed on. A step of an
 * instruction that KVM handles is passed on too, but only to say that it is done.
 */
static rs_text take_hardware_exits(trace *t, const rs_event *event)
{
    rs_text reason;
    hardware_exit exit;
    reason.text[0] = '\0';
    while (tracepoint_next(&t->tracepoint, &exit)) {
        if (!exit.extension)
            continue;
        bool passed_on = exit.is_latest && event && event->kind == RS_EVENT_EXIT &&
                         (event->reason != RS_EXIT_DEBUG || exit.is_routine);
        t->summary.extension = exit.extension;
        summary_add(&t->summary, GROUP_HARDWARE, exit.reason, !passed_on, 0);
        if (passed_on)
            reason = name_hardware_exit(&exit);
        else if (!exit.is_routine || t->settings.shows_all)
            print_kvm_exit(t, &exit);
    }
    return reason;
}

/* Returns the name that it is counted under. */
static const char *count_event(trace_summary *summary, const rs_event *event)
{
    summary_group group = GROUP_EXITS;
    const char *name = "";
    switch (event->kind) {
    case RS_EVENT_EXIT:
        name = rs_exit_name(event->reason);
        break;
    case RS_EVENT_ENTRY:
        group = GROUP_ENTRIES;
        name = event->instruction.entry;
        break;
    case RS_EVENT_DELIVERY:
        group = GROUP_DELIVERIES;
        name = rs_vector_name(event->faults->fault[0].vector);
        name = name ? name : "interrupt";
        break;
    default:
        summary->steps += event->kind == RS_EVENT_STEP;
        return name;
    }
    summary_add(summary, group, name, event->only_when_traced, event->duration);
    return name;
}

static bool is_own_stop(const rs_event *event)
{
    return event->kind == RS_EVENT_EXIT &&
           (event->reason == RS_EXIT_DEBUG || event->reason == RS_EXIT_EXCEPTION ||
            event->reason == RS_EXIT_GUARD);
}

static void read_counters(trace *t, rs_counters *counters)
{
    rs_error ignored; /* a broken machine fails its run too */
    rs_get_counters(t->machine, counters, &ignored);
}

/* A post-mortem may follow these, and its exits are not the guest's. */
static bool ends_run(const rs_event *event)
{
    return event->kind == RS_EVENT_EXIT &&
           (event->reason == RS_EXIT_SHUTDOWN ||
            (event->reason == RS_EXIT_IO && event->address == RS_PORT_BUILTIN));
}

void trace_event(trace *t, const rs_event *event)
{
    static const line_kind kinds[] = {[RS_EVENT_EXIT] = LINE_EXIT,
                                      [RS_EVENT_ENTRY] = LINE_ENTRY,
                                      [RS_EVENT_DELIVERY] = LINE_DELIVERY,
                                      [RS_EVENT_STEP] = LINE_STEP,
                                      [RS_EVENT_REPLAY] = LINE_REPLAY};
    rs_text hardware_reason = take_hardware_exits(t, event);
    const char *name = count_event(&t->summary, event);
    if ((t->saw_end = ends_run(event)))
        read_counters(t, &t->summary.counters);
    if (is_own_stop(event) && !t->settings.shows_all) {
        fold_stop(t, event);
        return;
    }
    const site *s = find_site(t, &event->instruction);
    trace_line line = {.kind = kinds[event->kind],
                       .start = event->start - t->origin,
                       .duration = event->duration,
                       .name = name,
                       .address = event->instruction.address,
                       .place = s->place.text,
                       .instruction = event->instruction.known ? &event->instruction : NULL,
                       .text = s->text.text,
                       .by = event->kind == RS_EVENT_REPLAY ? RS_BY_VMM : event->instruction.decided_by,
                       .hardware_reason = hardware_reason.text,
                       .only_when_traced = event->only_when_traced};
    line_describe(&line, event, t->image, &t->last);
    if (event->after)
        t->last = *event->after;
    print_waiting_stops(t);
    print_line(t, &line);
}

trace *trace_open(const trace_settings *settings, rs_machine *machine, const rs_image *image)
{
    trace *t = must(calloc(1, sizeof *t));
    t->settings = *settings;
    t->machine = machine;
    t->image = image;
    t->stops = blank;
    t->stops.kind = LINE_STOPS;
    rs_get_cpu(machine, &t->last);
    tracepoint_open(&t->tracepoint);
    return t;
}

void trace_start(trace *t)
{
    struct timespec now;
    read_counters(t, &t->first_counters);
    clock_gettime(CLOCK_MONOTONIC, &now);
    t->origin = now.tv_sec * UINT64_C(1000000000) + now.tv_nsec;
    for (trace_format format = 0; format < TRACE_FORMATS; format++)
        if ((t->printer[format].out = t->settings.out[format]))
            line_formats[format].begin(&t->printer[format]);
}

void trace_finish(trace *t)
{
    trace_summary *summary = &t->summary;
    if (!t->saw_end) {
        take_hardware_exits(t, NULL);
        read_counters(t, &summary->counters);
    }
    print_waiting_stops(t);
    for (trace_format format = 0; format < TRACE_FORMATS; format++) {
        FILE *out = t->printer[format].out;
        if (out && !t->failure[format]) {
            fputs(line_formats[format].end, out);
            fflush(out);
            check_output(t, format);
        }
    }

    for (size_t i = 0; i < summary->counters.count; i++)
        summary->counters.counter[i].value -=
            rs_counter(&t->first_counters, summary->counters.counter[i].name);
    if (!t->tracepoint.ring)
        rs_fail(&summary->hardware_note, "none, since kvm_exit is not readable (%s)",
                t->tracepoint.problem.message);
    else if (t->tracepoint.ever_overflowed)
        rs_fail(&summary->hardware_note, "some are missing, since KVM handled too many exits in a row");
}

int trace_failure(const trace *t, trace_format format)
{
    return t->failure[format];
}

void trace_print_summary(const trace *t, FILE *out)
{
    summary_print(&t->summary, out);
}

json_t *trace_json_summary(const trace *t)
{
    return summary_json(&t->summary);
}

void trace_close(trace *t)
{
    if (t)
        tracepoint_close(&t->tracepoint);
    free(t);
}
