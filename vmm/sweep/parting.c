/*
 * Finds the first entry instruction or exception at which two runs part, in bounded memory. The run that
 * ended sooner leads: one block of its events is kept whole, and every block as a hash. The other follows,
 * and stops at the first mismatch. If that is in a hash, both go round again with that block as the whole
 * one.
 */
#include "sweep/worker.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define BLOCK  4096
#define BLOCKS 65536

/* A follower gets this many seconds, and this many times as long as the leader took. */
#define GRACE         1
#define SLOWNESS      4
/* In nanoseconds. A follower that is done in less time is left to finish. */
#define WORTH_CUTTING 1000000

struct event_log {
    sweep_event whole[BLOCK];
    uint64_t hash[BLOCKS]; /* of everything up to the end of each block */
};

typedef struct {
    event_log *log;
    uint64_t block;      /* the one that is kept whole */
    uint64_t led;        /* how many events the leader had */
    uint64_t final_hash; /* of them all */
    bool cuts_short;     /* the follower is interrupted when it parts */

    /* The run in progress. */
    rs_machine *machine;
    bool is_leader, parted;
    uint64_t count, hash;
    bool in_interrupt;
    uint64_t interrupted_at;
    sweep_event latest;
} search;

static sweep_event summarise(const rs_event *event)
{
    const rs_fault_chain *faults = event->faults;
    sweep_event summary = {.instruction = event->instruction,
                           .cpl = rs_cpl(event->after),
                           .cs = event->after->segment[RS_CS].selector,
                           .ss = event->after->segment[RS_SS].selector,
                           .rip = event->after->rip};
    if (faults->count > 0 && faults->fault[0].vector < X86_EXCEPTIONS) {
        summary.faulted = true;
        summary.vector = faults->fault[0].vector;
        summary.has_error = faults->fault[0].has_error;
        summary.error = faults->fault[0].error;
    }
    return summary;
}

static uint64_t hash_event(uint64_t hash, const sweep_event *e)
{
    const uint64_t words[] = {e->instruction.address, e->rip,
                              (uint64_t)e->error << 32 | (uint64_t)e->cs << 16 | e->ss,
                              e->faulted << 16 | e->vector << 8 | e->cpl};
    return sweep_hash(hash, words, sizeof words);
}

/* When an interrupt arrives is chance, so it is passed over, with all that its handler does. */
static bool is_comparable(search *s, const rs_event *event)
{
    if (event->kind != RS_EVENT_ENTRY && (event->kind != RS_EVENT_DELIVERY || event->faults->count == 0))
        return false;
    if (s->in_interrupt) {
        s->in_interrupt = event->after->rip != s->interrupted_at;
        return false;
    }
    s->in_interrupt = event->kind == RS_EVENT_DELIVERY && event->faults->fault[0].vector >= X86_EXCEPTIONS;
    s->interrupted_at = event->instruction.address;
    return !s->in_interrupt;
}

static void on_event(void *context, const rs_event *event)
{
    search *s = context;
    if (s->parted || !is_comparable(s, event))
        return;
    uint64_t block = s->count / BLOCK;
    sweep_event *whole = block == s->block ? &s->log->whole[s->count % BLOCK] : NULL;
    uint64_t *hash = s->count % BLOCK == BLOCK - 1 && block < BLOCKS ? &s->log->hash[block] : NULL;
    s->latest = summarise(event);
    s->hash = hash_event(s->hash, &s->latest);
    if (s->is_leader) {
        if (whole)
            *whole = s->latest;
        if (hash)
            *hash = s->hash;
    } else {
        s->parted = s->count == s->led || (hash && *hash != s->hash) ||
                    (whole && hash_event(0, whole) != hash_event(0, &s->latest));
    }
    s->count += !s->parted;
    if (s->parted && s->cuts_short)
        rs_interrupt(s->machine);
}

static bool trace(sweep_worker *w, search *s, size_t side, const rs_image *image, double timeout,
                  rs_result *result)
{
    rs_error ignored;
    const rs_run_options how = {.timeout = timeout,
                                .pace = w->options->pace,
                                .context = s,
                                .trace = on_event,
                                .skip_post_mortem = true};
    s->machine = w->machine[side];
    s->parted = s->in_interrupt = false;
    s->count = s->hash = 0;
    bool ran = worker_run(w, side, image, &how, result, &ignored);

    /* If the run ended before the interrupt took effect, it must not be left to stop the next guest. */
    if (s->parted && s->cuts_short && (!ran || result->end != RS_END_INTERRUPTED))
        worker_run(w, side, image, &(rs_run_options){.timeout = timeout}, &(rs_result){0}, &ignored);
    return ran;
}

static void name_symbol(entry_divergence *found, const rs_image *image)
{
    uint64_t offset = 0;
    const char *symbol = rs_image_symbol(image, found->side[0].instruction.address, &offset);
    if (symbol && asprintf(&found->symbol, "%.200s+%#" PRIx64, symbol, offset) < 0)
        found->symbol = NULL;
}

void worker_find_parting(sweep_worker *w, const rs_image *image, sweep_guest *guest)
{
    entry_divergence *found = &guest->entry;
    size_t leader = guest->run[1].result.nanoseconds < guest->run[0].result.nanoseconds, follower = !leader;
    double limit = w->options->timeout;
    w->events = w->events ? w->events : must(malloc(sizeof *w->events));
    search s = {.log = w->events, .cuts_short = guest->run[follower].result.nanoseconds > WORTH_CUTTING};
    rs_result led, followed;
    found->kind = PARTING_UNKNOWN;
    for (int round = 0; round < 2; round++, s.block = s.count / BLOCK) {
        s.is_leader = true;
        if (!trace(w, &s, leader, image, limit, &led))
            return;
        s.is_leader = false;
        s.led = s.count;
        s.final_hash = s.hash;
        double patience = GRACE + SLOWNESS * (double)led.nanoseconds / 1e9;
        if (!trace(w, &s, follower, image, limit > 0 && limit < patience ? limit : patience, &followed))
            return;

        /* Running out of events means nothing if it was the clock that stopped the run. */
        bool leader_ran_out = s.count == s.led, hangs = guest->run[follower].result.end == RS_END_TIMEOUT;
        if ((leader_ran_out && led.end == RS_END_TIMEOUT) ||
            (!s.parted && followed.end == RS_END_TIMEOUT && !hangs))
            return;
        found->agreed = s.count;
        if (!s.parted && leader_ran_out && s.hash == s.final_hash) {
            found->kind = PARTING_NONE;
            return;
        }
        if (s.count / BLOCK != s.block)
            continue;
        found->side[leader] = leader_ran_out ? (sweep_event){0} : s.log->whole[s.count % BLOCK];
        found->side[follower] = s.parted ? s.latest : (sweep_event){0};
        bool met = s.parted && !leader_ran_out &&
                   found->side[0].instruction.address == found->side[1].instruction.address;
        found->kind = met ? PARTING_OUTCOME : PARTING_PATH;
        if (met)
            name_symbol(found, image);
        return;
    }
}
