/* Folds thousands of cells into tables that fit a terminal. */
#include "matrix/views.h"

#include <stdlib.h>
#include <string.h>

/* Two outcomes to compare, and the places where a case has them. */
typedef struct {
    const matrix_place *place;
    const char *vendor; /* empty when the two outcomes are the vendors' */
    unsigned modes, cpls;
    matrix_words words[2];
    text_style style[2];
    bool differs;
} row;

typedef struct {
    row *rows;
    size_t count;
} row_list;

static bool say_the_same(const row *a, const row *b)
{
    return a->place->instruction == b->place->instruction && strcmp(a->vendor, b->vendor) == 0 &&
           strcmp(a->words[0].text, b->words[0].text) == 0 &&
           strcmp(a->words[1].text, b->words[1].text) == 0 && a->style[0] == b->style[0] &&
           a->style[1] == b->style[1];
}

/* Joins a case's rows that have the same modes, or else the same CPLs. */
static void fold(row_list *list, bool same_modes)
{
    size_t kept = 0, first_of_case = 0;
    for (size_t i = 0; i < list->count; i++) {
        row next = list->rows[i], *into = NULL;
        const matrix_place *first = list->rows[first_of_case].place;
        if (first->instruction != next.place->instruction || first->condition != next.place->condition)
            first_of_case = kept;
        for (row *r = list->rows + first_of_case; r < list->rows + kept && !into; r++)
            if ((same_modes ? r->modes == next.modes : r->cpls == next.cpls) && say_the_same(r, &next))
                into = r;
        if (into) {
            into->modes |= next.modes;
            into->cpls |= next.cpls;
        } else {
            list->rows[kept++] = next;
        }
    }
    list->count = kept;
}

static void print_rows(FILE *out, row_list *list, const char *left, const char *right)
{
    static const char *const modes[] = {"", "64", "compat", "long", "legacy", "64,legacy", "32-bit", "any"};
    static const char *const cpls[] = {"",  "0",   "1",   "0-1",   "2",   "0,2",   "1-2", "0-2",
                                       "3", "0,3", "1,3", "0,1,3", "2-3", "0,2,3", "1-3", "any"};
    fold(list, true);
    fold(list, false);
    table_column columns[] = {{.title = ""},    {.title = "case"}, {.title = "mode"},
                              {.title = "CPL"}, {.title = left},   {.title = right}};
    table t = {
        .out = out, .format = FORMAT_TEXT, .columns = columns, .count = sizeof columns / sizeof *columns};
    for (int printing = 0; printing <= 1; printing++) {
        if (printing)
            table_head(&t);
        for (const row *r = list->rows; r < list->rows + list->count; r++) {
            matrix_words name;
            snprintf(name.text, sizeof name.text, "%s/%s", r->place->instruction->name,
                     r->place->condition->name);
            const table_cell cells[] = {
                {r->differs ? "*" : r->vendor, r->differs ? STYLE_NOTICE : STYLE_PLAIN},
                {name.text, STYLE_PLAIN},
                {modes[r->modes], STYLE_PLAIN},
                {cpls[r->cpls], STYLE_PLAIN},
                {r->words[0].text, r->style[0]},
                {r->words[1].text, r->style[1]}};
            if (printing)
                table_row(&t, cells);
            else
                table_fit(&t, cells);
        }
    }
    fputc('\n', out);
}

static row row_for(const matrix_cell *cell, const char *vendor)
{
    return (row){&cell->place, vendor, .modes = 1 << cell->place.mode, .cpls = 1 << cell->place.cpl};
}

/* The two are the same cell if the other vendor's was not chosen. */
static row compare_vendors(const matrix_cell *first, const matrix_cell *last)
{
    row r = row_for(first, "");
    const matrix_cell *pair[] = {first, last};
    r.words[0] = r.words[1] = (matrix_words){"-"};
    r.differs = first != last && !outcome_matches(&first->observed, &last->observed);
    for (size_t i = 0; i < 2; i++) {
        size_t side = pair[i]->place.vendor == RS_VENDOR_AMD;
        r.words[side] = cell_summary(pair[i], &pair[i]->observed);
        r.style[side] = !pair[i]->ok ? STYLE_BAD : r.differs ? STYLE_NOTICE : STYLE_PLAIN;
    }
    if (r.differs)
        outcome_contrast(&first->observed, &last->observed, &r.words[0], &r.words[1]);
    return r;
}

static bool are_pair(const matrix_place *a, const matrix_place *b)
{
    return a->instruction == b->instruction && a->condition == b->condition && a->mode == b->mode &&
           a->cpl == b->cpl;
}

/* Where one vendor lacks an instruction, every condition differs; only the plain one is news. */
static bool is_news(const row_list *list, const row *r)
{
    for (size_t i = list->count; i-- > 0 && list->rows[i].place->instruction == r->place->instruction;)
        if (list->rows[i].modes == r->modes && list->rows[i].cpls == r->cpls &&
            strcmp(list->rows[i].place->condition->name, "plain") == 0 &&
            (strcmp(list->rows[i].words[0].text, r->words[0].text) == 0 ||
             strcmp(list->rows[i].words[1].text, r->words[1].text) == 0))
            return false;
    return r->differs;
}

void print_side_by_side(FILE *out, const matrix *m, bool differences_only)
{
    row_list list = {must(calloc(m->count, sizeof(row))), 0};
    for (size_t i = 0; i < m->count; i++) {
        const matrix_cell *first = &m->cells[i];
        i += i + 1 < m->count && are_pair(&first->place, &first[1].place);
        row r = compare_vendors(first, &m->cells[i]);
        if (!differences_only || is_news(&list, &r))
            list.rows[list.count++] = r;
    }
    if (list.count > 0)
        print_rows(out, &list, "Intel", "AMD");
    free(list.rows);
}

void print_unexpected(FILE *out, const matrix *m)
{
    row_list list = {must(calloc(m->count, sizeof(row))), 0};
    for (const matrix_cell *cell = m->cells; cell < m->cells + m->count; cell++) {
        if (cell->ok)
            continue;
        row r = row_for(cell, rs_vendor_name(cell->place.vendor));
        r.words[0] = cell->expected_words;
        r.words[1] = cell->observed_words;
        r.style[1] = STYLE_BAD;
        row *previous = list.count > 0 ? &list.rows[list.count - 1] : NULL;
        row as_previous = r;
        as_previous.vendor = previous ? previous->vendor : "";
        if (previous && are_pair(previous->place, r.place) && say_the_same(previous, &as_previous))
            previous->vendor = "both";
        else
            list.rows[list.count++] = r;
    }
    fputs(m->raw ? "Where this host departs from the manuals:\n\n" : "Not as expected:\n\n", out);
    print_rows(out, &list, "expected", "observed");
    free(list.rows);
}
