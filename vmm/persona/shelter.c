/* Builds the shelter in the annex, and maps it into whatever address space the guest has. */
#include "persona/shelter.h"

#include <string.h>

extern const uint8_t shelter_code[SHELTER_CODE_SIZE];

/* The pages of the annex. */
enum {
    CODE_PAGE,
    IDT_PAGE,
    GDT_PAGE,
    STACK_PAGE,
    TSS_PAGE, /* three, with the I/O bitmap */
    MAPPED_PAGES = TSS_PAGE + 3,
    PT_PAGE = MAPPED_PAGES,
    PD_PAGE,
    PDPT_PAGE,
    PT32_PAGE,
    FIRST_ROOT_PAGE = SHELTER_SPARE_PAGE + 3,
};

_Static_assert((FIRST_ROOT_PAGE + SHELTER_ROOTS) * X86_PAGE_SIZE == RAM_ANNEX_SIZE,
               "the roots fill the annex");

enum {
    /* Far from the selectors that guests use, so that a frame tells the guest's from these. */
    CODE_SELECTOR = 0xfe0,
    DATA_SELECTOR = 0xfe8,
    TSS_SELECTOR = 0xff0,
    /* Indices that no guest has a reason to probe. The first is in the lower half, where any host can run. */
    FAVOURED_SLOT = 0xe7,
    INNER_INDEX = 0x155,
    TABLE_BITS = X86_PTE_P | X86_PTE_W | X86_PTE_A,
    ACCESSED_OR_DIRTY = X86_PTE_A | X86_PTE_D,
};

static uint8_t *page(const shelter *s, size_t index)
{
    return s->ram->annex + index * X86_PAGE_SIZE;
}

static uint64_t physical(size_t index)
{
    return RAM_ANNEX + index * X86_PAGE_SIZE;
}

static uint64_t linear(const shelter *s, size_t index)
{
    return s->base + index * X86_PAGE_SIZE;
}

static uint64_t get_entry(const uint8_t *table, size_t index, unsigned size)
{
    uint64_t entry = 0;
    memcpy(&entry, table + index * size, size);
    return entry;
}

static void set_entry(uint8_t *table, size_t index, unsigned size, uint64_t entry)
{
    memcpy(table + index * size, &entry, size);
}

static void build_page_tables(shelter *s, const x86_paging *paging)
{
    uint8_t *leaves = page(s, paging->entry_size == 4 ? PT32_PAGE : PT_PAGE);
    for (size_t i = 0; i < MAPPED_PAGES; i++)
        set_entry(leaves, INNER_INDEX + i, paging->entry_size, physical(i) | TABLE_BITS | X86_PTE_D);
    set_entry(page(s, PD_PAGE), INNER_INDEX, 8, physical(PT_PAGE) | TABLE_BITS);
    set_entry(page(s, PDPT_PAGE), INNER_INDEX, 8, physical(PD_PAGE) | TABLE_BITS);
}

static void build_tables(shelter *s)
{
    rs_segment code = x86_flat_code(CODE_SELECTOR, 0, s->long_mode), data = x86_flat_data(DATA_SELECTOR, 0);
    memcpy(page(s, CODE_PAGE), shelter_code, SHELTER_CODE_SIZE);
    memset(page(s, GDT_PAGE), 0, X86_PAGE_SIZE);
    x86_encode_segment(page(s, GDT_PAGE) + CODE_SELECTOR, &code, s->long_mode);
    x86_encode_segment(page(s, GDT_PAGE) + DATA_SELECTOR, &data, s->long_mode);
    for (size_t vector = 0; vector < X86_VECTORS; vector++)
        x86_encode_gate(page(s, IDT_PAGE) + vector * (s->long_mode ? 16 : 8), CODE_SELECTOR,
                        s->base + vector * SHELTER_STUB_SIZE,
                        X86_SEG_P | X86_TYPE_INTERRUPT_GATE | (vector == X86_BP ? X86_SEG_DPL : 0), 1,
                        s->long_mode);

    memcpy(s->gates, page(s, IDT_PAGE), sizeof s->gates);

    uint8_t *tss = page(s, TSS_PAGE);
    uint64_t stack = linear(s, STACK_PAGE + 1);
    set_entry(tss + X86_TSS_SP0, 0, 8, s->long_mode ? stack : stack | (uint64_t)DATA_SELECTOR << 32);
    set_entry(tss + X86_TSS_IST1, 0, 8, stack);
    set_entry(tss + X86_TSS_IO_BASE, 0, 2, X86_TSS_SIZE);
}

/* Gives the shelter's TSS the guest's I/O permissions, and returns how many bytes of bitmap that takes. */
static size_t mirror_io_bitmap(shelter *s, x86 *guest)
{
    const rs_cpu *cpu = &guest->cpu;
    uint8_t *bitmap = page(s, TSS_PAGE) + X86_TSS_SIZE;
    size_t size = X86_IO_BITMAP_SIZE + 1;
    uint16_t start = 0;
    if (rs_cpl(cpu) == 0)
        return 0;
    if (rs_cpl(cpu) <= x86_iopl(cpu)) {
        memset(bitmap, 0, size); /* for the host that drops the IOPL at CPL 3 */
        return size;
    }
    if (cpu->tr.limit < X86_TSS_SIZE - 1 || x86_peek(guest, cpu->tr.base + X86_TSS_IO_BASE, &start, 2) != 2 ||
        start > cpu->tr.limit)
        return 0;
    return x86_peek(guest, cpu->tr.base + start, bitmap,
                    cpu->tr.limit - start < size ? cpu->tr.limit - start + 1 : size);
}

static unsigned slot_of(const x86_paging *paging, uint64_t address)
{
    return address >> x86_level_shift(paging, paging->levels) & (paging->root_entries - 1);
}

static unsigned choose_slot(shelter *s, const rs_cpu *cpu, const x86_paging *paging, const uint8_t *table)
{
    unsigned mask = paging->root_entries - 1;
    s->displaces = false;
    for (unsigned i = 0; i <= mask; i++)
        if (!(get_entry(table, (FAVOURED_SLOT - i) & mask, paging->entry_size) & X86_PTE_P))
            return (FAVOURED_SLOT - i) & mask;
    s->displaces = true;
    for (;; s->turn++) {
        unsigned slot = (FAVOURED_SLOT - s->turn) & mask;
        if (slot != slot_of(paging, x86_code_address(cpu, cpu->rip)) &&
            slot != slot_of(paging, cpu->gpr[RS_RSP] - 1))
            return slot;
    }
}

static uint64_t own_entry(const x86_paging *paging)
{
    if (paging->levels == 3)
        return physical(PD_PAGE) | X86_PTE_P; /* the other bits of a PAE PDPTE are reserved */
    return physical(paging->levels == 4 ? PDPT_PAGE : PT32_PAGE) | TABLE_BITS;
}

static bool same_but_for_slot(const uint8_t *copy, const uint8_t *table, const x86_paging *paging,
                              size_t slot)
{
    size_t size = paging->entry_size, after = (slot + 1) * size;
    return memcmp(copy, table, slot * size) == 0 &&
           memcmp(copy + after, table + after, paging->root_entries * size - after) == 0;
}

static const uint8_t *guest_root(shelter *s, const x86_paging *paging)
{
    static const uint8_t nothing[X86_PAGE_SIZE];
    const uint8_t *table =
        ram_at(s->ram, paging->root, (uint64_t)paging->root_entries * paging->entry_size, false);
    return table ? table : nothing;
}

static void select_root(shelter *s, const x86_paging *paging, const uint8_t *table, unsigned slot)
{
    for (unsigned tried = 0; tried < s->root_count; tried++) {
        unsigned i = (s->current + s->root_count - tried) % s->root_count;
        const shelter_root *root = &s->root[i];
        const uint8_t *copy = page(s, FIRST_ROOT_PAGE + i);
        if (root->source == paging->root && root->levels == paging->levels && root->slot == slot &&
            get_entry(copy, slot, paging->entry_size) == own_entry(paging) &&
            same_but_for_slot(copy, table, paging, slot)) {
            s->current = i;
            return;
        }
    }
    if (s->root_count == SHELTER_ROOTS) {
        ram_forget_translations(s->ram);
        s->root_count = 0;
    }
    s->current = s->root_count++;
    s->root[s->current] = (shelter_root){paging->root, paging->levels, slot};
    uint8_t *copy = page(s, FIRST_ROOT_PAGE + s->current);
    memcpy(copy, table, (size_t)paging->root_entries * paging->entry_size);
    set_entry(copy, slot, paging->entry_size, own_entry(paging));
}

static uint64_t base_in_slot(const x86_paging *paging, unsigned slot)
{
    uint64_t base = (uint64_t)slot << x86_level_shift(paging, paging->levels);
    for (unsigned level = 1; level < paging->levels; level++)
        base |= (uint64_t)INNER_INDEX << x86_level_shift(paging, level);
    return x86_canonical(base) ? base : base | UINT64_C(0xffff) << 48;
}

void shelter_enter(shelter *s, x86 *guest, rs_cpu *real)
{
    const rs_cpu *cpu = &guest->cpu;
    x86_paging paging = x86_paging_of(cpu);
    uint64_t base = RAM_ANNEX;
    if (paging.levels > 0) {
        const uint8_t *table = guest_root(s, &paging);
        unsigned slot = choose_slot(s, cpu, &paging, table);
        select_root(s, &paging, table, slot);
        base = base_in_slot(&paging, slot);
        real->cr3 =
            physical(FIRST_ROOT_PAGE + s->current) | (cpu->cr3 & (paging.levels == 3 ? 0x1f : X86_PAGE_MASK));
    }
    if (!s->built || s->base != base || s->long_mode != x86_long_mode(cpu)) {
        s->built = true;
        s->base = base;
        s->long_mode = x86_long_mode(cpu);
        build_tables(s);
        if (paging.levels > 0)
            build_page_tables(s, &paging);
    }
    real->idtr = (rs_table){linear(s, IDT_PAGE), X86_PAGE_MASK};
    real->gdtr = (rs_table){linear(s, GDT_PAGE), X86_PAGE_MASK};
    real->ldtr = (rs_segment){0};
    real->tr = (rs_segment){linear(s, TSS_PAGE), X86_TSS_SIZE - 1 + mirror_io_bitmap(s, guest), TSS_SELECTOR,
                            X86_SEG_P | X86_TYPE_TSS | X86_TYPE_BUSY};
}

void shelter_run_own_code(const shelter *s, unsigned offset, rs_cpu *real)
{
    real->segment[RS_CS] = x86_flat_code(CODE_SELECTOR, 0, s->long_mode);
    real->segment[RS_SS] = x86_flat_data(DATA_SELECTOR, 0);
    real->gpr[RS_RSP] = linear(s, STACK_PAGE + 1);
    real->rip = s->base + offset;
    real->rflags = X86_FLAG_FIXED | (real->rflags & X86_FLAG_IF);
}

bool shelter_leave(shelter *s, x86 *guest)
{
    x86_paging paging = x86_paging_of(&guest->cpu);
    if (paging.levels == 0)
        return false;
    const uint8_t *table = guest_root(s, &paging), *copy = page(s, FIRST_ROOT_PAGE + s->current);
    unsigned slot = s->root[s->current].slot, size = paging.entry_size;
    if (same_but_for_slot(copy, table, &paging, slot) &&
        (s->displaces || !(get_entry(table, slot, size) & X86_PTE_P)))
        return false;

    bool changed = !s->displaces && (get_entry(table, slot, size) & X86_PTE_P);
    for (size_t i = 0; i < paging.root_entries; i++) {
        uint64_t ours = get_entry(copy, i, size), theirs = get_entry(table, i, size);
        if (i == slot || ours == theirs)
            continue;
        uint8_t *entry = ram_at(s->ram, paging.root + i * size, size, true);
        if ((ours ^ theirs) & ~(uint64_t)ACCESSED_OR_DIRTY)
            changed = true;
        else if (entry)
            set_entry(entry, 0, size, ours | theirs);
    }
    return changed;
}

bool shelter_is_intact(const shelter *s)
{
    return memcmp(page(s, CODE_PAGE), shelter_code, SHELTER_CODE_SIZE) == 0 &&
           memcmp(page(s, IDT_PAGE), s->gates, sizeof s->gates) == 0;
}

bool shelter_was_in_the_way(shelter *s, const x86 *guest, uint64_t address)
{
    x86_paging paging = x86_paging_of(&guest->cpu);
    bool hidden = paging.levels > 0 && s->displaces && slot_of(&paging, address) == s->root[s->current].slot;
    s->turn += hidden;
    return hidden;
}

bool shelter_holds(const shelter *s, const rs_cpu *real, unsigned *offset)
{
    *offset = real->rip - s->base;
    return real->segment[RS_CS].selector == CODE_SELECTOR && real->rip - s->base < SHELTER_CODE_SIZE;
}

uint64_t shelter_unmapped_address(const shelter *s)
{
    return linear(s, MAPPED_PAGES);
}
