/* An index of the places in RAM that could hold one of the rare instructions of arch/scan.h. */
#ifndef PERSONA_SITES_H
#define PERSONA_SITES_H

#include "arch/scan.h"
#include "kvm/ram.h"

#define SITES_MAX        1024
#define SITES_CODE_PAGES 16

typedef struct {
    uint64_t address; /* physical, of the first byte */
    uint64_t page;    /* that holds the opcode */
    unsigned kind;
    bool in_code; /* the page came with the image, or has been seen to run */
} site;

typedef struct {
    unsigned wanted;   /* the kinds to look for */
    unsigned listed;   /* those of them whose places matter too */
    unsigned seen;     /* those ever found since the reset */
    unsigned overflow; /* those for which the list ran out of room */
    bool scanned;
    unsigned alarms;                      /* refreshes that found a listed kind somewhere new */
    uint64_t code_page[SITES_CODE_PAGES]; /* the last that were seen to run */
    unsigned code_pages_seen;
    size_t count;
    site list[SITES_MAX];
} sites;

void sites_reset(sites *s);
/* Scans what has changed in RAM, and returns the kinds that were found somewhere new. */
unsigned sites_refresh(sites *s, ram *ram);
/* Tells the index that the guest runs code in this page, so that it is scanned in full from now on. */
void sites_note_code(sites *s, ram *ram, uint64_t page);

#endif
