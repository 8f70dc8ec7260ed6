/* Keeps enough of a console, however long, to compare it with another. */
#ifndef SWEEP_CONSOLE_H
#define SWEEP_CONSOLE_H

#include "sweep/sweep.h"

#define CONSOLE_KEPT_MIB 4

/* All zeros is empty. */
typedef struct {
    char *start;
    size_t kept, capacity;
    uint64_t hash;  /* of all that follows the start */
    sweep_run *run; /* receives the size and the tail */
} console_log;

void log_begin(console_log *log, sweep_run *run);
/* An rs_run_options.write for a console_log. */
bool log_write(void *context, const char *bytes, size_t size);
void log_close(console_log *log);

console_divergence log_compare(const console_log logs[SWEEP_VENDORS]);

/* FNV-1a, carried on from an earlier value. */
uint64_t sweep_hash(uint64_t hash, const void *bytes, size_t size);

#endif
