/* Keeps the index of sites in step with RAM, at a cost that follows the pages written. */
#include "persona/sites.h"

typedef struct {
    sites *index;
    uint64_t page, origin;
    bool is_code;
    unsigned found_anew;
} page_scan;

#define STALE (1U << 31)

/* A guest that writes much data makes these patterns by chance, and each costs a replay. */
#define MAX_ALARMS 16

static void note(void *context, unsigned kind, size_t start)
{
    page_scan *scan = context;
    sites *s = scan->index;
    site found = {scan->origin + start, scan->page, kind, scan->is_code};
    scan->found_anew |= kind & ~s->seen;
    s->seen |= kind;
    if (!(kind & s->listed & ~s->overflow))
        return;
    for (size_t i = 0; i < s->count; i++) {
        if (s->list[i].address == found.address && (s->list[i].kind & ~STALE) == kind) {
            s->list[i].kind = kind;
            s->list[i].in_code |= scan->is_code;
            return;
        }
    }
    scan->found_anew |= kind;
    if (s->count < SITES_MAX)
        s->list[s->count++] = found;
    else if (scan->is_code)
        s->overflow |= kind;
    else
        s->alarms = MAX_ALARMS - 1;
}

static bool was_seen_to_run(const sites *s, uint64_t page)
{
    for (unsigned i = 0; i < s->code_pages_seen && i < SITES_CODE_PAGES; i++)
        if (s->code_page[i] == page)
            return true;
    return false;
}

/* A page that the guest wrote and has not been seen to run is probably data. */
static unsigned kinds_for(const sites *s, bool is_code)
{
    unsigned left_out = is_code ? 0 : s->alarms < MAX_ALARMS ? X86_SITE_SYSRET32 : s->listed;
    return s->wanted & ~s->overflow & ~left_out;
}

/* The range starts two bytes early, for an opcode in the page before whose last bytes are in this one. */
static unsigned scan_page(sites *s, ram *ram, uint64_t page)
{
    size_t before = page > 0 && ram_at(ram, page - X86_SCAN_BEFORE, 1, false) ? X86_SCAN_BEFORE : 0;
    size_t after = ram_at(ram, page + X86_PAGE_SIZE, X86_SCAN_AFTER, false) ? X86_SCAN_AFTER : 0;
    size_t size = before + X86_PAGE_SIZE + after;
    page_scan scan = {.index = s,
                      .page = page,
                      .origin = page - before,
                      .is_code = !s->scanned || was_seen_to_run(s, page)};
    for (size_t i = 0; i < s->count; i++) {
        if (s->list[i].page == page) {
            s->list[i].kind |= STALE;
            scan.is_code |= s->list[i].in_code;
        }
    }
    x86_scan(ram_at(ram, scan.origin, size, false), size, before ? before - X86_SCAN_AFTER : 0,
             before + X86_PAGE_SIZE, kinds_for(s, scan.is_code), note, &scan);
    for (size_t i = s->count; i-- > 0;)
        if (s->list[i].kind & STALE)
            s->list[i] = s->list[--s->count];
    return scan.found_anew;
}

unsigned sites_refresh(sites *s, ram *ram)
{
    unsigned found_anew = 0;
    ram_collect(ram);
    for (uint64_t page = 0; ram_next_unread(ram, &page);)
        found_anew |= scan_page(s, ram, page);
    s->alarms += s->scanned && (found_anew & s->listed);
    s->scanned = true;
    for (size_t i = s->count; s->alarms == MAX_ALARMS && i-- > 0;)
        if (!s->list[i].in_code)
            s->list[i] = s->list[--s->count];
    return found_anew;
}

void sites_note_code(sites *s, ram *ram, uint64_t page)
{
    if (was_seen_to_run(s, page))
        return;
    s->code_page[s->code_pages_seen++ % SITES_CODE_PAGES] = page;
    scan_page(s, ram, page);
}

void sites_reset(sites *s)
{
    s->seen = s->overflow = s->alarms = s->code_pages_seen = 0;
    s->count = 0;
    s->scanned = false;
}
