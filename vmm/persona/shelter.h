/*
 * The shelter: an IDT, GDT, TSS and stack of the VMM's, put under the guest for one run of the vCPU. Every
 * exception and interrupt then exits, whatever the guest's own tables say, and writes nothing to the guest's
 * stacks. It is mapped through a copy of the guest's top page table, so guest memory never shows it.
 */
#ifndef PERSONA_SHELTER_H
#define PERSONA_SHELTER_H

#include "arch/model.h"
#include "kvm/ram.h"
#include "persona/shelter_code.h"

#define SHELTER_ROOTS      128
/* The first of three pages of the annex that the shelter leaves free. */
#define SHELTER_SPARE_PAGE 13

typedef struct {
    uint64_t source; /* the guest's table */
    unsigned levels, slot;
} shelter_root;

typedef struct {
    ram *ram;
    uint64_t base; /* linear */
    bool long_mode;
    uint8_t gates[X86_EXCEPTIONS * 16]; /* as they were built */
    bool built;                         /* the tables are those for `base` and `long_mode` */

    /* A copy is never rewritten, since KVM may have shadowed it. */
    shelter_root root[SHELTER_ROOTS];
    unsigned root_count, current;
    bool displaces; /* the guest's table was full, so one of its entries is hidden */
    unsigned turn;  /* which one */
} shelter;

/* Puts the shelter's tables into `real`, which starts as a copy of the guest's state. */
void shelter_enter(shelter *s, x86 *guest, rs_cpu *real);
/* Makes `real` run the shelter's own code, at CPL 0. */
void shelter_run_own_code(const shelter *s, unsigned offset, rs_cpu *real);

/* Hands accessed and dirty bits back. Returns whether the guest changed its table, which the copy then
 * missed. */
bool shelter_leave(shelter *s, x86 *guest);
/* False if the guest has found the annex and written over it. */
bool shelter_is_intact(const shelter *s);
/* Whether a page fault at this address was the shelter's doing. If so, it will be elsewhere next time. */
bool shelter_was_in_the_way(shelter *s, const x86 *guest, uint64_t address);

/* Whether `real` is in the shelter's code, and then at what offset. */
bool shelter_holds(const shelter *s, const rs_cpu *real, unsigned *offset);
/* An address that no CPL can fetch from. */
uint64_t shelter_unmapped_address(const shelter *s);

#endif
