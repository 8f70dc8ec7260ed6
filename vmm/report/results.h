/* Results of vmm bench and vmm matrix, read back from their JSON. The files may have come from anyone. */
#ifndef REPORT_RESULTS_H
#define REPORT_RESULTS_H

#include <jansson.h>
#include <ringside/ringside.h>

#define RESULTS_MAX_SIZE    (32 << 20) /* of one file */
#define RESULTS_MAX_COLUMNS 64         /* combinations of mode and CPL in one matrix */

/* A string that a file leaves out is empty, and a figure is NAN. Strings belong to the document. */
typedef struct {
    const char *name, *group, *summary;
    const char *outcome, *reason; /* why there is no time */
    const char *decided_by, *execution, *ratio_to;
    double ticks_min, ticks_median, ns_min, ns_median, ratio, exits;
    bool is_hardware, is_hardware_ratio;
} result_arm;

typedef struct {
    const char *name, *vendor, *mode, *instruction, *condition, *expected, *observed, *decided_by;
    unsigned cpl;
    bool ok;
    size_t row, column; /* in the grid */
} result_cell;

typedef struct {
    char *name;
    json_t *document;
    const char *version, *vendor;
    bool raw;
    double working_set; /* pages */
    struct {
        const char *processor, *kernel, *backend, *hypervisor;
        bool is_emulated, emulates_ring0;
        json_t *mitigations; /* an object of strings, or NULL */
    } host;
    json_t *group_titles; /* the same */

    result_arm *arms;
    size_t arm_count;
    result_cell *cells; /* by row, then by vendor, then by column */
    size_t cell_count;
    const result_cell *columns[RESULTS_MAX_COLUMNS]; /* a cell of each */
    size_t column_count;
} result_file;

/* `name` is for messages and the page. Free the result whether or not this succeeds. */
bool result_parse(result_file *result, const char *name, const char *bytes, size_t size, rs_error *error);
void result_free(result_file *result);

#endif
