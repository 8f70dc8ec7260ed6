/* After a setback, how long the guest is guided before it flies free again, and how a replay finds its cause.
 */
#include "kvm/alarm.h"
#include "persona/flight.h"

#define MIN_PATIENCE      16 /* guided flights */
#define MAX_QUICK_RETRIES 2

/* In nanoseconds. */
#define CALM_TIME     20000000 /* with no setback, after which patience starts over */
#define SHORT_STRETCH 500000   /* a longer one is cut down by flying free in slices before it is guided */
#define LONGEST_SLICE 50000000

static void note_setback(persona *p)
{
    watch_memory *w = &p->watch;
    if (w->calm_since && alarm_now() - w->calm_since > CALM_TIME && !p->post_mortem) {
        w->patience = 0;
        w->quick_retries = 0;
    }
    w->calm_since = 0;
}

void patience_back_off(persona *p)
{
    watch_memory *w = &p->watch;
    note_setback(p);
    w->patience = w->patience == 0 ? MIN_PATIENCE : 2 * w->patience;
    w->countdown = w->patience;
}

void patience_prepare_replay(persona *p, uint64_t stretch)
{
    watch_memory *w = &p->watch;
    bool can_fly_free = p->raw || host_is_hardware(p);
    note_setback(p);
    w->good_slices = 0;
    if (w->newest_is_needed && w->quick_retries++ < MAX_QUICK_RETRIES)
        return; /* a breakpoint on the culprit may be all that the next attempt needs */
    if (w->slice && w->slice < stretch)
        stretch = w->slice;
    w->slice = stretch >= SHORT_STRETCH && can_fly_free ? stretch / 2 : 0;
    if (w->slice && w->patience)
        w->countdown = w->patience;
    else
        patience_back_off(p);
}

/* A replay need not meet its cause again, so slices that go well grow, and in the end stop. */
void patience_note_checkpoint(persona *p)
{
    watch_memory *w = &p->watch;
    if (persona_slice(p) && ++w->good_slices % 4 == 0)
        w->slice = w->slice < LONGEST_SLICE ? 2 * w->slice : 0;
}

uint64_t persona_slice(const persona *p)
{
    return p->watch.countdown == 0 ? p->watch.slice : 0;
}
