/* Prints lines as text, as JSON or for Perfetto. There may be millions, so none is built as a JSON value. */
#include "trace/line.h"

#include <inttypes.h>
#include <string.h>

#define INSTRUCTION_WIDTH 26

static const struct {
    const char *name;
    text_style style;
    unsigned track; /* in Perfetto */
} kinds[LINE_KINDS] = {
    [LINE_EXIT] = {"exit", STYLE_PLAIN, 1},          [LINE_ENTRY] = {"entry", STYLE_STRONG, 2},
    [LINE_DELIVERY] = {"delivery", STYLE_NOTICE, 2}, [LINE_STEP] = {"step", STYLE_PLAIN, 3},
    [LINE_REPLAY] = {"replay", STYLE_NOTICE, 4},     [LINE_KVM_EXIT] = {"kvm-exit", STYLE_PLAIN, 5},
    [LINE_STOPS] = {"stops", STYLE_FAINT, 4},
};

rs_text line_duration(uint64_t nanoseconds)
{
    static const char *const units[] = {"us", "ms", "s"};
    rs_text out;
    unsigned unit = 0;
    uint64_t tenths = nanoseconds / 100;
    for (; tenths >= 10000 && unit < 2; unit++)
        tenths /= 1000;
    snprintf(out.text, sizeof out.text, "%" PRIu64 ".%u%s", tenths / 10, (unsigned)(tenths % 10),
             units[unit]);
    return out;
}

static void begin_text(line_printer *p)
{
    for (text_style style = STYLE_PLAIN; style <= STYLE_NOTICE; style++)
        p->style[style] = text_style_code(p->out, style);
    p->address_width = sizeof "100000" - 1;
    fprintf(p->out, "%sEVENT          ADDRESS  CPL MODE   BY     TOOK  %-*s  DETAILS%s\n",
            p->style[STYLE_STRONG], INSTRUCTION_WIDTH, "INSTRUCTION", p->style[STYLE_PLAIN]);
}

static void print_stops(const line_printer *p, const trace_line *line)
{
    fprintf(p->out, "  (%" PRIu64 " VMM stop%s", line->stops, line->stops == 1 ? "" : "s");
    if (line->traced_stops > 0 && line->traced_stops < line->stops)
        fprintf(p->out, ", %" PRIu64 " only when traced)", line->traced_stops);
    else
        fputs(line->traced_stops > 0 ? ", only when traced)" : ")", p->out);
}

static const char *mark_of(const trace_line *line)
{
    if (!line->only_when_traced)
        return "";
    if (line->kind == LINE_EXIT)
        return " [only when traced]";
    return line->by == RS_BY_KVM ? " [no exit when untraced: stays in KVM]" : " [no exit when untraced]";
}

static void print_event(line_printer *p, const trace_line *line)
{
    const rs_instruction *instruction = line->instruction;
    bool is_exit = line->kind == LINE_EXIT, is_timed = instruction && line->kind != LINE_STEP;
    bool has_more = *line->details || *line->place;
    while (p->address_width < 16 && line->address >> 4 * p->address_width)
        p->address_width++;
    fprintf(p->out, "%s%-*s 0x%-*" PRIx64 "  %c  %-6s %s %7s  %-*s%s%s", is_exit ? "exit " : "",
            is_exit ? 9 : 14, is_exit ? line->name : kinds[line->kind].name, p->address_width, line->address,
            instruction ? '0' + instruction->cpl : '-', instruction ? rs_mode_name(instruction->mode) : "-",
            rs_decider_name(line->by), is_timed ? line_duration(line->duration).text : "-",
            has_more ? INSTRUCTION_WIDTH : 0, line->kind == LINE_KVM_EXIT ? line->name : line->text,
            *line->details ? "  " : "", line->details);
    if (*line->place)
        fprintf(p->out, "%s in %s", *line->details ? ";" : " ", line->place);
    if (*line->hardware_reason)
        fprintf(p->out, " [%s]", line->hardware_reason);
    fputs(mark_of(line), p->out);
}

static void print_text(line_printer *p, const trace_line *line)
{
    text_style style =
        line->kind == LINE_EXIT && line->only_when_traced ? STYLE_FAINT : kinds[line->kind].style;
    if (style != STYLE_PLAIN)
        fputs(p->style[style], p->out);
    if (line->kind == LINE_STOPS)
        print_stops(p, line);
    else
        print_event(p, line);
    if (style != STYLE_PLAIN)
        fputs(p->style[STYLE_PLAIN], p->out);
    fputc('\n', p->out);
}

/* The text holds no control characters, so only two need escaping. An empty one is left out. */
static void print_string_field(FILE *out, const char *key, const char *text)
{
    if (!*text)
        return;
    fprintf(out, ", \"%s\": \"", key);
    while (*text) {
        size_t plain = strcspn(text, "\"\\");
        fwrite(text, 1, plain, out);
        text += plain;
        if (*text)
            fprintf(out, "\\%c", *text++);
    }
    fputc('"', out);
}

static void print_fields(FILE *out, const trace_line *line)
{
    fprintf(out, "\"event\": \"%s\"", kinds[line->kind].name);
    if (line->kind == LINE_STOPS) {
        fprintf(out, ", \"count\": %" PRIu64 ", \"caused_by_trace\": %" PRIu64, line->stops,
                line->traced_stops);
        return;
    }
    print_string_field(out, "name", line->name);
    fprintf(out, ", \"address\": \"0x%" PRIx64 "\", \"by\": \"%s\"", line->address,
            rs_decider_name(line->by));
    if (line->instruction)
        fprintf(out, ", \"cpl\": %u, \"mode\": \"%s\"", line->instruction->cpl,
                rs_mode_name(line->instruction->mode));
    print_string_field(out, "instruction", line->text);
    print_string_field(out, "symbol", line->place);
    print_string_field(out, "details", line->details);
    print_string_field(out, "hardware_reason", line->hardware_reason);
    if (line->kind == LINE_EXIT)
        fprintf(out, ", \"only_when_traced\": %s", line->only_when_traced ? "true" : "false");
    else if (line->kind == LINE_ENTRY)
        fprintf(out, ", \"exits_when_untraced\": %s", line->only_when_traced ? "false" : "true");
}

static void begin_json(line_printer *p)
{
    fputc('[', p->out);
}

static void print_json(line_printer *p, const trace_line *line)
{
    fputs(p->lines > 0 ? ",\n    {" : "\n    {", p->out);
    print_fields(p->out, line);
    fprintf(p->out, ", \"start_ns\": %" PRIu64 ", \"duration_ns\": %" PRIu64 "}", line->start,
            line->duration);
}

static void begin_perfetto(line_printer *p)
{
    static const char *const tracks[] = {"exits to the VMM", "entries and exceptions", "instructions",
                                         "the VMM's own stops", "exits handled by KVM"};
    fputs("{\"displayTimeUnit\": \"ns\", \"traceEvents\": [\n"
          "{\"ph\": \"M\", \"pid\": 1, \"name\": \"process_name\", \"args\": {\"name\": \"guest\"}}",
          p->out);
    for (unsigned i = 0; i < sizeof tracks / sizeof *tracks; i++)
        fprintf(p->out,
                ",\n{\"ph\": \"M\", \"pid\": 1, \"tid\": %u, \"name\": \"thread_name\", \"args\": {\"name\": "
                "\"%s\"}}",
                i + 1, tracks[i]);
}

/* Its times are in microseconds. */
static void print_perfetto(line_printer *p, const trace_line *line)
{
    fprintf(p->out,
            ",\n{\"ph\": \"X\", \"pid\": 1, \"tid\": %u, \"cat\": \"%s\", \"ts\": %" PRIu64
            ".%03u, \"dur\": %" PRIu64 ".%03u",
            kinds[line->kind].track, kinds[line->kind].name, line->start / 1000,
            (unsigned)(line->start % 1000), line->duration / 1000, (unsigned)(line->duration % 1000));
    print_string_field(p->out, "name",
                       *line->name   ? line->name
                       : *line->text ? line->text
                                     : kinds[line->kind].name);
    fputs(", \"args\": {", p->out);
    print_fields(p->out, line);
    fputs("}}", p->out);
}

const line_format line_formats[TRACE_FORMATS] = {
    [TRACE_TEXT] = {.begin = begin_text, .line = print_text, .end = ""},
    [TRACE_JSON] = {.begin = begin_json, .line = print_json, .end = "\n  ]"},
    [TRACE_PERFETTO] = {.begin = begin_perfetto, .line = print_perfetto, .end = "\n]}\n"},
};
