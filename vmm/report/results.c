/* Checks a result file field by field, and puts a matrix's cells in the order of its grid. */
#include "report/results.h"

#include "report/json.h"
#include "report/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define MAX_FIGURE      1e18
#define HOW_TO_MAKE     "make one with vmm bench or vmm matrix and --format=json"

/* Reads the fields of one object after another, and remembers the first that is wrong. */
typedef struct {
    const char *file;
    json_t *object;
    char place[48]; /* "arms[3]." */
    rs_error *error;
    bool failed;
} reader;

typedef enum {
    OPTIONAL, /* it may be absent or null */
    NULLABLE,
    REQUIRED,
} need;

static void reject(reader *r, const char *key, const char *wanted)
{
    if (!r->failed)
        rs_fail(r->error, "%s: %s%s must be %s; the file is damaged, or was not written by vmm", r->file,
                r->place, key, wanted);
    r->failed = true;
}

static json_t *field(reader *r, const char *key, need how, unsigned types, const char *wanted)
{
    json_t *value = json_object_get(r->object, key);
    if (value && (types >> json_typeof(value) & 1))
        return value;
    if (value ? !json_is_null(value) || how == REQUIRED : how != OPTIONAL)
        reject(r, key, wanted);
    return NULL;
}

static const char *string(reader *r, const char *key, need how)
{
    json_t *value = field(r, key, how, 1 << JSON_STRING, "a string");
    return value ? json_string_value(value) : "";
}

static bool boolean(reader *r, const char *key, need how, bool otherwise)
{
    json_t *value = field(r, key, how, 1 << JSON_TRUE | 1 << JSON_FALSE, "true or false");
    return value ? json_is_true(value) : otherwise;
}

static double figure(reader *r, const char *key, need how)
{
    json_t *value = field(r, key, how, 1 << JSON_INTEGER | 1 << JSON_REAL, "a number");
    double number = value ? json_number_value(value) : NAN;
    if (number < 0 || number > MAX_FIGURE)
        reject(r, key, "from 0 to 1e18");
    return number;
}

static json_t *strings(reader *r, const char *key)
{
    json_t *object = field(r, key, OPTIONAL, 1 << JSON_OBJECT, "an object");
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at))
        if (!json_is_string(json_object_iter_value(at)))
            reject(r, key, "an object of strings");
    return object;
}

static void enter_item(reader *r, const char *key, json_t *list, size_t index)
{
    r->object = json_array_get(list, index);
    snprintf(r->place, sizeof r->place, "%s[%zu]%s", key, index, json_is_object(r->object) ? "." : "");
    if (!json_is_object(r->object))
        reject(r, "", "an object");
}

static result_arm read_arm(reader *r, const result_file *result)
{
    result_arm arm = {.name = string(r, "name", REQUIRED)};
    const char *where = string(r, "where", REQUIRED), *group = string(r, "group", OPTIONAL);
    arm.group = *group ? group : where;
    arm.summary = string(r, "summary", OPTIONAL);
    arm.outcome = string(r, "outcome", OPTIONAL);
    arm.reason = string(r, "reason", OPTIONAL);
    arm.decided_by = string(r, "decided_by", NULLABLE);
    arm.execution = string(r, "execution", OPTIONAL);
    arm.ratio_to = string(r, "ratio_to", OPTIONAL);
    arm.ticks_min = figure(r, "ticks_min", NULLABLE);
    arm.ticks_median = figure(r, "ticks_median", NULLABLE);
    arm.ns_min = figure(r, "ns_min", OPTIONAL);
    arm.ns_median = figure(r, "ns_median", OPTIONAL);
    arm.ratio = figure(r, "ratio", OPTIONAL);
    arm.exits = figure(r, "exits_per_iteration", OPTIONAL);
    arm.is_hardware = boolean(r, "hardware_time", OPTIONAL, strcmp(arm.decided_by, "cpu") == 0) &&
                      !result->host.is_emulated;
    arm.is_hardware_ratio = boolean(r, "hardware_ratio", OPTIONAL, false) && arm.is_hardware;
    return arm;
}

static result_cell read_cell(reader *r)
{
    result_cell cell = {.name = string(r, "name", OPTIONAL)};
    cell.vendor = string(r, "vendor", REQUIRED);
    cell.mode = string(r, "mode", REQUIRED);
    cell.instruction = string(r, "instruction", REQUIRED);
    cell.condition = string(r, "condition", NULLABLE);
    cell.expected = string(r, "expected", REQUIRED);
    cell.observed = string(r, "observed", REQUIRED);
    cell.decided_by = string(r, "decided_by", NULLABLE);
    cell.ok = boolean(r, "ok", REQUIRED, false);
    json_int_t cpl = json_integer_value(field(r, "cpl", REQUIRED, 1 << JSON_INTEGER, "0, 1, 2 or 3"));
    if (cpl < 0 || cpl > 3)
        reject(r, "cpl", "0, 1, 2 or 3");
    cell.cpl = cpl;
    return cell;
}

/* Numbers the distinct keys from 0, in the order in which they come. */
static size_t number_of(json_t *seen, json_t *key)
{
    char *text = must(json_dumps(must(key), JSON_COMPACT));
    if (!json_object_get(seen, text))
        json_object_set_new(seen, text, json_integer((json_int_t)json_object_size(seen)));
    size_t number = json_integer_value(json_object_get(seen, text));
    free(text);
    json_decref(key);
    return number;
}

static int by_column(const void *a, const void *b)
{
    const result_cell *x = *(const result_cell *const *)a, *y = *(const result_cell *const *)b;
    int mode = strcmp(x->mode, y->mode);
    return mode ? mode : (int)x->cpl - (int)y->cpl;
}

static int by_place(const void *a, const void *b)
{
    const result_cell *x = a, *y = b;
    int vendor = strcmp(y->vendor, x->vendor); /* Intel first, as everywhere else */
    return x->row != y->row ? (x->row > y->row) - (x->row < y->row) : vendor ? vendor : by_column(&x, &y);
}

static size_t find_column(const result_file *result, const result_cell *cell)
{
    size_t column = 0;
    while (column < result->column_count && by_column(&cell, &result->columns[column]) != 0)
        column++;
    return column;
}

static bool arrange_grid(result_file *result, rs_error *error)
{
    result_cell *cells = result->cells, *end = cells + result->cell_count;
    json_t *rows = must(json_object());
    for (result_cell *cell = cells; cell < end; cell++)
        cell->row = number_of(rows, json_pack("[ss]", cell->instruction, cell->condition));
    json_decref(rows);
    qsort(cells, result->cell_count, sizeof *cells, by_place);

    for (const result_cell *cell = cells; cell < end; cell++) {
        size_t column = find_column(result, cell);
        if (column == RESULTS_MAX_COLUMNS)
            return rs_fail(error, "%s has more than the limit of %d combinations of mode and CPL",
                           result->name, RESULTS_MAX_COLUMNS);
        if (column == result->column_count)
            result->columns[result->column_count++] = cell;
    }
    qsort(result->columns, result->column_count, sizeof(const result_cell *), by_column);
    for (result_cell *cell = cells; cell < end; cell++)
        cell->column = find_column(result, cell);
    return true;
}

static void read_host(reader *r, result_file *result)
{
    r->object = field(r, "host", REQUIRED, 1 << JSON_OBJECT, "an object");
    snprintf(r->place, sizeof r->place, "host.");
    result->host.processor = string(r, "processor", OPTIONAL);
    result->host.kernel = string(r, "kernel", OPTIONAL);
    result->host.backend = string(r, "backend", OPTIONAL);
    result->host.hypervisor = string(r, "hypervisor", OPTIONAL);
    result->host.is_emulated = boolean(r, "emulated_processor", OPTIONAL, false);
    result->host.emulates_ring0 = boolean(r, "emulates_ring0", OPTIONAL, false);
    result->host.mitigations = strings(r, "mitigations");
}

static bool read_document(result_file *result, rs_error *error)
{
    reader r = {.file = result->name, .object = result->document, .error = error};
    const char *kind = string(&r, "kind", OPTIONAL);
    if (*kind && strcmp(kind, "bench") != 0 && strcmp(kind, "matrix") != 0)
        return rs_fail(error, "%s is a result of vmm %.40s, which a report cannot show; " HOW_TO_MAKE,
                       result->name, kind);
    bool is_matrix = *kind ? strcmp(kind, "matrix") == 0 : json_object_get(r.object, "cells") != NULL;
    const char *key = is_matrix ? "cells" : "arms";
    json_t *list = field(&r, key, REQUIRED, 1 << JSON_ARRAY, "a list");
    size_t count = json_array_size(list);
    if (count == 0)
        reject(&r, key, "a list with something in it");
    result->version = string(&r, "version", OPTIONAL);
    result->vendor = string(&r, "vendor", OPTIONAL);
    result->raw = boolean(&r, "raw", OPTIONAL, false);
    result->group_titles = strings(&r, "groups");
    result->working_set = figure(&r, "working_set", OPTIONAL);
    read_host(&r, result);
    if (r.failed || count == 0)
        return false;

    if (is_matrix)
        result->cells = must(calloc(count, sizeof *result->cells));
    else
        result->arms = must(calloc(count, sizeof *result->arms));
    for (size_t i = 0; i < count && !r.failed; i++) {
        enter_item(&r, key, list, i);
        if (is_matrix)
            result->cells[result->cell_count++] = read_cell(&r);
        else
            result->arms[result->arm_count++] = read_arm(&r, result);
    }
    return !r.failed && (!is_matrix || arrange_grid(result, error));
}

bool result_parse(result_file *result, const char *name, const char *bytes, size_t size, rs_error *error)
{
    const size_t mark = strlen(BYTE_ORDER_MARK);
    size_t skipped = size >= mark && memcmp(bytes, BYTE_ORDER_MARK, mark) == 0 ? mark : 0;
    json_error_t syntax;
    *result = (result_file){.name = must(strdup(name))};
    if (size == 0)
        return rs_fail(error, "%s is empty; " HOW_TO_MAKE, name);
    if (size > RESULTS_MAX_SIZE)
        return rs_fail(error, "%s is larger than the limit of %d MiB for a result", name,
                       RESULTS_MAX_SIZE >> 20);
    if (memchr(bytes, 0, size))
        return rs_fail(error, "%s is binary or UTF-16, and a result is JSON in UTF-8; " HOW_TO_MAKE, name);
    result->document = json_loadb(bytes + skipped, size - skipped, JSON_REJECT_DUPLICATES, &syntax);
    if (!result->document)
        return rs_fail(error, "%s is not valid JSON (line %d: %s); " HOW_TO_MAKE, name, syntax.line,
                       syntax.text);

    json_int_t version = json_integer_value(json_object_get(result->document, "format_version"));
    if (version < 1)
        return rs_fail(error, "%s has no valid format_version, so it is not a result; " HOW_TO_MAKE, name);
    if (version > RESULT_FORMAT_VERSION)
        return rs_fail(error,
                       "%s has format_version %lld, newer than the %d that this vmm reads; upgrade vmm", name,
                       version, RESULT_FORMAT_VERSION);
    return read_document(result, error);
}

void result_free(result_file *result)
{
    json_decref(result->document);
    free(result->name);
    free(result->arms);
    free(result->cells);
}
