/* Spells the table out into cells, and keeps those that a filter asks for. */
#include "matrix/matrix.h"

#include <fnmatch.h>
#include <stdlib.h>

enum {
    BY_INSTRUCTION,
    BY_CONDITION,
    BY_NAME,
    KINDS,
};

typedef struct {
    matrix *matrix;
    size_t capacity;
    const matrix_filter *filter;
    const matrix_patterns *patterns[KINDS];
    bool used[KINDS][MATRIX_MAX_PATTERNS];
} chooser;

static bool matches(chooser *c, unsigned kind, const char *name)
{
    const matrix_patterns *list = c->patterns[kind];
    bool any = list->count == 0;
    for (size_t i = 0; i < list->count; i++)
        if (fnmatch(list->pattern[i], name, FNM_CASEFOLD) == 0)
            any = c->used[kind][i] = true;
    return any;
}

static bool is_in(unsigned set, unsigned member)
{
    return set == 0 || (set >> member & 1);
}

static void consider(chooser *c, const matrix_place *place)
{
    const matrix_filter *filter = c->filter;
    matrix *m = c->matrix;
    matrix_words name;
    snprintf(name.text, sizeof name.text, "%s/%s/cpl%u/%s/%s", rs_vendor_name(place->vendor),
             rs_mode_name(place->mode), place->cpl, place->instruction->name, place->condition->name);
    bool wanted = matches(c, BY_INSTRUCTION, place->instruction->name);
    wanted &= matches(c, BY_CONDITION, place->condition->name);
    wanted &= matches(c, BY_NAME, name.text);
    if (!wanted || !is_in(filter->vendors, place->vendor) || !is_in(filter->modes, place->mode) ||
        !is_in(filter->cpls, place->cpl))
        return;
    if (m->count == c->capacity) {
        c->capacity = 2 * c->capacity + 1;
        m->cells = must(reallocarray(m->cells, c->capacity, sizeof *m->cells));
    }
    m->cells[m->count++] = (matrix_cell){.place = *place, .name = name};
}

static void spell_out(chooser *c, const matrix_instruction *instruction, const matrix_condition *condition)
{
    for (rs_mode mode = 0; mode < MATRIX_MODES; mode++) {
        if (!is_in(instruction->modes, mode) || !is_in(condition->modes, mode))
            continue;
        for (unsigned cpl = 0; cpl < (condition->kernel_only ? 1 : MATRIX_CPLS); cpl++)
            for (rs_vendor vendor = RS_VENDOR_INTEL; vendor <= RS_VENDOR_AMD; vendor++)
                consider(c, &(matrix_place){vendor, mode, cpl, instruction, condition});
    }
}

bool matrix_choose(matrix *m, const matrix_filter *filter, rs_error *error)
{
    static const char *const nouns[KINDS] = {"instruction", "condition", "cell"};
    chooser c = {m, .filter = filter,
                 .patterns = {&filter->instructions, &filter->conditions, &filter->names}};
    for (const matrix_instruction *instruction = matrix_instructions; instruction->name; instruction++)
        for (size_t list = 0; list < MATRIX_CONDITION_LISTS; list++)
            for (const matrix_condition *row = instruction->conditions[list]; row && row->name; row++)
                spell_out(&c, instruction, row);

    for (unsigned kind = 0; kind < KINDS; kind++)
        for (size_t i = 0; i < c.patterns[kind]->count; i++)
            if (!c.used[kind][i])
                return rs_fail(error,
                               "no %s is called '%s'; vmm matrix --list names every cell, as "
                               "VENDOR/MODE/cplN/INSTRUCTION/CONDITION",
                               nouns[kind], c.patterns[kind]->pattern[i]);
    return m->count > 0 || rs_fail(error, "no cell passes all of these filters; drop one of them");
}

void matrix_close(matrix *m)
{
    for (size_t i = 0; i < m->count; i++)
        free(m->cells[i].remark);
    free(m->cells);
    *m = (matrix){0};
}

size_t matrix_count_unexpected(const matrix *m)
{
    size_t count = 0;
    for (size_t i = 0; i < m->count; i++)
        count += !m->cells[i].ok;
    return count;
}
