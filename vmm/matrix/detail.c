/* One cell in full. */
#include "matrix/scene.h"
#include "matrix/views.h"
#include "report/words.h"

#include <inttypes.h>

#define LABEL "  %-11s "

rs_text cell_command(const matrix *m, const matrix_cell *cell)
{
    rs_text out;
    snprintf(out.text, sizeof out.text, "vmm matrix %s--cell=%s", m->raw ? "--raw " : "", cell->name.text);
    return out;
}

static void print_code(FILE *out, const matrix_place *place)
{
    matrix_snippet snippet = scene_snippet(place);
    for (size_t offset = 0, length = 0; offset < snippet.size; offset += length) {
        uint64_t address = RS_LOAD_ADDRESS + offset;
        rs_text text;
        length = rs_disassemble(snippet.bytes + offset, snippet.size - offset,
                                place->mode == RS_MODE_64 ? 64 : 32, address, &text);
        if (address == snippet.at || length == 0) /* it may well be invalid in this mode */
            length = snippet.next - snippet.at;
        fprintf(out, LABEL "%#" PRIx64 "  %-12s %s%s\n", offset == 0 ? "code" : "", address,
                words_for_bytes(snippet.bytes + offset, length).text, text.text,
                address == snippet.at ? "   <- under test" : "");
    }
}

static void print_fields(FILE *out, const matrix_cell *cell, bool every_field)
{
    table_column columns[] = {{"", false, 0},
                              {"field", false, 14},
                              {"expected", false, 18},
                              {"observed", false, 18},
                              {"", false, 0}};
    table t = {
        .out = out, .format = FORMAT_TEXT, .columns = columns, .count = sizeof columns / sizeof *columns};
    table_head(&t);
    for (matrix_field field = FIELD_NONE + 1; field < FIELD_COUNT; field++) {
        bool wrong = outcome_differs_in(&cell->expected, &cell->observed, field);
        matrix_words expected = outcome_field_text(&cell->expected, field);
        matrix_words observed = outcome_field_text(&cell->observed, field);
        if (wrong || (every_field && outcome_has(&cell->expected, field)))
            table_row(&t, (table_cell[]){{"", STYLE_PLAIN},
                                         {outcome_field_name(field), STYLE_PLAIN},
                                         {expected.text, STYLE_PLAIN},
                                         {observed.text, wrong ? STYLE_BAD : STYLE_PLAIN},
                                         {wrong ? "wrong" : "", STYLE_BAD}});
    }
}

void print_cell(FILE *out, const matrix *m, const matrix_cell *cell, bool every_field)
{
    const matrix_place *place = &cell->place;
    fprintf(out, LABEL "%s, %s mode, CPL %u; %s\n", "set-up", words_for_vendor(place->vendor),
            words_for_mode(place->mode), place->cpl, place->condition->about);
    print_code(out, place);
    fprintf(out, LABEL "%s\n", "rule", cell->rule);
    fprintf(out, LABEL "%s\n", "expected", cell_summary(cell, &cell->expected).text);
    fprintf(out, LABEL "%s%s%s\n", "observed", cell_summary(cell, &cell->observed).text,
            cell->remark ? ": " : "", cell->remark ? cell->remark : "");
    fprintf(out, LABEL "%s (%s)\n", "decided by", rs_decider_name(cell->decided_by),
            words_for_decider(cell->decided_by));
    fprintf(out, LABEL "%s\n", "exits", words_for_exits(cell->exits).text);
    fprintf(out, LABEL "%s\n\n", "reproduce", cell_command(m, cell).text);
    print_fields(out, cell, every_field);
}
