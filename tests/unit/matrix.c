/* The matrix's table, and its comparison, with no KVM. */
#include "matrix/matrix.h"
#include "support/test.h"

#include <stdlib.h>
#include <string.h>

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const matrix_cell *)a)->name.text, ((const matrix_cell *)b)->name.text);
}

TEST(every_cell_has_a_name_of_its_own)
{
    rs_error error;
    matrix m = {0};
    assert_ok(matrix_choose(&m, &(matrix_filter){0}, &error), error);
    assert_true(m.count >= 500);
    qsort(m.cells, m.count, sizeof *m.cells, compare_names);
    for (size_t i = 1; i < m.count; i++)
        assert_string_not_equal(m.cells[i - 1].name.text, m.cells[i].name.text);
    matrix_close(&m);
}

TEST(every_instruction_of_the_personality_has_cells)
{
    for (unsigned i = 0; rs_entry_name(i); i++) {
        const matrix_instruction *row = matrix_instructions;
        while (row->name && !(row->entry && strcmp(row->entry, rs_entry_name(i)) == 0))
            row++;
        if (!row->name)
            fail_msg("no cell runs %s", rs_entry_name(i));
    }
}

TEST(any_one_field_can_fail_a_cell_and_shows_in_its_words)
{
    matrix_outcome expected = {.end = RS_END_FAULT, .handler = X86_GP};
    for (matrix_field field = FIELD_NONE + 1; field < FIELD_COUNT; field++)
        outcome_set(&expected, field, 0);
    assert_true(outcome_matches(&expected, &expected));
    for (matrix_field field = FIELD_NONE + 1; field < FIELD_COUNT; field++) {
        matrix_outcome wrong = expected, silent = expected;
        wrong.value[field] = 8;
        silent.defined &= ~(UINT64_C(1) << field);
        assert_false(outcome_matches(&expected, &wrong));
        assert_false(outcome_matches(&expected, &silent));

        matrix_words a = outcome_summary(&expected, 0, FIELD_NONE),
                     b = outcome_summary(&wrong, 0, FIELD_NONE);
        outcome_contrast(&expected, &wrong, &a, &b);
        assert_string_not_equal(a.text, b.text);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_cell_has_a_name_of_its_own),
        cmocka_unit_test(every_instruction_of_the_personality_has_cells),
        cmocka_unit_test(any_one_field_can_fail_a_cell_and_shows_in_its_words),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
