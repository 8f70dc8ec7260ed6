/* What one thread of a sweep owns, and the work that it does on one guest. */
#ifndef SWEEP_WORKER_H
#define SWEEP_WORKER_H

#include "sweep/console.h"

typedef struct event_log event_log;

typedef struct {
    const sweep_options *options;
    const atomic_bool *stopping;
    size_t vendor_count;
    rs_machine *machine[SWEEP_VENDORS];
    console_log console[SWEEP_VENDORS];
    event_log *events; /* made when first needed */
} sweep_worker;

/* The caller closes it, whether or not this succeeds. */
bool worker_open(sweep_worker *w, const sweep_options *options, const atomic_bool *stopping, rs_error *error);
void worker_close(sweep_worker *w);
/* Loads and runs an image on one of the machines, unless the sweep is stopping. */
bool worker_run(sweep_worker *w, size_t side, const rs_image *image, const rs_run_options *how,
                rs_result *result, rs_error *error);
/* Runs a guest under each vendor, and judges it. */
sweep_guest *worker_examine(sweep_worker *w, const char *name);

/* Runs a guest again, traced, to find where its two runs part. */
void worker_find_parting(sweep_worker *w, const rs_image *image, sweep_guest *guest);

#endif
