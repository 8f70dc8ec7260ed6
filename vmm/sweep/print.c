/* Lays the guests out as a table, a JSON document, tests, or an expectations file. */
#include "sweep/print.h"

#include "report/json.h"
#include "report/words.h"

#include <stdlib.h>
#include <string.h>

#define WIDEST_NAME    40 /* a longer one pushes its own row out, but not the others */
#define WIDEST_OUTCOME (sizeof "dispatched to SYSENTER_EIP" - 1)
#define INDENT         "       "

/* Text that is gathered in memory, to become a cell or a test's message. */
typedef struct {
    char *text;
    size_t size;
    FILE *file;
} note;

static FILE *note_open(note *n)
{
    return n->file = must(open_memstream(&n->text, &n->size));
}

static void note_close(note *n)
{
    fclose(n->file);
}

/* The document is written in pieces, since a sweep has no limit on its length. This releases the value. */
static void put_json(FILE *out, const char *before, json_t *value, size_t flags)
{
    char *text = must(json_dumps(must(value), flags | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(9)));
    fputs(before, out);
    fputs(text, out);
    free(text);
    json_decref(value);
}

static void begin_table(sweep_printer *p, char *const *names)
{
    output_format format = p->output->format;
    rs_vendor only = p->options->config.vendor;
    size_t count = 0, widest = 0;
    for (size_t i = 0; i < p->planned; i++) {
        size_t width = strlen(names[i]);
        widest = width > widest && width <= WIDEST_NAME ? width : widest;
    }
    p->columns[count++] = (table_column){format == FORMAT_TEXT ? "" : "verdict", false, strlen("ERROR")};
    p->columns[count++] = (table_column){"image", false, widest};
    for (rs_vendor vendor = RS_VENDOR_INTEL; vendor <= RS_VENDOR_AMD; vendor++)
        if (only == RS_VENDOR_HOST || only == vendor)
            p->columns[count++] =
                (table_column){format == FORMAT_CSV ? rs_vendor_name(vendor) : words_for_vendor(vendor),
                               false, WIDEST_OUTCOME};
    if (format != FORMAT_TEXT) {
        p->columns[count++] = (table_column){.title = "problem"};
        p->columns[count++] = (table_column){.title = "divergence"};
    }
    p->table = (table){.out = p->output->out, .format = format, .columns = p->columns, .count = count};
    table_head(&p->table);
}

static bool prints_tests(const sweep_printer *p)
{
    return p->output->format == FORMAT_TAP || p->output->format == FORMAT_JUNIT;
}

void printer_begin(sweep_printer *p, const rs_host *host, char *const *names, size_t count)
{
    FILE *out = p->output->out;
    p->planned = count;
    if (p->options->recording) {
        fputs("# What each image does under each vendor, for vmm sweep --expect.\n", out);
    } else if (prints_tests(p)) {
        suite_begin(p->output, count);
    } else if (p->output->format == FORMAT_JSON) {
        json_t *document = json_document("sweep", host);
        json_object_set_new(document, "raw", json_boolean(p->options->config.raw));
        put_json(out, "{", document, JSON_EMBED);
        fputs(",\n\"guests\": [", out);
    } else {
        begin_table(p, names);
    }
}

static void record(FILE *out, const sweep_guest *guest)
{
    if (guest->problem) {
        fputs("vmm: ", stderr);
        explain_verdict(stderr, guest);
        fputc('\n', stderr);
        return;
    }
    expect_put_name(out, guest->name);
    for (const sweep_run *run = guest->run; run < guest->run + guest->run_count; run++) {
        fprintf(out, " %s=", rs_vendor_name(run->result.vendor));
        text_put_shell(out, rs_outcome(&run->result).text);
    }
    fputc('\n', out);
}

static void add_row(const sweep_printer *p, const sweep_guest *guest, const char *problem)
{
    static const table_cell verdicts[SUITE_VERDICTS] = {
        {"ok", STYLE_GOOD}, {"FAIL", STYLE_BAD}, {"ERROR", STYLE_BAD}};
    FILE *out = p->table.out;
    bool is_text = p->table.format == FORMAT_TEXT;
    table_cell row[SWEEP_MAX_COLUMNS] = {verdicts[guest->verdict], {guest->name, STYLE_PLAIN}};
    rs_text outcomes[SWEEP_VENDORS];
    note divergence = {0};
    for (size_t i = 0; i < guest->run_count; i++) {
        outcomes[i] = rs_outcome(&guest->run[i].result);
        row[2 + i] = (table_cell){outcomes[i].text, !guest->run[i].ok    ? STYLE_BAD
                                                    : guest->ends_differ ? STYLE_NOTICE
                                                                         : STYLE_PLAIN};
    }
    if (!is_text) {
        explain_divergence(note_open(&divergence), guest, NULL);
        note_close(&divergence);
        row[p->table.count - 2].text = problem;
        row[p->table.count - 1].text = divergence.text;
    }
    table_row(&p->table, row);
    if (is_text && problem)
        fprintf(out, INDENT "%s\n", problem);
    if (is_text)
        explain_divergence(out, guest, INDENT);
    free(divergence.text);
}

static void add_test(suite *output, const sweep_guest *guest, const char *problem)
{
    note detail = {0};
    suite_test test = {guest->name, guest->verdict, problem, NULL, 0};
    if (problem || guest_differs(guest)) {
        explain_divergence(note_open(&detail), guest, "");
        if (problem)
            explain_runs(detail.file, guest);
        note_close(&detail);
        test.detail = detail.text;
    }
    for (size_t i = 0; i < guest->run_count; i++)
        test.seconds += (double)guest->run[i].result.nanoseconds / 1e9;
    suite_add(output, &test);
    free(detail.text);
}

void printer_add(sweep_printer *p, const sweep_guest *guest)
{
    note problem = {0};
    if (guest->verdict != SUITE_PASSED) {
        explain_verdict(note_open(&problem), guest);
        note_close(&problem);
    }
    if (p->options->recording)
        record(p->output->out, guest);
    else if (prints_tests(p))
        add_test(p->output, guest, problem.text);
    else if (p->output->format == FORMAT_JSON)
        put_json(p->output->out, p->printed > 0 ? ",\n" : "\n", json_guest(guest), 0);
    else
        add_row(p, guest, problem.text);
    free(problem.text);
    p->printed++;
    p->count[guest->verdict]++;
    p->differing += guest_differs(guest);
}

static void print_totals(const sweep_printer *p)
{
    FILE *out = p->output->out;
    fprintf(out, "\n%s%zu of %zu as expected%s",
            text_style_code(out, p->count[SUITE_PASSED] == p->planned ? STYLE_GOOD : STYLE_BAD),
            p->count[SUITE_PASSED], p->planned, text_style_code(out, STYLE_PLAIN));
    if (p->count[SUITE_ERROR] > 0)
        fprintf(out, "; %zu could not be run", p->count[SUITE_ERROR]);
    if (p->printed < p->planned)
        fprintf(out, "; interrupted with %zu to go", p->planned - p->printed);
    if (p->options->config.vendor == RS_VENDOR_HOST)
        fprintf(out, "; the vendors differ on %zu", p->differing);
    fputs(".\n", out);
}

bool printer_end(sweep_printer *p, rs_error *error)
{
    FILE *out = p->output->out;
    bool complete = p->printed == p->planned;
    if (prints_tests(p))
        return suite_end(p->output, complete ? NULL : "The sweep was interrupted.", error);
    if (p->output->format == FORMAT_JSON) {
        put_json(out, "\n],\n\"summary\": ",
                 json_pack("{sI sI sI sI sI sb}", "guests", (json_int_t)p->planned, "ok",
                           (json_int_t)p->count[SUITE_PASSED], "unexpected",
                           (json_int_t)p->count[SUITE_FAILED], "errors", (json_int_t)p->count[SUITE_ERROR],
                           "differing", (json_int_t)p->differing, "interrupted", !complete),
                 0);
        fputs("}\n", out);
    } else if (p->output->format == FORMAT_TEXT && !p->options->recording) {
        print_totals(p);
    }
    return true;
}
