/* The vendor matrix: choosing cells, running them, and printing what they did. */
#ifndef MATRIX_MATRIX_H
#define MATRIX_MATRIX_H

#include "matrix/case.h"
#include "report/suite.h"

typedef struct {
    matrix_place place;
    matrix_words name; /* "amd/64/cpl3/sysenter/plain" */

    /* Once it has run. */
    bool ok;
    matrix_outcome expected, observed;
    matrix_words expected_words, observed_words; /* equal if and only if it is ok */
    const char *rule;
    char *remark; /* why it was refused, or NULL */
    rs_decider decided_by;
    uint64_t exits[RS_EXIT_REASONS];
    uint64_t nanoseconds;
} matrix_cell;

/* In the order of the table: by instruction, condition, mode, CPL and then vendor. */
typedef struct {
    matrix_cell *cells;
    size_t count;
    bool raw;
} matrix;

/* ---- Choosing ---- */

#define MATRIX_MAX_PATTERNS 256

/* Shell patterns, matched in any case. An empty list matches everything. */
typedef struct {
    const char *pattern[MATRIX_MAX_PATTERNS];
    size_t count;
} matrix_patterns;

/* All zeros chooses every cell. */
typedef struct {
    unsigned vendors, modes, cpls; /* one bit for each that is wanted */
    matrix_patterns instructions, conditions, names;
} matrix_filter;

/* It is an error for a pattern, or for the whole filter, to match nothing. */
bool matrix_choose(matrix *m, const matrix_filter *filter, rs_error *error);
void matrix_close(matrix *m);

/* ---- Running ---- */

typedef struct {
    double timeout; /* for each cell */
    uint64_t seed;  /* shuffles the order in which cells run, unless it is 0 */
    bool fresh;     /* each cell gets a VM of its own */
} matrix_options;

/* Runs every cell, on a thread for each vendor, and probes the host. */
bool matrix_run(matrix *m, const matrix_options *options, rs_host *host, rs_error *error);
/* Runs one cell on a machine of its vendor. */
bool matrix_run_cell(matrix_cell *cell, rs_machine *machine, double timeout, rs_error *error);
size_t matrix_count_unexpected(const matrix *m);
/* One of the cell's two outcomes in a few words. */
matrix_words cell_summary(const matrix_cell *cell, const matrix_outcome *outcome);

/* ---- Printing ---- */

typedef enum {
    VIEW_DIFFERENCES, /* the vendors side by side, where they differ */
    VIEW_SIDE_BY_SIDE,
    VIEW_LIST, /* a line for each cell */
    VIEW_FULL, /* every field of each cell */
} matrix_view;

/* Prints in the suite's format, to its file. The view is for text; JSON tells only VIEW_FULL from the rest.
 */
bool matrix_print(const matrix *m, const rs_host *host, matrix_view view, suite *output, rs_error *error);

#endif
