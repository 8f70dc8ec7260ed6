/* Test results as TAP or JUnit XML. Any number of them takes the same memory. */
#ifndef REPORT_SUITE_H
#define REPORT_SUITE_H

#include "report/table.h"

#include <ringside/ringside.h>

typedef enum {
    SUITE_PASSED,
    SUITE_FAILED,
    SUITE_ERROR, /* the test could not be run */
    SUITE_VERDICTS,
} suite_verdict;

/* The strings may hold any bytes. */
typedef struct {
    const char *name;
    suite_verdict verdict;
    const char *message; /* one line, unless it passed */
    const char *detail;  /* any number of lines, or NULL */
    double seconds;
} suite_test;

typedef struct {
    FILE *out;
    output_format format;
    const char *name;
    FILE *spool; /* JUnit's totals come first, so its tests wait in a file */
    size_t count[SUITE_VERDICTS], total;
    double seconds;
} suite;

/* Prints nothing, but may create a temporary file: call it before cli_confine. Any format will do. */
bool suite_open(suite *s, FILE *out, output_format format, const char *name, rs_error *error);
void suite_begin(suite *s, size_t planned);
void suite_add(suite *s, const suite_test *test);
/* `abandoned` says why some of the planned tests were not run, or is NULL. */
bool suite_end(suite *s, const char *abandoned, rs_error *error);
void suite_close(suite *s);

#endif
