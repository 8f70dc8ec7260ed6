/* A run for people: the machine, a table for each group of arms, and how to read them. */
#include "bench/bench.h"
#include "report/figure.h"
#include "report/words.h"

#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#define BAR_CELLS_PER_DECADE 3
#define MAX_BAR_CELLS        24

enum {
    ARM,
    TICKS_MIN,
    TICKS_MEDIAN,
    NS_MIN,
    NS_MEDIAN,
    SPREAD,
    RATIO,
    EXITS,
    RAN,
    BAR,
    COLUMNS,
};

typedef struct {
    rs_text text[COLUMNS];
    table_cell cells[COLUMNS];
} line;

static rs_text __attribute__((format(printf, 1, 2))) phrase(const char *format, ...)
{
    rs_text out;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(out.text, sizeof out.text, format, arguments);
    va_end(arguments);
    return out;
}

/* Solid for the hardware's time and shaded for any other. The first cell is for 1 tick or less. */
static rs_text draw_bar(const bench_row *row)
{
    rs_text bar = {""};
    char *end = bar.text;
    long cells = 1 + lround(BAR_CELLS_PER_DECADE * log10(fmax(row->ticks_median, 1)));
    for (long i = 0; i < cells && i < MAX_BAR_CELLS; i++)
        end = stpcpy(end, row->is_hardware ? "█" : "░");
    return bar;
}

static void fill_line(const bench_run *run, const bench_row *row, line *l)
{
    const bench_row *other = row->reference;
    *l = (line){.cells[ARM].text = row->arm->name};
    for (unsigned i = ARM + 1; i < COLUMNS; i++)
        l->cells[i].text = l->text[i].text;
    if (!bench_is_timed(row)) {
        l->text[RAN] = phrase("%s", row->failure.is_decided ? rs_decider_name(row->failure.decided_by) : "");
        l->cells[BAR] = (table_cell){row->failure.outcome, STYLE_NOTICE};
        return;
    }
    l->text[TICKS_MIN] = figure_text(row->ticks_min);
    l->text[TICKS_MEDIAN] = figure_text(row->ticks_median);
    l->text[NS_MIN] = figure_text(row->ticks_min / run->setting.ticks_per_ns);
    l->text[NS_MEDIAN] = figure_text(row->ticks_median / run->setting.ticks_per_ns);
    l->text[SPREAD] = phrase("%.1f%%", 100 * row->ticks_spread / row->ticks_median);
    if (other)
        l->text[RATIO] = phrase("%s%sx", row->is_hardware && other->is_hardware ? "" : "*",
                                figure_text(bench_ratio(row)).text);
    if (!row->arm->host_loop)
        l->text[EXITS] = phrase("%g", round(row->counts[COUNT_EXITS] * 100) / 100);
    l->text[RAN] = phrase("%s%s", row->is_hardware ? "" : "*", bench_executions[row->execution].name);
    l->text[BAR] = draw_bar(row);
    l->cells[RAN].style = l->cells[BAR].style = row->is_hardware ? STYLE_GOOD : STYLE_FAINT;
}

static bool ends_group(const bench_run *run, size_t index)
{
    return index + 1 == run->row_count || run->rows[index + 1].arm->group != run->rows[index].arm->group;
}

/* Prints the group that starts at `first`, and returns where the next one starts. */
static size_t print_group(table *t, const bench_run *run, size_t first)
{
    bench_group_id id = run->rows[first].arm->group;
    const bench_row *reference = NULL;
    bool is_markdown = t->format == FORMAT_MARKDOWN;
    size_t end = first;
    do
        reference = reference ? reference : run->rows[end].reference;
    while (!ends_group(run, end++));

    fprintf(t->out, "\n%s%s", is_markdown ? "### " : text_style_code(t->out, STYLE_STRONG),
            bench_groups[id].title);
    if (id == GROUP_PTI_PAGES)
        fprintf(t->out, " of %u pages", run->guest.working_set);
    fputs(is_markdown ? "" : text_style_code(t->out, STYLE_PLAIN), t->out);
    fprintf(t->out, reference ? " (ratios are to %s)\n" : "%s\n", reference ? reference->arm->name : "");
    if (is_markdown) {
        fputc('\n', t->out);
        table_head(t);
    }
    for (size_t i = first; i < end; i++) {
        line l;
        fill_line(run, &run->rows[i], &l);
        table_row(t, l.cells);
    }
    return end;
}

/* A small table of two columns, so that its text is escaped like any other. */
typedef struct {
    table table;
    table_column columns[2];
} pairs;

static void begin_pairs(pairs *p, FILE *out, output_format format, const char *left, const char *right)
{
    *p = (pairs){{out, format, p->columns, 2, false}, {{left, false, 0}, {right, false, 0}}};
    if (format == FORMAT_MARKDOWN)
        table_head(&p->table);
}

static void put_pair(const pairs *p, const char *left, const char *right)
{
    table_row(&p->table, (table_cell[]){{left, STYLE_PLAIN}, {right, STYLE_PLAIN}});
}

static void put_flaws(const pairs *p, const bench_setting *setting, const char *label, const char *word)
{
    char names[BENCH_MAX_FLAWS * (sizeof setting->flaws->name + 2)] = "none", *end = names;
    for (size_t i = 0; i < setting->flaw_count; i++) {
        const char *state = setting->flaws[i].state;
        if (memmem(state, strcspn(state, ";"), word, strlen(word))) /* the first clause is the verdict */
            end = stpcpy(end > names ? stpcpy(end, ", ") : end, setting->flaws[i].name);
    }
    put_pair(p, label, setting->flaw_count > 0 ? names : "unknown");
}

static void print_header(FILE *out, const bench_run *run, output_format format)
{
    const rs_host *host = &run->host;
    const bench_setting *setting = &run->setting;
    rs_vendor vendor = run->config.vendor == RS_VENDOR_HOST ? host->vendor : run->config.vendor;
    pairs p;
    begin_pairs(&p, out, format, "machine", "");
    p.columns[0].width = strlen("mitigations");
    put_pair(&p, "processor",
             phrase("%s%s, TSC at %.3f GHz, pinned to CPU %u", host->processor,
                    host->emulated_processor ? " (EMULATED IN SOFTWARE)" : "", setting->ticks_per_ns,
                    setting->cpu)
                 .text);
    put_pair(&p, "kernel",
             phrase("%s, clock source %s%s", host->kernel, setting->clocksource,
                    setting->has_seccomp ? ", under a seccomp filter that slows the host's arms" : "")
                 .text);
    put_pair(&p, "back end",
             host->usable ? phrase("%s%s", host->backend,
                                   host->emulates_ring0 ? ", which emulates all but 64-bit CPL 3" : "")
                                .text
                          : host->problem.message);
    put_pair(&p, "nesting",
             *host->hypervisor ? phrase("runs under %s", host->hypervisor).text
                               : "no hypervisor is announced");
    put_flaws(&p, setting, "mitigations", "Mitigation");
    put_flaws(&p, setting, "vulnerable", "Vulnerable");
    put_pair(&p, "guest", phrase("%s%s", words_for_vendor(vendor), run->config.raw ? ", raw" : "").text);
}

static void print_reasons(FILE *out, const bench_run *run, output_format format, size_t width)
{
    pairs p = {0};
    for (const bench_row *row = run->rows; row < run->rows + run->row_count; row++) {
        if (bench_is_timed(row) || (!run->host.usable && !row->arm->host_loop))
            continue;
        if (!p.table.out) {
            fputs(format == FORMAT_MARKDOWN ? "\n### Not timed\n\n" : "\nNot timed\n", out);
            begin_pairs(&p, out, format, "arm", "why");
            p.columns[0].width = width;
        }
        put_pair(&p, row->arm->name, row->failure.reason);
    }
}

static void print_notes(FILE *out, const bench_run *run, output_format format)
{
    const char *item = format == FORMAT_MARKDOWN ? "- " : "  ";
    unsigned attempts = 0, seen = 0;
    bool marked = false;
    for (const bench_row *row = run->rows; row < run->rows + run->row_count; row++) {
        if (bench_is_timed(row)) {
            attempts = row->attempts;
            seen |= 1U << row->execution;
            marked |= !row->is_hardware;
        }
    }
    if (attempts == 0)
        return;
    fprintf(out,
            "\nFigures are for one iteration, less the loop, over %u attempts. Ticks are the TSC's, not core "
            "cycles.\nThe spread is the interquartile range, and ratios are of minima. In a bar, %d cells "
            "are a factor of ten.\n",
            attempts, BAR_CELLS_PER_DECADE);
    if (marked)
        fprintf(out, "%s* marks a time that is not the hardware's, and a ratio that has such a time in it.\n",
                format == FORMAT_MARKDOWN ? "\\" : "");
    if (run->host.emulated_processor)
        fputs("The processor itself is emulated, so no time here says anything about hardware.\n", out);
    fputc('\n', out);
    for (unsigned kind = 0; kind < RAN_KINDS; kind++)
        if (seen >> kind & 1)
            fprintf(out, "%s%s: %s\n", item, bench_executions[kind].name, bench_executions[kind].meaning);
}

void bench_print_table(FILE *out, const bench_run *run, output_format format)
{
    table_column columns[COLUMNS] = {
        [ARM] = {"arm", false, 0},
        [TICKS_MIN] = {"min ticks", true, 0},
        [TICKS_MEDIAN] = {"median", true, 0},
        [NS_MIN] = {"min ns", true, 0},
        [NS_MEDIAN] = {"median", true, 0},
        [SPREAD] = {"spread", true, 0},
        [RATIO] = {"ratio", true, 0},
        [EXITS] = {"exits", true, 0},
        [RAN] = {"ran", false, 0},
        [BAR] = {"log scale", false, 0},
    };
    table t = {out, format, columns, COLUMNS, false};
    for (size_t i = 0; i < run->row_count; i++) {
        line l;
        fill_line(run, &run->rows[i], &l);
        table_fit(&t, l.cells);
    }
    print_header(out, run, format);
    if (format == FORMAT_TEXT) {
        fputc('\n', out);
        table_head(&t);
    }
    for (size_t next = 0; next < run->row_count;)
        next = print_group(&t, run, next);
    print_reasons(out, run, format, columns[ARM].width);
    print_notes(out, run, format);
}

void bench_print_list(FILE *out, const bench_run *run)
{
    table t = {out, FORMAT_TEXT,
               (table_column[]){{"arm", false, 0}, {"group", false, 0}, {"times", false, 0}}, 3, false};
    for (int printing = 0; printing < 2; printing++) {
        if (printing)
            table_head(&t);
        for (size_t i = 0; i < run->row_count; i++) {
            const bench_arm *arm = run->rows[i].arm;
            table_cell cells[] = {
                {.text = arm->name}, {.text = bench_groups[arm->group].name}, {.text = arm->summary}};
            if (printing)
                table_row(&t, cells);
            else
                table_fit(&t, cells);
        }
    }
}
