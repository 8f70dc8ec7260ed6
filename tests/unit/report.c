/* Reading results: those of every release open whole, and damaged ones are refused by name. */
#include "report/page.h"
#include "support/test.h"

#include <glob.h>
#include <stdlib.h>
#include <string.h>

#define HEAD "{\"format_version\": 1, \"host\": {}, "
#define ARM  "\"name\": \"a\", \"where\": \"host\", \"decided_by\": \"cpu\", \"ticks_min\": 1"
#define CELL                                                                                                 \
    "\"vendor\": \"amd\", \"mode\": \"64\", \"instruction\": \"i\", \"condition\": \"\", \"expected\": "     \
    "\"e\", \"observed\": \"o\", \"decided_by\": \"cpu\""

/* The page for one result, or NULL. The caller frees it. */
static char *page_for(const char *text, rs_error *error)
{
    result_file result;
    char *page = NULL;
    size_t size = 0;
    if (result_parse(&result, "test.json", text, strlen(text), error)) {
        FILE *out = open_memstream(&page, &size);
        page_print(out, &result, 1);
        fclose(out);
    }
    result_free(&result);
    return page;
}

static size_t occurrences(const char *text, const char *part)
{
    size_t count = 0;
    for (; (text = strstr(text, part)); text++)
        count++;
    return count;
}

static void for_each_saved_result(void (*check)(char *text))
{
    glob_t files;
    assert_int_equal(glob(TEST_SOURCES "/results/*.json", 0, NULL, &files), 0);
    assert_true(files.gl_pathc >= 4);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        FILE *file = fopen(files.gl_pathv[i], "r");
        char *text = NULL;
        assert_true(getdelim(&text, &(size_t){0}, '\0', file) > 0);
        fclose(file);
        check(text);
        free(text);
    }
    globfree(&files);
}

static void check_opens_whole(char *text)
{
    rs_error error;
    char *page = page_for(text, &error);
    assert_ok(page, error);
    size_t arms = occurrences(text, "\"where\":"), untimed = occurrences(text, "\"ticks_median\": null");
    size_t hardware = occurrences(text, "\"hardware_time\": true");
    assert_true(arms + occurrences(text, "\"ok\":") > 0);
    assert_int_equal(occurrences(page, "class=\"bar\""), hardware);
    assert_int_equal(occurrences(page, "class=\"bar soft\""), arms - untimed - hardware);
    assert_int_equal(occurrences(page, "class=\"untimed\""), untimed);
    assert_int_equal(occurrences(page, "class=\"cell "), occurrences(text, "\"ok\":"));
    assert_int_equal(occurrences(page, " bad\" title"), occurrences(text, "\"ok\": false"));
    free(page);
}

TEST(results_of_every_release_open_whole)
{
    for_each_saved_result(check_opens_whole);
}

static void check_survives_damage(char *text)
{
    uint64_t seed = 5;
    size_t size = strlen(text), opened = 0;
    for (unsigned round = 0; round < 500; round++) {
        char *at = text + next_random(&seed) % size, was = *at;
        rs_error error = {""};
        *at = "<-9e\"[{n "[next_random(&seed) % 9];
        char *page = page_for(text, &error);
        assert_true(page ? !strstr(page, "nan%") : strstr(error.message, "test.json") != NULL);
        opened += page != NULL;
        free(page);
        *at = was;
    }
    assert_in_range(opened, 1, 499);
}

TEST(a_damaged_result_gives_a_page_or_a_message)
{
    for_each_saved_result(check_survives_damage);
}

TEST(each_mistake_is_named)
{
    static const char *const cases[][2] = {
        {"", "is empty"},
        {"processor AMD", "not valid JSON (line 1"},
        {HEAD "\"arms\": [", "not valid JSON"},
        {HEAD "\"host\": {}}", "duplicate"},
        {"[1]", "no valid format_version"},
        {"{\"format_version\": \"1\"}", "no valid format_version"},
        {"{\"format_version\": 2}", "upgrade vmm"},
        {HEAD "\"kind\": \"run\"}", "result of vmm run"},
        {"{\"format_version\": 1, \"arms\": [{}]}", "host must be an object"},
        {HEAD "\"arms\": []}", "arms must be a list with"},
        {HEAD "\"arms\": [1]}", "arms[0] must be an object"},
        {HEAD "\"arms\": [{" ARM "}]}", "arms[0].ticks_median must be a number"},
        {HEAD "\"arms\": [{" ARM ", \"ticks_median\": \"2\"}]}", "arms[0].ticks_median must be a number"},
        {HEAD "\"arms\": [{" ARM ", \"ticks_median\": -2}]}", "arms[0].ticks_median must be from 0"},
        {HEAD "\"cells\": [{" CELL ", \"cpl\": 4, \"ok\": true}]}", "cells[0].cpl must be"},
        {HEAD "\"cells\": [{" CELL ", \"cpl\": 0, \"ok\": \"false\"}]}", "cells[0].ok must be true or false"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        rs_error error = {""};
        free(page_for(cases[i][0], &error));
        if (!strstr(error.message, cases[i][1]))
            fail_msg("%s gave: %s", cases[i][0], error.message);
    }
}

static void check_page_has(const char *text, const char *part, size_t count)
{
    rs_error error;
    char *page = page_for(text, &error);
    assert_ok(page, error);
    assert_int_equal(occurrences(page, part), count);
    free(page);
}

TEST(the_required_fields_are_enough)
{
    check_page_has("\xef\xbb\xbf" HEAD "\r\n\"later\": 1, \"arms\": [{" ARM ", \"ticks_median\": 2}]}",
                   "<b>2.00 ticks</b>", 1);
    check_page_has(HEAD "\"arms\": [{" ARM ", \"ticks_median\": 0}]}", "width:0%", 1);
    check_page_has(HEAD "\"cells\": [{" CELL ", \"cpl\": 0, \"ok\": true}, {" CELL
                        ", \"cpl\": 0, \"ok\": false}]}",
                   "class=\"cell ", 2);
}

TEST(no_time_from_an_emulated_processor_is_shown_as_hardware)
{
    check_page_has("{\"format_version\": 1, \"host\": {\"emulated_processor\": true}, \"arms\": [{" ARM
                   ", \"ticks_median\": 2, \"hardware_time\": true}]}",
                   "<b>*2.00 ticks</b>", 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(results_of_every_release_open_whole),
        cmocka_unit_test(a_damaged_result_gives_a_page_or_a_message),
        cmocka_unit_test(each_mistake_is_named),
        cmocka_unit_test(the_required_fields_are_enough),
        cmocka_unit_test(no_time_from_an_emulated_processor_is_shown_as_hardware),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
