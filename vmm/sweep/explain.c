/* A guest's verdict and its divergence, in words. */
#include "report/verdict.h"
#include "report/words.h"
#include "sweep/console.h"
#include "sweep/print.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

bool guest_differs(const sweep_guest *guest)
{
    return guest->ends_differ || guest->console.found || guest->entry.kind == PARTING_OUTCOME ||
           guest->entry.kind == PARTING_PATH;
}

static void put_bytes(FILE *out, const char *bytes, size_t size, bool keep_lines)
{
    char *visible = text_visible(bytes, size, keep_lines);
    fputs(visible, out);
    free(visible);
}

static void describe_miss(const sweep_run *run, rs_error *miss)
{
    const rs_result *result = &run->result;
    const char *expected = run->expected ? run->expected : "0";
    char where[sizeof result->refusal + sizeof " ()"] = "";
    if (*result->refusal)
        snprintf(where, sizeof where, " (%s)", result->refusal);
    else if (result->faults.count > 0 && result->instruction.known)
        snprintf(where, sizeof where, " at %#" PRIx64, result->instruction.address);
    rs_fail(miss, "expected %s%s but got %s%s", isdigit((unsigned char)*expected) ? "status " : "", expected,
            rs_outcome(result).text, where);
}

void explain_verdict(FILE *out, const sweep_guest *guest)
{
    rs_error miss[SWEEP_VENDORS] = {0};
    if (guest->problem) {
        text_put(out, guest->problem);
        return;
    }
    for (size_t i = 0; i < guest->run_count; i++)
        if (!guest->run[i].ok)
            describe_miss(&guest->run[i], &miss[i]);
    const char *first = miss[0].message, *second = miss[1].message;
    if (*first && strcmp(first, second) == 0) {
        fprintf(out, "as both, %s", first);
        return;
    }
    if (*first)
        fprintf(out, "as %s, %s", words_for_vendor(guest->run[0].result.vendor), first);
    if (*second)
        fprintf(out, "%sas %s, %s", *first ? "; " : "", words_for_vendor(guest->run[1].result.vendor),
                second);
    if (!*first && !*second)
        fputs(guest->ends_differ && !guest->run[0].expected && !guest->run[1].expected
                  ? "the vendors end differently"
                  : "the consoles differ",
              out);
}

rs_text event_outcome(const sweep_event *event)
{
    rs_text out;
    if (event->faulted)
        return rs_fault_name(
            &(rs_fault){.vector = event->vector, .has_error = event->has_error, .error = event->error});
    snprintf(out.text, sizeof out.text, "goes to %#" PRIx64 ", CPL %u, CS %#x, SS %#x", event->rip,
             event->cpl, event->cs, event->ss);
    return out;
}

/* The lines of an explanation, or its clauses when there is no indent. */
typedef struct {
    FILE *out;
    const char *indent;
    bool begun;
} layout;

static void start_topic(layout *l)
{
    fputs(l->begun ? (l->indent ? "\n" : ". ") : "", l->out);
    fputs(l->indent ? l->indent : "", l->out);
    l->begun = true;
}

static void start_side(const layout *l, size_t side)
{
    const char *vendor = words_for_vendor(RS_VENDOR_INTEL + side);
    if (l->indent)
        fprintf(l->out, "\n%s  %-6s ", l->indent, vendor);
    else
        fprintf(l->out, "%s %s: ", side > 0 ? ";" : ".", vendor);
}

static void put_place(FILE *out, const rs_instruction *instruction)
{
    fprintf(out, "%s at %#" PRIx64, rs_instruction_text(instruction).text, instruction->address);
}

static void explain_entry(layout *l, const entry_divergence *entry)
{
    FILE *out = l->out;
    const rs_instruction *shared = &entry->side[0].instruction;
    start_topic(l);
    if (entry->kind == PARTING_NONE || entry->kind == PARTING_UNKNOWN) {
        fputs(entry->kind == PARTING_NONE
                  ? "no entry instruction differs; look for a use of CPUID, an MSR or the time"
                  : "tracing found no point of divergence in time; try a longer --timeout",
              out);
        return;
    }
    if (entry->kind == PARTING_OUTCOME) {
        fputs("diverges on ", out);
        put_place(out, shared);
        if (entry->symbol) {
            fputs(" <", out);
            text_put(out, entry->symbol);
            fputc('>', out);
        }
        fprintf(out, ", CPL %u, %s mode", shared->cpl, words_for_mode(shared->mode));
    } else {
        fprintf(out, "takes different paths after %" PRIu64 " equal entries and exceptions, next to",
                entry->agreed);
    }
    for (size_t side = 0; side < SWEEP_VENDORS; side++) {
        const sweep_event *event = &entry->side[side];
        start_side(l, side);
        if (entry->kind == PARTING_PATH && event->instruction.known) {
            put_place(out, &event->instruction);
            fputs(": ", out);
        }
        fputs(event->instruction.known ? event_outcome(event).text : "(no more)", out);
    }
}

static void explain_console(layout *l, const console_divergence *console)
{
    start_topic(l);
    if (console->line == 0) {
        fprintf(l->out, "the consoles differ after their first %d MiB", CONSOLE_KEPT_MIB);
        return;
    }
    fprintf(l->out, "console line %" PRIu64 " differs", console->line);
    for (size_t side = 0; side < SWEEP_VENDORS; side++) {
        start_side(l, side);
        fputs(console->side[side].ended ? "(no more)" : console->side[side].cut_before ? "..." : "", l->out);
        put_bytes(l->out, console->side[side].text, console->side[side].size, false);
        fputs(console->side[side].cut_after ? "..." : "", l->out);
    }
}

void explain_divergence(FILE *out, const sweep_guest *guest, const char *indent)
{
    layout l = {out, indent, false};
    if (guest->entry.kind != PARTING_NOT_SOUGHT)
        explain_entry(&l, &guest->entry);
    if (guest->console.found)
        explain_console(&l, &guest->console);
    fputs(l.begun && indent ? "\n" : "", out);
}

void explain_runs(FILE *out, const sweep_guest *guest)
{
    for (const sweep_run *run = guest->run; run < guest->run + guest->run_count; run++) {
        verdict_print(out, &run->result);
        if (run->tail_size > 0) {
            fprintf(out, "  %s\n", run->tail_size < run->console_size ? "the console ends:" : "the console:");
            put_bytes(out, run->tail, run->tail_size, true);
            fputs(run->tail[run->tail_size - 1] == '\n' ? "" : "\n", out);
        }
    }
}
