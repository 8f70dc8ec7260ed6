/* The matrix in each format. */
#include "matrix/views.h"
#include "report/json.h"
#include "report/words.h"

#include <stdlib.h>

static void print_list(FILE *out, const matrix *m, output_format format)
{
    table_column brief[] = {{.title = "cell"}, {.title = "expected"}, {.title = "observed"},
                            {.title = "by"},   {.title = "ok"},       {.title = "exits"}};
    table t = {.out = out, .format = format, .columns = brief, .count = sizeof brief / sizeof *brief};
    for (int printing = format != FORMAT_TEXT; printing <= 1; printing++) {
        if (printing)
            table_head(&t);
        for (const matrix_cell *cell = m->cells; cell < m->cells + m->count; cell++) {
            rs_text exits = words_for_exits(cell->exits);
            text_style verdict = cell->ok ? STYLE_GOOD : STYLE_BAD;
            const table_cell row[] = {
                {cell->name.text, STYLE_PLAIN},       {cell->expected_words.text, STYLE_PLAIN},
                {cell->observed_words.text, verdict}, {rs_decider_name(cell->decided_by), STYLE_PLAIN},
                {cell->ok ? "yes" : "NO", verdict},   {exits.text, STYLE_FAINT}};
            if (printing)
                table_row(&t, row);
            else
                table_fit(&t, row);
        }
    }
}

/* The columns are the fields of the JSON. */
static void print_csv(FILE *out, const matrix *m)
{
    table_column columns[] = {{.title = "name"},     {.title = "vendor"},      {.title = "mode"},
                              {"cpl", true, 0},      {.title = "instruction"}, {.title = "condition"},
                              {.title = "expected"}, {.title = "observed"},    {.title = "decided_by"},
                              {.title = "exits"},    {.title = "ok"}};
    table t = {
        .out = out, .format = FORMAT_CSV, .columns = columns, .count = sizeof columns / sizeof *columns};
    table_head(&t);
    for (const matrix_cell *cell = m->cells; cell < m->cells + m->count; cell++) {
        const matrix_place *place = &cell->place;
        rs_text exits = words_for_exits(cell->exits);
        table_row(&t, (table_cell[]){{.text = cell->name.text},
                                     {.text = rs_vendor_name(place->vendor)},
                                     {.text = rs_mode_name(place->mode)},
                                     {.text = (char[]){(char)('0' + place->cpl), '\0'}},
                                     {.text = place->instruction->name},
                                     {.text = place->condition->name},
                                     {.text = cell->expected_words.text},
                                     {.text = cell->observed_words.text},
                                     {.text = rs_decider_name(cell->decided_by)},
                                     {.text = exits.text},
                                     {.text = cell->ok ? "true" : "false"}});
    }
}

static void print_totals(FILE *out, const matrix *m)
{
    size_t unexpected = matrix_count_unexpected(m), by[RS_BY_VMM + 1] = {0};
    uint64_t exits[RS_EXIT_REASONS] = {0};
    for (const matrix_cell *cell = m->cells; cell < m->cells + m->count; cell++) {
        by[cell->decided_by]++;
        for (size_t reason = 0; reason < RS_EXIT_REASONS; reason++)
            exits[reason] += cell->exits[reason];
    }
    fprintf(out, "%s%zu of %zu cells as expected%s%s.\nDecided by cpu %zu, kvm %zu, vmm %zu.\nExits: %s.\n",
            text_style_code(out, unexpected ? STYLE_BAD : STYLE_GOOD), m->count - unexpected, m->count,
            text_style_code(out, STYLE_PLAIN), m->raw ? ", uncorrected" : "", by[RS_BY_CPU], by[RS_BY_KVM],
            by[RS_BY_VMM], words_for_exits(exits).text);
}

static void print_overview(FILE *out, const matrix *m, matrix_view view)
{
    const matrix_cell *example = m->cells;
    print_side_by_side(out, m, view == VIEW_DIFFERENCES);
    if (matrix_count_unexpected(m) > 0) {
        print_unexpected(out, m);
        while (example->ok)
            example++;
    }
    print_totals(out, m);
    fprintf(out, "* The vendors differ. %s--list shows each cell.\nOne in full: %s\n",
            view == VIEW_DIFFERENCES ? "--all shows the other rows, and " : "",
            cell_command(m, example).text);
}

static void print_text(FILE *out, const matrix *m, matrix_view view)
{
    if (view == VIEW_LIST) {
        print_list(out, m, FORMAT_TEXT);
        print_totals(out, m);
    } else if (view == VIEW_FULL) {
        for (const matrix_cell *cell = m->cells; cell < m->cells + m->count; cell++) {
            fprintf(out, "%s%s: %s%s%s\n", cell > m->cells ? "\n" : "", cell->name.text,
                    text_style_code(out, cell->ok ? STYLE_GOOD : STYLE_BAD),
                    cell->ok ? "as expected" : "NOT as expected", text_style_code(out, STYLE_PLAIN));
            print_cell(out, m, cell, true);
        }
    } else {
        print_overview(out, m, view);
    }
}

static json_t *json_field(const matrix_outcome *outcome, matrix_field field)
{
    return outcome_has(outcome, field) ? json_hex(outcome->value[field]) : json_null();
}

static json_t *json_fields(const matrix_cell *cell, bool every_field)
{
    json_t *fields = must(json_object());
    for (matrix_field field = FIELD_NONE + 1; field < FIELD_COUNT; field++)
        if (every_field ? outcome_has(&cell->expected, field)
                        : outcome_differs_in(&cell->expected, &cell->observed, field))
            json_object_set_new(fields, outcome_field_name(field),
                                json_pack("{so so}", "expected", json_field(&cell->expected, field),
                                          "observed", json_field(&cell->observed, field)));
    return fields;
}

static void print_json(FILE *out, const matrix *m, const rs_host *host, bool every_field)
{
    json_t *document = json_document("matrix", host), *cells = must(json_array());
    for (const matrix_cell *cell = m->cells; cell < m->cells + m->count; cell++) {
        const matrix_place *place = &cell->place;
        json_array_append_new(
            cells, must(json_pack(
                       "{ss ss ss si ss ss ss ss ss so sb ss ss so* so* so*}", "name", cell->name.text,
                       "vendor", rs_vendor_name(place->vendor), "mode", rs_mode_name(place->mode), "cpl",
                       place->cpl, "instruction", place->instruction->name, "condition",
                       place->condition->name, "expected", cell->expected_words.text, "observed",
                       cell->observed_words.text, "decided_by", rs_decider_name(cell->decided_by), "exits",
                       json_exits(cell->exits), "ok", cell->ok, "rule", cell->rule, "reproduce",
                       cell_command(m, cell).text, "refusal", cell->remark ? json_text(cell->remark) : NULL,
                       "differences", cell->ok ? NULL : json_fields(cell, false), "fields",
                       every_field ? json_fields(cell, true) : NULL)));
    }
    json_object_update_new(document, json_pack("{sb sI so}", "raw", m->raw, "unexpected",
                                               (json_int_t)matrix_count_unexpected(m), "cells", cells));
    json_print(out, document);
}

static void add_test(suite *output, const matrix *m, const matrix_cell *cell)
{
    rs_text message = {""};
    char *detail = NULL;
    if (!cell->ok) {
        size_t size = 0;
        FILE *memory = must(open_memstream(&detail, &size));
        print_cell(memory, m, cell, false);
        fclose(memory);
        snprintf(message.text, sizeof message.text, "expected %s, observed %s", cell->expected_words.text,
                 cell->observed_words.text);
    }
    suite_add(output, &(suite_test){cell->name.text, cell->ok ? SUITE_PASSED : SUITE_FAILED, message.text,
                                    detail, (double)cell->nanoseconds / 1e9});
    free(detail);
}

bool matrix_print(const matrix *m, const rs_host *host, matrix_view view, suite *output, rs_error *error)
{
    switch (output->format) {
    case FORMAT_TAP:
    case FORMAT_JUNIT:
        suite_begin(output, m->count);
        for (size_t i = 0; i < m->count; i++)
            add_test(output, m, &m->cells[i]);
        return suite_end(output, NULL, error);
    case FORMAT_JSON:
        print_json(output->out, m, host, view == VIEW_FULL);
        break;
    case FORMAT_CSV:
        print_csv(output->out, m);
        break;
    case FORMAT_MARKDOWN:
        print_list(output->out, m, FORMAT_MARKDOWN);
        break;
    default:
        print_text(output->out, m, view);
        break;
    }
    return true;
}
