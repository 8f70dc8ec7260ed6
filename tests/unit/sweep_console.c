/* Comparing consoles that are too long to keep. */
#include "support/test.h"
#include "sweep/console.h"

#include <string.h>

#define KEPT ((size_t)CONSOLE_KEPT_MIB << 20)

/* Each console is some 8-byte lines and then an ending. */
static console_divergence compare(rs_end end, size_t lines, const char *intel, const char *amd)
{
    const char *endings[] = {intel, amd};
    console_log logs[SWEEP_VENDORS] = {0};
    sweep_run runs[SWEEP_VENDORS] = {{.result.end = end}, {.result.end = end}};
    for (size_t side = 0; side < SWEEP_VENDORS; side++) {
        size_t size = strlen(endings[side]);
        log_begin(&logs[side], &runs[side]);
        for (size_t i = 0; i < lines; i++)
            log_write(&logs[side], "a line.\n", 8);
        log_write(&logs[side], endings[side], size);
        assert_true(logs[side].capacity <= KEPT);
        assert_int_equal(runs[side].console_size, 8 * lines + size);
        assert_memory_equal(runs[side].tail + runs[side].tail_size - size, endings[side], size);
    }
    console_divergence found = log_compare(logs);
    log_close(&logs[0]);
    log_close(&logs[1]);
    return found;
}

TEST(the_first_line_that_differs_is_found)
{
    console_divergence found = compare(RS_END_HALTED, 1000, "same\nIntel\nmore", "same\n");
    assert_int_equal(found.line, 1002);
    assert_int_equal(found.side[0].size, 5);
    assert_memory_equal(found.side[0].text, "Intel", 5);
    assert_true(found.side[1].ended);
}

TEST(a_difference_past_what_is_kept_is_still_noticed)
{
    console_divergence found = compare(RS_END_HALTED, KEPT / 8 + 10, "G", "A");
    assert_true(found.found);
    assert_int_equal(found.line, 0);
    assert_false(compare(RS_END_HALTED, KEPT / 8 + 10, "G", "G").found);
}

TEST(where_the_clock_stops_two_runs_is_no_difference)
{
    assert_false(compare(RS_END_TIMEOUT, 3, "on and on", "on a").found);
    assert_true(compare(RS_END_TIMEOUT, 3, "on and on", "off").found);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_first_line_that_differs_is_found),
        cmocka_unit_test(a_difference_past_what_is_kept_is_still_noticed),
        cmocka_unit_test(where_the_clock_stops_two_runs_is_no_difference),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
