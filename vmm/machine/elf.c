/* An ELF executable with no Multiboot header: it starts on the built-in machine, mapped as it was linked. */
#include "machine/image.h"
#include "machine/machine.h"

#include <inttypes.h>

#define LARGE_PAGE (2 * MIB)
#define TABLES_END 0xa0000 /* page tables take low memory up to the text screen */
#define FRAME_MASK UINT64_C(0x000ffffffffff000)
#define TABLE_BITS (X86_PTE_P | X86_PTE_W | X86_PTE_U | X86_PTE_A)
#define PAGE_BITS  (TABLE_BITS | X86_PTE_D)

static bool is_high_half(const rs_image *image, uint64_t address)
{
    return address >= (image->is_64 ? UINT64_C(1) << 63 : 0xc0000000);
}

static uint64_t displacement(const image_segment *segment)
{
    return segment->virtual - segment->physical;
}

/*
 * A linker script with no AT gives a high-half segment its virtual address as the physical one too. Such
 * segments go above the others, where large pages can map them, and neighbours stay neighbours.
 */
static void place_high_segments(rs_image *image)
{
    uint64_t free = RS_LOAD_ADDRESS;
    const image_segment *last = NULL;
    for (size_t i = 0; i < image->segment_count; i++) {
        const image_segment *s = &image->segments[i];
        if (!is_high_half(image, s->physical) && s->physical + s->size > free)
            free = s->physical + s->size;
    }
    for (size_t i = 0; i < image->segment_count; i++) {
        image_segment *s = &image->segments[i];
        if (!is_high_half(image, s->physical))
            continue;
        free = last ? free : align_up(free, X86_PAGE_SIZE);
        s->physical = free + (s->virtual - free) % LARGE_PAGE;
        free = s->physical + s->size;
        last = s;
    }
}

static bool check_mappable(const rs_image *image, const image_segment *s, rs_error *error)
{
    uint64_t last = s->virtual + (s->size - 1);
    const image_segment *next = s + 1 < image->segments + image->segment_count ? s + 1 : NULL;
    const char *fault = NULL;
    if (!x86_canonical(s->virtual) || !x86_canonical(last) || (!image->is_64 && last > UINT32_MAX))
        fault = "it is outside the address space";
    else if (displacement(s) % X86_PAGE_SIZE != 0)
        fault = "its physical address has another offset in the page";
    else if (next && displacement(next) != displacement(s) && (next->virtual ^ last) < X86_PAGE_SIZE)
        fault = "it shares a page with a segment that is loaded elsewhere";
    else if (displacement(s) != 0 && s->virtual < TABLES_END)
        fault = "the VMM's tables are mapped there";
    return !fault ||
           rs_fail(error,
                   "%s has a segment at %#" PRIx64 " that cannot be mapped: %s; check its linker script",
                   image->name, s->virtual, fault);
}

static bool parse(rs_image *image, rs_error *error)
{
    if (!image_read_elf(image, error) || !image_check_freestanding(image, error) ||
        !image_sort_segments(image, true, error))
        return false;
    place_high_segments(image);
    for (size_t i = 0; i < image->segment_count; i++)
        if (!check_mappable(image, &image->segments[i], error))
            return false;
    return image_sort_segments(image, false, error) && image_check_entry(image, error);
}

typedef struct {
    ram *ram;
    x86_paging paging;
    uint64_t free; /* the next page for a table */
} mapper;

static uint64_t read_entry(const mapper *m, uint64_t address)
{
    const uint8_t *at = ram_at(m->ram, address, m->paging.entry_size, false);
    return m->paging.entry_size == 8 ? *(const uint64_t *)at : *(const uint32_t *)at;
}

static void write_entry(const mapper *m, uint64_t address, uint64_t entry)
{
    image_put(m->ram, address, &entry, m->paging.entry_size);
}

/* Makes the entry at `address` lead to a table, which maps what the entry did. */
static bool need_table(mapper *m, uint64_t address)
{
    uint64_t entry = read_entry(m, address), size = m->paging.entry_size;
    if ((entry & X86_PTE_P) && !(entry & X86_PTE_PS))
        return true;
    if (m->free == TABLES_END)
        return false;
    for (uint64_t i = 0; (entry & X86_PTE_P) && i < X86_PAGE_SIZE / size; i++)
        write_entry(m, m->free + i * size, (entry & ~(uint64_t)X86_PTE_PS) + i * X86_PAGE_SIZE);
    write_entry(m, address, m->free | TABLE_BITS);
    m->free += X86_PAGE_SIZE;
    return true;
}

static bool map(mapper *m, uint64_t virtual, uint64_t physical, uint64_t size)
{
    const x86_paging *paging = &m->paging;
    uint64_t large = UINT64_C(1) << x86_level_shift(paging, 2), end = physical + size;
    virtual &= ~X86_PAGE_MASK;
    physical &= ~X86_PAGE_MASK;
    while (physical < end) {
        unsigned leaf = (virtual | physical) % large == 0 && end - physical >= large ? 2 : 1;
        uint64_t table = paging->root, address = 0;
        for (unsigned level = paging->levels; level >= leaf; level--) {
            uint64_t index = (virtual >> x86_level_shift(paging, level)) % (1U << paging->index_bits);
            address = table + index * paging->entry_size;
            if (level > leaf && !need_table(m, address))
                return false;
            table = read_entry(m, address) & FRAME_MASK;
        }
        write_entry(m, address, physical | PAGE_BITS | (leaf == 2 ? X86_PTE_PS : 0));
        virtual += leaf == 2 ? large : X86_PAGE_SIZE;
        physical += leaf == 2 ? large : X86_PAGE_SIZE;
    }
    return true;
}

/* Legacy mode has no built-in page tables. These map RAM and the devices to themselves. */
static mapper begin_legacy_paging(ram *ram, rs_cpu *cpu)
{
    cpu->cr0 |= X86_CR0_PG;
    cpu->cr3 = RS_PAGE_TABLES;
    cpu->cr4 |= X86_CR4_PSE;
    mapper m = {ram, x86_paging_of(cpu), RS_PAGE_TABLES + X86_PAGE_SIZE};
    map(&m, 0, 0, ram->size < RS_DEVICE_HOLE ? align_up(ram->size, 2 * LARGE_PAGE) : RS_DEVICE_HOLE);
    map(&m, RS_DEVICE_HOLE, RS_DEVICE_HOLE, 2 * LARGE_PAGE);
    return m;
}

/* The stack must be above the segments, and above any RAM that their mappings hide. */
static uint64_t end_of_used_addresses(const rs_machine *machine, const rs_image *image)
{
    uint64_t end = image_end(image);
    for (size_t i = 0; i < image->segment_count; i++) {
        const image_segment *s = &image->segments[i];
        if (s->virtual < machine->ram.size && s->virtual < RS_DEFAULT_MEMORY + end &&
            s->virtual + s->size > end)
            end = s->virtual + s->size;
    }
    return end < RS_LOAD_ADDRESS ? RS_LOAD_ADDRESS : end;
}

static bool load(rs_machine *machine, const rs_image *image, const rs_boot *given, rs_error *error)
{
    rs_cpu *cpu = &machine->persona.model.cpu;
    rs_boot boot = *given;
    if (!image->is_64 && boot.mode == RS_MODE_64)
        boot.mode = RS_MODE_LEGACY;
    if (boot.mode != RS_MODE_64 && image->entry > UINT32_MAX)
        return rs_fail(error, "%s starts at %#" PRIx64 ", which only 64-bit mode can reach; drop --mode",
                       image->name, image->entry);
    if (!image_start_builtin(machine, image, &boot, end_of_used_addresses(machine, image), error))
        return false;

    /* In legacy mode, code that can run where it is loaded is left to turn paging on for itself. */
    const image_segment *first = image_segment_at(image, image->entry, true);
    mapper m = {&machine->ram, x86_paging_of(cpu), RS_PAGE_TABLES};
    if (boot.mode != RS_MODE_LEGACY)
        m.free += machine->firmware.page_tables_size;
    else if (first && displacement(first) != 0)
        m = begin_legacy_paging(&machine->ram, cpu);
    if (boot.mode == RS_MODE_LEGACY && m.paging.levels > 0 && machine->persona.host.emulates_ring0)
        return rs_fail(error,
                       "%s must start with paging on, and this host's KVM cannot page outside long mode; try "
                       "--mode=compat, or a lab",
                       image->name);
    for (size_t i = 0; i < image->segment_count && m.paging.levels > 0; i++) {
        const image_segment *s = &image->segments[i];
        bool reachable = boot.mode != RS_MODE_LEGACY || s->virtual + (s->size - 1) <= UINT32_MAX;
        bool is_open = displacement(s) == 0 && (s->physical >= RS_LOAD_ADDRESS || boot.cpl < 3);
        if (is_open || !reachable)
            continue;
        machine->own_page_tables = true;
        if (!map(&m, s->virtual, s->physical, s->size))
            return rs_fail(
                error,
                "%s needs more page tables than low memory can hold; link it so that its virtual and "
                "physical addresses differ by a multiple of 4 MiB",
                image->name);
    }
    return image_copy_segments(machine, image, m.free, error);
}

const image_loader elf_loader = {.id = RS_LOADER_ELF, .wants_irqchip = true, .parse = parse, .load = load};
