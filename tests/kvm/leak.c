/* No state leaks from one run to the next: a reused machine gives what a new one would. */
#include "matrix/matrix.h"
#include "matrix/scene.h"
#include "support/test.h"

#include <stdlib.h>
#include <string.h>

#define TIMEOUT 120

/* A lab is too slow for every cell. A stride is odd, so that it meets both vendors. */
static size_t in_labs(size_t stride)
{
    return getenv("RINGSIDE_LAB") ? stride : 1;
}

/* This leaves the svm lab's processor with a CS that VMRUN refuses, so the result hangs on when it next
 * exits. */
static bool is_a_race(const matrix_place *place)
{
    const char *lab = getenv("RINGSIDE_LAB");
    return lab && strcmp(lab, "svm") == 0 && place->mode == RS_MODE_COMPAT &&
           strcmp(place->instruction->name, "sysenter") == 0;
}

static matrix some_cells(size_t stride, bool raw)
{
    rs_error error;
    matrix m = {0};
    size_t kept = 0;
    assert_ok(matrix_choose(&m, &(matrix_filter){0}, &error), error);
    for (size_t i = 0; i < m.count; i += stride)
        if (!raw || !is_a_race(&m.cells[i].place))
            m.cells[kept++] = m.cells[i];
    m.count = kept;
    m.raw = raw;
    return m;
}

static matrix run_cells(size_t stride, bool raw, matrix_options options)
{
    rs_error error;
    matrix m = some_cells(stride, raw);
    options.timeout = TIMEOUT;
    assert_ok(matrix_run(&m, &options, &(rs_host){0}, &error), error);
    return m;
}

/* Every field counts, even those that the manuals leave open. This closes both. */
static void assert_same_results(matrix *first, matrix *second)
{
    size_t changed = 0;
    assert_true(first->count > 30);
    assert_int_equal(first->count, second->count);
    for (const matrix_cell *a = first->cells, *b = second->cells; a < first->cells + first->count; a++, b++) {
        if (!outcome_matches(&a->observed, &b->observed) || a->decided_by != b->decided_by) {
            matrix_words before = a->observed_words, after = b->observed_words;
            outcome_contrast(&a->observed, &b->observed, &before, &after);
            print_error("%s: first %s, then %s\n", a->name.text, before.text, after.text);
            changed++;
        }
    }
    matrix_close(first);
    matrix_close(second);
    assert_int_equal(changed, 0);
}

static void compare_with_plain_run(size_t stride, bool raw, matrix_options options)
{
    matrix plain = run_cells(stride, raw, (matrix_options){0}), other = run_cells(stride, raw, options);
    assert_same_results(&plain, &other);
}

TEST(a_shuffled_order_gives_the_same_results)
{
    compare_with_plain_run(in_labs(11), false, (matrix_options){.seed = 1});
    compare_with_plain_run(in_labs(11), true, (matrix_options){.seed = 2});
}

TEST(a_new_vm_for_each_cell_gives_the_same_results)
{
    compare_with_plain_run(in_labs(101), false, (matrix_options){.fresh = true});
    compare_with_plain_run(101, true, (matrix_options){.fresh = true});
}

static guest_run scribble(rs_machine *machine)
{
    load_guest(machine, "leak_scribble.bin", (rs_boot){0});
    guest_run run = run_guest(machine, (rs_run_options){0});
    assert_string_equal(rs_outcome(&run.result).text, "exit 0");
    assert_int_equal(run.result.cpu.msr.sysenter_cs, 0x58);
    return run;
}

TEST(a_cell_is_the_same_after_a_guest_that_scribbles)
{
    rs_error error;
    matrix plain = run_cells(in_labs(53), false, (matrix_options){0}), after = some_cells(in_labs(53), false);
    for (rs_vendor vendor = RS_VENDOR_INTEL; vendor <= RS_VENDOR_AMD; vendor++) {
        rs_machine *machine = machine_for((rs_config){.vendor = vendor, .memory = SCENE_MEMORY});
        for (matrix_cell *cell = after.cells; cell < after.cells + after.count; cell++) {
            if (cell->place.vendor == vendor) {
                scribble(machine);
                assert_ok(matrix_run_cell(cell, machine, TIMEOUT, &error), error);
            }
        }
        rs_destroy(machine);
    }
    assert_same_results(&plain, &after);
}

/* In legacy mode there is no paging, so this is all of RAM as it lies. */
static uint8_t *ram_after_load(rs_machine *machine)
{
    uint8_t *ram = malloc(SCENE_MEMORY);
    load_code(machine, "90", (rs_boot){.mode = RS_MODE_LEGACY});
    assert_int_equal(rs_read(machine, 0, ram, SCENE_MEMORY), SCENE_MEMORY);
    return ram;
}

TEST(the_scribbler_finds_nothing_of_its_own_left)
{
    for (int i = 0; i < 4; i++) {
        rs_machine *machine =
            machine_for((rs_config){.vendor = RS_VENDOR_INTEL + i % 2, .raw = i / 2, .memory = SCENE_MEMORY});
        uint8_t *pristine = ram_after_load(machine);
        guest_run first = scribble(machine), second = scribble(machine);
        assert_true(first.console_size > 400);
        assert_int_equal(first.console_size, second.console_size);
        assert_memory_equal(first.console, second.console, first.console_size);
        uint8_t *reused = ram_after_load(machine);
        assert_int_equal(memcmp(pristine, reused, SCENE_MEMORY), 0);
        free(pristine);
        free(reused);
        rs_destroy(machine);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_shuffled_order_gives_the_same_results),
        cmocka_unit_test(a_new_vm_for_each_cell_gives_the_same_results),
        cmocka_unit_test(a_cell_is_the_same_after_a_guest_that_scribbles),
        cmocka_unit_test(the_scribbler_finds_nothing_of_its_own_left),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
