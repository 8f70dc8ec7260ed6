/* An index of the places in RAM that could hold one of the rare instructions of arch/scan.h. */
#ifndef PERSONA_SITES_H
#define PERSONA_SITES_H

#include "arch/scan.h"
#include "kvm/ram.h"

#define SITES_MAX 1024

typedef struct {
    uint64_t address; /* physical, of the first byte */
    uint64_t page;    /* that holds the opcode */
    unsigned kind;
} site;

typedef struct {
    unsigned wanted;   /* the kinds to look for */
    unsigned listed;   /* those of them whose places matter too */
    unsigned seen;     /* those ever found since the reset */
    unsigned overflow; /* those for which the list ran out of room */
    bool scanned;
    size_t count;
    site list[SITES_MAX];
} sites;

void sites_reset(sites *s);
/* Scans what has changed in RAM, and returns the kinds that were found somewhere new. */
unsigned sites_refresh(sites *s, ram *ram);

#endif
