/* A sweep: each of the user's guests under each vendor, judged against what was expected of it. */
#ifndef SWEEP_SWEEP_H
#define SWEEP_SWEEP_H

#include "report/suite.h"
#include "sweep/expect.h"

#include <stdatomic.h>

typedef struct {
    rs_config config; /* RS_VENDOR_HOST here stands for both vendors */
    rs_loader loader;
    rs_boot boot;
    double timeout;
    rs_pace pace;
    const expectations *expected;
    bool same_console; /* it is unexpected for the consoles to differ */
    bool recording;    /* whatever a guest does is expected, and nothing needs explaining */
} sweep_options;

/* ---- What one guest did ---- */

#define SWEEP_TAIL 512

typedef struct {
    rs_result result;
    const char *expected; /* as the expectations have it, or NULL */
    bool ok;
    uint64_t console_size;
    char tail[SWEEP_TAIL]; /* the end of the console */
    size_t tail_size;
} sweep_run;

typedef struct {
    bool found;
    uint64_t line; /* from 1; 0 if it lies past what was kept */
    struct {
        bool ended; /* this console has no such line */
        bool cut_before, cut_after;
        char text[100];
        size_t size;
    } side[SWEEP_VENDORS];
} console_divergence;

/* An entry instruction or an exception, and where it led. */
typedef struct {
    rs_instruction instruction; /* not `known` if the run had no more of them */
    bool faulted;
    uint8_t vector, cpl;
    bool has_error;
    uint32_t error;
    uint16_t cs, ss;
    uint64_t rip;
} sweep_event;

typedef enum {
    PARTING_NOT_SOUGHT,
    PARTING_NONE,    /* every event is the same */
    PARTING_OUTCOME, /* one instruction did two things */
    PARTING_PATH,    /* the runs reached different instructions */
    PARTING_UNKNOWN, /* the traced runs took too long */
} parting_kind;

typedef struct {
    parting_kind kind;
    uint64_t agreed; /* events before this one */
    sweep_event side[SWEEP_VENDORS];
    char *symbol; /* of the instruction of a PARTING_OUTCOME, or NULL */
} entry_divergence;

typedef struct {
    const char *name;
    suite_verdict verdict;
    char *problem; /* why it could not be run, or NULL */
    size_t run_count;
    sweep_run run[SWEEP_VENDORS]; /* with both vendors, Intel's is first */
    bool ends_differ;
    console_divergence console;
    entry_divergence entry;
} sweep_guest;

void sweep_guest_free(sweep_guest *guest);

/* ---- Running many ---- */

typedef struct sweep_pool sweep_pool;

/* Starts `jobs` threads on the names, which must outlive the pool, as must the options. */
sweep_pool *sweep_start(const sweep_options *options, char *const *names, size_t count, unsigned jobs,
                        rs_error *error);
/* The next guest in the order of the names, for the caller to free; NULL if it takes over a tenth of a
 * second. */
sweep_guest *sweep_next(sweep_pool *pool);
/* How many have run, including those that wait their turn. */
size_t sweep_progress(sweep_pool *pool);
/* Stops whatever is still running, and releases the pool. */
void sweep_stop(sweep_pool *pool);

#endif
