/* Linear addresses: the page walk, and reads and writes through it. */
#ifndef ARCH_PAGING_H
#define ARCH_PAGING_H

#include "arch/state.h"

/* Who accesses memory, and how. 0 is an explicit supervisor read. */
enum {
    X86_ACCESS_WRITE = X86_PF_WRITE,
    X86_ACCESS_USER = X86_PF_USER,
    X86_ACCESS_FETCH = X86_PF_FETCH,
    X86_ACCESS_SYSTEM = 0x100, /* the processor's own access to a table, which EFLAGS.AC does not open */
    X86_ACCESS_PEEK = 0x200,   /* the VMM's: no permission is checked and no accessed bit set */
};

static inline unsigned x86_access_at(unsigned cpl)
{
    return cpl == 3 ? X86_ACCESS_USER : 0;
}

/* The shape of the page tables in the current mode. `levels` is 0 when paging is off. */
typedef struct {
    unsigned levels, entry_size, index_bits, root_entries;
    uint64_t root;
} x86_paging;

x86_paging x86_paging_of(const rs_cpu *cpu);

/* The lowest bit of the linear address that indexes a table of `level`, where 1 is a page table. */
static inline unsigned x86_level_shift(const x86_paging *paging, unsigned level)
{
    return 12 + (level - 1) * paging->index_bits;
}

bool x86_translate(x86 *m, uint64_t linear, unsigned access, uint64_t *physical);

/* At most a page. Nothing is written unless all of it can be. Outside RAM, reads give ones and writes vanish.
 */
bool x86_read(x86 *m, uint64_t linear, void *bytes, size_t size, unsigned access);
bool x86_write(x86 *m, uint64_t linear, const void *bytes, size_t size, unsigned access);

/* For the VMM's eyes: any size, no permissions, no fault. They return how many bytes were mapped to RAM. */
size_t x86_peek(x86 *m, uint64_t linear, void *bytes, size_t size);
size_t x86_poke(x86 *m, uint64_t linear, const void *bytes, size_t size);

#endif
