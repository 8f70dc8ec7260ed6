/* 32-bit, PAE and 4-level paging (SDM volume 3, chapter 4). The personalities offer no protection keys. */
#include "arch/paging.h"

#include <string.h>

#define ADDRESS_BITS UINT64_C(0x000ffffffffff000)

x86_paging x86_paging_of(const rs_cpu *cpu)
{
    if (!(cpu->cr0 & X86_CR0_PG))
        return (x86_paging){0};
    if (x86_long_mode(cpu))
        return (x86_paging){4, 8, 9, 512, cpu->cr3 & ADDRESS_BITS};
    if (cpu->cr4 & X86_CR4_PAE)
        return (x86_paging){3, 8, 9, 4, cpu->cr3 & 0xffffffe0};
    return (x86_paging){2, 4, 10, 1024, cpu->cr3 & 0xfffff000};
}

static bool page_fault(x86 *m, uint64_t linear, unsigned access, unsigned cause, const char *reason)
{
    const rs_cpu *cpu = &m->cpu;
    bool reports_fetch =
        (cpu->cr4 & X86_CR4_SMEP) || ((cpu->efer & X86_EFER_NXE) && (cpu->cr4 & X86_CR4_PAE));
    unsigned reported = X86_PF_WRITE | X86_PF_USER | (reports_fetch ? X86_PF_FETCH : 0);
    x86_fault(m, X86_PF, cause | (access & reported), reason);
    m->fault.address = linear;
    return false;
}

static uint64_t reserved_bits(const x86 *m, const x86_paging *paging, unsigned level, bool large)
{
    if (paging->entry_size == 4)
        return large ? UINT64_C(1) << 21 : 0;
    uint64_t bits = ADDRESS_BITS & ~((UINT64_C(1) << m->physical_bits) - 1);
    if (paging->levels == 3)
        bits |= UINT64_C(0x7ff) << 52;
    if (!(m->cpu.efer & X86_EFER_NXE))
        bits |= X86_PTE_NX;
    if (level == 4)
        bits |= X86_PTE_PS;
    else if (large)
        bits |= (UINT64_C(1) << x86_level_shift(paging, level)) - 0x2000;
    return bits;
}

/* `rights` holds W and U if every level grants them, and NX if any level sets it. */
static const char *denial(const rs_cpu *cpu, unsigned access, uint64_t rights)
{
    bool user = access & X86_ACCESS_USER;
    if (user && !(rights & X86_PTE_U))
        return "CPL 3 may not touch a supervisor page.";
    if (access & X86_ACCESS_FETCH) {
        if (rights & X86_PTE_NX)
            return "The page is marked no-execute.";
        bool smep = !user && (rights & X86_PTE_U) && (cpu->cr4 & X86_CR4_SMEP);
        return smep ? "SMEP forbids the kernel to execute a user page." : NULL;
    }
    if ((access & X86_ACCESS_WRITE) && !(rights & X86_PTE_W) && (user || (cpu->cr0 & X86_CR0_WP)))
        return "The page is read-only.";
    bool opened = (cpu->rflags & X86_FLAG_AC) && !(access & X86_ACCESS_SYSTEM);
    bool smap = !user && (rights & X86_PTE_U) && (cpu->cr4 & X86_CR4_SMAP) && !opened;
    return smap ? "SMAP forbids the kernel to touch a user page." : NULL;
}

static void set_entry_bits(x86 *m, uint64_t address, uint8_t bits)
{
    const uint8_t *seen = m->memory.map(m->memory.context, address, 1, false);
    if (!m->dry && (*seen & bits) != bits)
        *m->memory.map(m->memory.context, address, 1, true) |= bits;
}

bool x86_translate(x86 *m, uint64_t linear, unsigned access, uint64_t *physical)
{
    if (!x86_long_mode(&m->cpu))
        linear = (uint32_t)linear;
    else if (!x86_canonical(linear))
        return x86_fault(m, X86_GP, 0, "The address is not canonical.");

    x86_paging paging = x86_paging_of(&m->cpu);
    uint64_t table = paging.root, rights = X86_PTE_W | X86_PTE_U, walked[4];
    unsigned depth = 0;
    *physical = linear;
    for (unsigned level = paging.levels; level > 0; level--) {
        unsigned shift = x86_level_shift(&paging, level);
        uint64_t address = table + (linear >> shift & ((1U << paging.index_bits) - 1)) * paging.entry_size;
        const uint8_t *bytes = m->memory.map(m->memory.context, address, paging.entry_size, false);
        uint64_t entry = 0;
        if (bytes)
            memcpy(&entry, bytes, paging.entry_size);
        if (!(entry & X86_PTE_P))
            return page_fault(m, linear, access, 0, "The page is not mapped.");
        table = entry & ADDRESS_BITS;
        if (paging.levels == 3 && level == 3)
            continue; /* a PAE PDPTE has neither rights nor an accessed bit */

        bool large =
            level > 1 && (entry & X86_PTE_PS) && (paging.entry_size == 8 || (m->cpu.cr4 & X86_CR4_PSE));
        if (entry & reserved_bits(m, &paging, level, large))
            return page_fault(m, linear, access, X86_PF_PRESENT | X86_PF_RESERVED,
                              "A paging entry has a reserved bit set.");
        rights = (rights & (entry | X86_PTE_NX)) | (entry & X86_PTE_NX);
        walked[depth++] = address;
        if (large || level == 1) {
            uint64_t within = (UINT64_C(1) << shift) - 1;
            uint64_t pse36 = large && paging.entry_size == 4 ? (entry >> 13 & 0xff) << 32 : 0;
            *physical = (table & ~within) | pse36 | (linear & within);
            break;
        }
    }
    if (depth == 0 || (access & X86_ACCESS_PEEK))
        return true;

    const char *denied = denial(&m->cpu, access, rights);
    if (denied)
        return page_fault(m, linear, access, X86_PF_PRESENT, denied);
    for (unsigned i = 0; i < depth; i++) {
        bool dirties = i == depth - 1 && (access & X86_ACCESS_WRITE);
        set_entry_bits(m, walked[i], X86_PTE_A | (dirties ? X86_PTE_D : 0));
    }
    return true;
}

static size_t within_page(uint64_t linear, size_t size)
{
    size_t room = X86_PAGE_SIZE - (linear & X86_PAGE_MASK);
    return size < room ? size : room;
}

/* Exactly one of `into` and `from` is given. Returns whether there was RAM. */
static bool copy_physical(x86 *m, uint64_t physical, uint8_t *into, const uint8_t *from, size_t size)
{
    uint8_t *ram = m->memory.map(m->memory.context, physical, size, from && !m->dry);
    if (into && ram)
        memcpy(into, ram, size);
    else if (into)
        memset(into, 0xff, size);
    else if (from && ram && !m->dry)
        memcpy(ram, from, size);
    return ram != NULL;
}

static bool transfer(x86 *m, uint64_t linear, uint8_t *into, const uint8_t *from, size_t size,
                     unsigned access)
{
    size_t head = within_page(linear, size);
    uint64_t first = 0, second = 0;
    if (!x86_translate(m, linear, access, &first) ||
        (head < size && !x86_translate(m, linear + head, access, &second)))
        return false;
    copy_physical(m, first, into, from, head);
    if (head < size)
        copy_physical(m, second, into ? into + head : NULL, from ? from + head : NULL, size - head);
    return true;
}

bool x86_read(x86 *m, uint64_t linear, void *bytes, size_t size, unsigned access)
{
    return transfer(m, linear, bytes, NULL, size, access);
}

bool x86_write(x86 *m, uint64_t linear, const void *bytes, size_t size, unsigned access)
{
    return transfer(m, linear, NULL, bytes, size, access | X86_ACCESS_WRITE);
}

static size_t inspect(x86 *m, uint64_t linear, uint8_t *into, const uint8_t *from, size_t size)
{
    size_t done = 0;
    while (done < size) {
        size_t part = within_page(linear + done, size - done);
        uint64_t physical = 0;
        if (!x86_translate(m, linear + done, X86_ACCESS_PEEK, &physical) ||
            !copy_physical(m, physical, into ? into + done : NULL, from ? from + done : NULL, part))
            break;
        done += part;
    }
    return done;
}

size_t x86_peek(x86 *m, uint64_t linear, void *bytes, size_t size)
{
    return inspect(m, linear, bytes, NULL, size);
}

size_t x86_poke(x86 *m, uint64_t linear, const void *bytes, size_t size)
{
    return inspect(m, linear, NULL, bytes, size);
}
