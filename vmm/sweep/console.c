/* Finds the first line in which two consoles differ. */
#include "sweep/console.h"

#include <stdlib.h>
#include <string.h>

#define KEPT    ((size_t)CONSOLE_KEPT_MIB << 20)
#define CONTEXT 60 /* bytes shown before the first that differs */

static size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

uint64_t sweep_hash(uint64_t hash, const void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ ((const uint8_t *)bytes)[i]) * UINT64_C(0x100000001b3);
    return hash;
}

void log_begin(console_log *log, sweep_run *run)
{
    log->kept = log->hash = run->console_size = run->tail_size = 0;
    log->run = run;
}

bool log_write(void *context, const char *bytes, size_t size)
{
    console_log *log = context;
    sweep_run *run = log->run;
    size_t taken = smaller(size, KEPT - log->kept);
    if (log->kept + taken > log->capacity) {
        log->capacity = smaller(2 * (log->kept + taken), KEPT);
        log->start = must(realloc(log->start, log->capacity));
    }
    memcpy(log->start + log->kept, bytes, taken);
    log->kept += taken;
    log->hash = sweep_hash(log->hash, bytes + taken, size - taken);

    size_t fresh = smaller(size, SWEEP_TAIL), old = smaller(run->tail_size, SWEEP_TAIL - fresh);
    memmove(run->tail, run->tail + run->tail_size - old, old);
    memcpy(run->tail + old, bytes + size - fresh, fresh);
    run->tail_size = old + fresh;
    run->console_size += size;
    return true;
}

void log_close(console_log *log)
{
    free(log->start);
}

/* Where the clock stopped a run says nothing about its vendor. */
static bool was_cut_off(const console_log *log, size_t at)
{
    return log->run->result.end == RS_END_TIMEOUT && at == log->kept;
}

console_divergence log_compare(const console_log logs[SWEEP_VENDORS])
{
    const console_log *a = &logs[0], *b = &logs[1];
    size_t at = 0, line_start = 0;
    console_divergence found = {.found = true, .line = 1};
    for (; at < a->kept && at < b->kept && a->start[at] == b->start[at]; at++) {
        if (a->start[at] == '\n') {
            line_start = at + 1;
            found.line++;
        }
    }
    if (a->run->result.end == b->run->result.end && (was_cut_off(a, at) || was_cut_off(b, at)))
        return (console_divergence){0};
    if (at == a->kept && at == b->kept)
        return (console_divergence){.found =
                                        a->run->console_size != b->run->console_size || a->hash != b->hash};

    size_t from = at - line_start > CONTEXT ? at - CONTEXT : line_start;
    for (size_t i = 0; i < SWEEP_VENDORS; i++) {
        size_t size = 0, room = sizeof found.side[i].text;
        for (; from + size < logs[i].kept && logs[i].start[from + size] != '\n' && size < room; size++)
            found.side[i].text[size] = logs[i].start[from + size];
        found.side[i].size = size;
        found.side[i].ended = line_start == logs[i].kept;
        found.side[i].cut_before = from > line_start;
        found.side[i].cut_after = size == room;
    }
    return found;
}
