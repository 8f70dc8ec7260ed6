/* Keeps the index of sites in step with RAM, at a cost that follows the pages written. */
#include "persona/sites.h"

typedef struct {
    sites *index;
    uint64_t page, origin;
    unsigned found_anew;
} page_scan;

#define STALE (1U << 31)

static void note(void *context, unsigned kind, size_t start)
{
    page_scan *scan = context;
    sites *s = scan->index;
    site found = {scan->origin + start, scan->page, kind};
    scan->found_anew |= kind & ~s->seen;
    s->seen |= kind;
    if (!(kind & s->listed & ~s->overflow))
        return;
    for (size_t i = 0; i < s->count; i++) {
        if (s->list[i].address == found.address && (s->list[i].kind & ~STALE) == kind) {
            s->list[i].kind = kind;
            return;
        }
    }
    scan->found_anew |= kind;
    if (s->count < SITES_MAX)
        s->list[s->count++] = found;
    else
        s->overflow |= kind;
}

/* The range starts two bytes early, for an opcode in the page before whose last bytes are in this one. */
static unsigned scan_page(sites *s, ram *ram, uint64_t page)
{
    size_t before = page > 0 && ram_at(ram, page - X86_SCAN_BEFORE, 1, false) ? X86_SCAN_BEFORE : 0;
    size_t after = ram_at(ram, page + X86_PAGE_SIZE, X86_SCAN_AFTER, false) ? X86_SCAN_AFTER : 0;
    size_t size = before + X86_PAGE_SIZE + after;
    page_scan scan = {.index = s, .page = page, .origin = page - before};
    for (size_t i = 0; i < s->count; i++)
        if (s->list[i].page == page)
            s->list[i].kind |= STALE;
    x86_scan(ram_at(ram, scan.origin, size, false), size, before ? before - X86_SCAN_AFTER : 0,
             before + X86_PAGE_SIZE, s->wanted & ~s->overflow, note, &scan);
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
    s->scanned = true;
    return found_anew;
}

void sites_reset(sites *s)
{
    s->seen = s->overflow = 0;
    s->count = 0;
    s->scanned = false;
}
