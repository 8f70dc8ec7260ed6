/* Prints a sweep in any format, a guest at a time. */
#ifndef SWEEP_PRINT_H
#define SWEEP_PRINT_H

#include "sweep/sweep.h"

#include <jansson.h>

#define SWEEP_MAX_COLUMNS 6

typedef struct {
    const sweep_options *options;
    suite *output; /* has the file and the format */
    table table;
    table_column columns[SWEEP_MAX_COLUMNS];
    size_t planned, count[SUITE_VERDICTS], printed, differing;
} sweep_printer;

void printer_begin(sweep_printer *p, const rs_host *host, char *const *names, size_t count);
void printer_add(sweep_printer *p, const sweep_guest *guest);
/* The result says so if fewer guests were added than planned. */
bool printer_end(sweep_printer *p, rs_error *error);

/* ---- Parts ---- */

bool guest_differs(const sweep_guest *guest);
/* Why the guest is not as expected, in one line. */
void explain_verdict(FILE *out, const sweep_guest *guest);
/* Where its runs part, in one line or, if there is an indent, in several. */
void explain_divergence(FILE *out, const sweep_guest *guest, const char *indent);
/* How each run ended, and the end of its console. */
void explain_runs(FILE *out, const sweep_guest *guest);
/* "#UD", or where the event led. */
rs_text event_outcome(const sweep_event *event);

json_t *json_guest(const sweep_guest *guest);

#endif
