/* vmm matrix: the built-in cells, against what the manuals say. */
#include "matrix/matrix.h"
#include "cli/confine.h"
#include "cli/options.h"
#include "cli/values.h"

#include <stdlib.h>
#include <string.h>

/* A cell is a few instructions, so only a broken host comes near this. */
#define CELL_TIMEOUT 2

typedef struct {
    matrix_filter filter;
    matrix_options options;
    matrix_view view;
    rs_host host;
    char *words[3 * MATRIX_MAX_PATTERNS]; /* what the filter's patterns point to */
    size_t word_count;
} request;

typedef bool word_taker(request *r, const char *word, rs_error *error);

/* Every filter takes a list, and may be repeated. */
static bool take_each(request *r, const char *list, word_taker *take, rs_error *error)
{
    static const char separators[] = ", \t\r\n";
    list += strspn(list, separators);
    bool taken = *list || rs_fail(error, "the list is empty; name at least one");
    while (taken && *list) {
        size_t length = strcspn(list, separators);
        char *word = must(strndup(list, length));
        taken = take(r, word, error);
        free(word);
        list += length + strspn(list + length, separators);
    }
    return taken;
}

static bool add_pattern(request *r, matrix_patterns *list, const char *word, rs_error *error)
{
    if (list->count == MATRIX_MAX_PATTERNS)
        return rs_fail(error, "there are more than %d names; use a pattern such as 'amd/*'",
                       MATRIX_MAX_PATTERNS);
    list->pattern[list->count++] = r->words[r->word_count++] = must(strdup(word));
    return true;
}

static bool take_vendor(request *r, const char *word, rs_error *error)
{
    rs_vendor vendor = RS_VENDOR_HOST;
    bool known = parse_vendor(word, &vendor, error);
    r->filter.vendors |= 1 << (vendor == RS_VENDOR_HOST ? r->host.vendor : vendor);
    return known;
}

static bool take_mode(request *r, const char *word, rs_error *error)
{
    rs_mode mode = RS_MODE_64;
    bool known = parse_mode(word, &mode, error);
    r->filter.modes |= known << mode;
    return known;
}

static bool take_cpl(request *r, const char *word, rs_error *error)
{
    uint64_t cpl = 0;
    if (!parse_number(word, 0, MATRIX_CPLS - 1, &cpl, error))
        return false;
    r->filter.cpls |= 1 << cpl;
    return true;
}

static bool take_instruction(request *r, const char *word, rs_error *error)
{
    return add_pattern(r, &r->filter.instructions, word, error);
}

static bool take_condition(request *r, const char *word, rs_error *error)
{
    return add_pattern(r, &r->filter.conditions, word, error);
}

static bool take_name(request *r, const char *word, rs_error *error)
{
    return add_pattern(r, &r->filter.names, word, error);
}

static bool set_vendors(void *r, const char *list, rs_error *error)
{
    return take_each(r, list, take_vendor, error);
}

static bool set_modes(void *r, const char *list, rs_error *error)
{
    return take_each(r, list, take_mode, error);
}

static bool set_cpls(void *r, const char *list, rs_error *error)
{
    return take_each(r, list, take_cpl, error);
}

static bool set_instructions(void *r, const char *list, rs_error *error)
{
    return take_each(r, list, take_instruction, error);
}

static bool set_conditions(void *r, const char *list, rs_error *error)
{
    return take_each(r, list, take_condition, error);
}

static bool set_cell(void *r, const char *list, rs_error *error)
{
    ((request *)r)->view = VIEW_FULL;
    return take_each(r, list, take_name, error);
}

static bool set_all(void *r, const char *value __attribute__((unused)),
                    rs_error *error __attribute__((unused)))
{
    ((request *)r)->view = VIEW_SIDE_BY_SIDE;
    return true;
}

static bool set_list(void *r, const char *value __attribute__((unused)),
                     rs_error *error __attribute__((unused)))
{
    ((request *)r)->view = VIEW_LIST;
    return true;
}

static bool set_fresh(void *r, const char *value __attribute__((unused)),
                      rs_error *error __attribute__((unused)))
{
    ((request *)r)->options.fresh = true;
    return true;
}

static bool set_seed(void *r, const char *value, rs_error *error)
{
    return parse_number(value, 1, UINT32_MAX, &((request *)r)->options.seed, error);
}

static bool set_cell_timeout(void *r, const char *value, rs_error *error)
{
    return parse_seconds(value, &((request *)r)->options.timeout, error);
}

static const cli_option matrix_command_options[] = {
    {"vendor", "LIST", "only these of intel, amd and host", set_vendors},
    {"mode", "LIST", "only these of 64, compat and legacy", set_modes},
    {"cpl", "LIST", "only these CPLs", set_cpls},
    {"instruction", "LIST", "only these instructions, such as sysenter,'sysret*'", set_instructions},
    {"condition", "LIST", "only these conditions, such as lock,'gate-*'", set_conditions},
    {"all", NULL, "show the rows where the vendors agree too", set_all},
    {"list", NULL, "show a line for each cell, with who decided and its exits", set_list},
    {"cell", "NAME", "show this cell in full", set_cell},
    {"shuffle", "SEED", "run the cells in a random order", set_seed},
    {"fresh", NULL, "make a new VM for each cell", set_fresh},
    {"timeout", "SECONDS", "give up on a cell after this long (default 2)", set_cell_timeout},
    {0},
};

/* Whoever asks for particular cells, or for one vendor, wants to see them whether or not the vendors differ.
 */
static bool asks_for_rows(const matrix_filter *filter)
{
    return filter->instructions.count || filter->conditions.count || filter->names.count ||
           __builtin_popcount(filter->vendors) == 1;
}

static int matrix_main(int argc, char **argv)
{
    request r = {.options.timeout = CELL_TIMEOUT};
    rs_config config = {0};
    format_settings format = {.offered = (1 << FORMAT_COUNT) - 1};
    rs_host_query(&r.host);
    const cli_group groups[] = {
        {matrix_command_options, &r}, {raw_options, &config}, {format_options, &format}, {0}};
    rs_error error;
    bool done = true;
    for (int i = cli_parse(&matrix_command, groups, argc, argv); i < argc && done; i++)
        done = take_each(&r, argv[i], take_name, &error);
    if (r.view == VIEW_DIFFERENCES && asks_for_rows(&r.filter))
        r.view = VIEW_SIDE_BY_SIDE;

    matrix m = {.raw = config.raw};
    suite output = {0};
    done = done && matrix_choose(&m, &r.filter, &error) &&
           suite_open(&output, stdout, format.format, m.raw ? "matrix.raw" : "matrix", &error) &&
           cli_confine(CONFINE_MANY_GUESTS, &error) && matrix_run(&m, &r.options, &r.host, &error) &&
           matrix_print(&m, &r.host, r.view, &output, &error);
    int status = done ? matrix_count_unexpected(&m) > 0 : cli_error("%s", error.message);
    suite_close(&output);
    matrix_close(&m);
    while (r.word_count > 0)
        free(r.words[--r.word_count]);
    return status;
}

const cli_command matrix_command = {
    .name = "matrix",
    .operands = "[PATTERN]...",
    .summary = "Check each entry instruction, as each vendor, against the manuals",
    .notes = "A cell is called VENDOR/MODE/cplN/INSTRUCTION/CONDITION, and a PATTERN such as\n"
             "'amd/*/sysret*' picks cells by name. With --raw the matrix tests the host.\n"
             "Formats: text, json, tap, junit, csv, markdown.\n"
             "Status: 0 all as expected; 1 not; 125 vmm could not do the job.\n",
    .run = matrix_main,
};
