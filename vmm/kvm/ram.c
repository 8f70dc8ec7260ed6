/* Guest memory, over KVM's memory slots and dirty log. */
#include "kvm/ram.h"

#include <string.h>
#include <sys/mman.h>

#define PAGE X86_PAGE_SIZE
#define MIB  (UINT64_C(1) << 20)

/* Beyond this many pages in a row, handing them back is quicker than clearing them, and frees the memory. */
#define RELEASE_PAGES 64

/* One slot each. They grow, because a slot costs time in proportion to its size. */
static const struct {
    uint64_t start, end;
} chunks[] = {
    {0, 64 * MIB},
    {64 * MIB, 256 * MIB},
    {256 * MIB, 1024 * MIB},
    {1024 * MIB, RS_DEVICE_HOLE},
    {4096 * MIB, RS_MAX_MEMORY},
};
#define CHUNKS (sizeof chunks / sizeof *chunks)

static uint64_t chunk_end(const ram *ram, unsigned chunk)
{
    return chunks[chunk].end < ram->size ? chunks[chunk].end : ram->size;
}

static size_t words_for(uint64_t size)
{
    return (size / PAGE + 63) / 64;
}

static bool set_slot(ram *ram, struct kvm_userspace_memory_region slot)
{
    return VM_IOCTL(ram->vm, ram->vm->fd, KVM_SET_USER_MEMORY_REGION, &slot);
}

static bool set_annex(ram *ram, uint64_t size)
{
    return set_slot(ram, (struct kvm_userspace_memory_region){.slot = CHUNKS,
                                                              .guest_phys_addr = RAM_ANNEX,
                                                              .memory_size = size,
                                                              .userspace_addr = (uintptr_t)ram->annex});
}

static bool set_chunk(ram *ram, unsigned chunk, bool present)
{
    uint64_t start = chunks[chunk].start;
    return set_slot(
        ram, (struct kvm_userspace_memory_region){.slot = chunk,
                                                  .flags = KVM_MEM_LOG_DIRTY_PAGES,
                                                  .guest_phys_addr = start,
                                                  .memory_size = present ? chunk_end(ram, chunk) - start : 0,
                                                  .userspace_addr = (uintptr_t)ram->bytes + start});
}

static bool attach(ram *ram, unsigned chunk)
{
    if ((ram->attached >> chunk & 1) || chunks[chunk].start >= ram->size)
        return false;
    ram->attached |= 1U << chunk;
    return set_chunk(ram, chunk, true);
}

bool ram_open(ram *ram, vm *vm, uint64_t size)
{
    size_t words = words_for(size);
    memset(ram, 0, offsetof(typeof(*ram), guard));
    ram->guard_count = 0;
    ram->vm = vm;
    ram->size = size;
    size_t mapped = 2 * size + RAM_ANNEX_SIZE + 4 * words * sizeof(uint64_t);
    uint8_t *area =
        mmap(NULL, mapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (area == MAP_FAILED)
        return vm_fail(vm, "reserving the guest's memory");
    /* The dirty log rules huge pages out for the guest, and clearing one costs more than a small run. */
    madvise(area, mapped, MADV_NOHUGEPAGE);
    ram->mapped = mapped;
    ram->bytes = area;
    ram->saved = area + size;
    ram->annex = area + 2 * size;
    ram->changed = (uint64_t *)(ram->annex + RAM_ANNEX_SIZE);
    ram->kept = ram->changed + words;
    ram->unread = ram->kept + words;
    ram->log = ram->unread + words;
    return attach(ram, 0) && set_annex(ram, RAM_ANNEX_SIZE);
}

void ram_close(ram *ram)
{
    if (ram->bytes)
        munmap(ram->bytes, ram->mapped);
}

bool ram_attach_all(ram *ram)
{
    bool any = false;
    for (unsigned chunk = 0; chunk < CHUNKS; chunk++)
        any |= attach(ram, chunk);
    return any;
}

static void protect(ram *ram, uint64_t page, int protection)
{
    if (mprotect(ram->bytes + page, PAGE, protection) != 0)
        vm_fail(ram->vm, "guarding a page");
}

void ram_set_guards(ram *ram, const ram_guard *guards, size_t count)
{
    size_t same = 0;
    while (same < count && same < ram->guard_count && guards[same].page == ram->guard[same].page &&
           guards[same].readable == ram->guard[same].readable)
        same++;
    if (same == count && same == ram->guard_count)
        return;
    for (size_t i = 0; i < ram->guard_count; i++)
        protect(ram, ram->guard[i].page, PROT_READ | PROT_WRITE);
    for (size_t i = 0; i < count; i++) {
        ram->guard[i] = guards[i];
        protect(ram, guards[i].page, guards[i].readable ? PROT_READ : PROT_NONE);
    }
    ram->guard_count = count;
}

static void mark(uint64_t *bitmap, uint64_t address)
{
    bitmap[address / PAGE / 64] |= UINT64_C(1) << (address / PAGE % 64);
}

uint8_t *ram_at(ram *ram, uint64_t address, uint64_t size, bool write)
{
    if (address > ram->size || size > ram->size - address)
        return NULL;
    uint64_t end = address + size;
    if (end > RS_DEVICE_HOLE && address < chunks[CHUNKS - 1].start)
        return NULL;
    for (unsigned chunk = 1; chunk < CHUNKS && chunks[chunk].start < end; chunk++)
        if (address < chunks[chunk].end)
            attach(ram, chunk);
    for (size_t i = 0; i < ram->guard_count; i++)
        if (ram->guard[i].page < end && ram->guard[i].page + PAGE > address &&
            (write || !ram->guard[i].readable))
            ram_set_guards(ram, NULL, 0);
    for (uint64_t page = address & ~(uint64_t)(PAGE - 1); write && page < end; page += PAGE) {
        mark(ram->changed, page);
        mark(ram->unread, page);
    }
    return ram->bytes + address;
}

void ram_collect(ram *ram)
{
    for (unsigned chunk = 0; chunk < CHUNKS; chunk++) {
        struct kvm_dirty_log request = {.slot = chunk, .dirty_bitmap = ram->log};
        if (!(ram->attached >> chunk & 1) || !VM_IOCTL(ram->vm, ram->vm->fd, KVM_GET_DIRTY_LOG, &request))
            continue;
        size_t first = words_for(chunks[chunk].start), count = words_for(chunk_end(ram, chunk)) - first;
        for (size_t i = 0; i < count; i++) {
            if (ram->log[i]) {
                ram->changed[first + i] |= ram->log[i];
                ram->unread[first + i] |= ram->log[i];
            }
        }
    }
}

/* Clears the next set bit from *address on, and gives its page. Nothing changes past what is attached. */
static bool take_page(const ram *ram, uint64_t *bitmap, uint64_t *address)
{
    size_t words = words_for(chunk_end(ram, 31 - __builtin_clz(ram->attached)));
    for (size_t word = *address / PAGE / 64; word < words; word++) {
        if (bitmap[word]) {
            *address = (word * 64 + __builtin_ctzll(bitmap[word])) * PAGE;
            bitmap[word] &= bitmap[word] - 1;
            return true;
        }
    }
    return false;
}

bool ram_next_unread(ram *ram, uint64_t *address)
{
    return take_page(ram, ram->unread, address);
}

void ram_checkpoint(ram *ram)
{
    ram_collect(ram);
    for (uint64_t page = 0; take_page(ram, ram->changed, &page);) {
        memcpy(ram->saved + page, ram_at(ram, page, PAGE, false), PAGE);
        mark(ram->kept, page);
    }
}

void ram_roll_back(ram *ram)
{
    ram_set_guards(ram, NULL, 0);
    ram_collect(ram);
    for (uint64_t page = 0; take_page(ram, ram->changed, &page);) {
        if (ram->kept[page / PAGE / 64] >> (page / PAGE % 64) & 1)
            memcpy(ram->bytes + page, ram->saved + page, PAGE);
        else
            memset(ram->bytes + page, 0, PAGE);
        mark(ram->unread, page);
    }
}

static void clear_range(ram *ram, uint64_t start, uint64_t end)
{
    if (end - start <= (uint64_t)RELEASE_PAGES * PAGE)
        memset(ram->bytes + start, 0, end - start);
    else if (madvise(ram->bytes + start, end - start, MADV_DONTNEED) != 0 ||
             madvise(ram->saved + start, end - start, MADV_DONTNEED) != 0)
        vm_fail(ram->vm, "clearing the guest's memory");
}

void ram_clear(ram *ram)
{
    ram_set_guards(ram, NULL, 0);
    ram_collect(ram);
    for (uint64_t page = 0; take_page(ram, ram->changed, &page);)
        mark(ram->kept, page);
    for (uint64_t page = 0; take_page(ram, ram->unread, &page);)
        continue;
    uint64_t start = 0, end = 0;
    for (uint64_t page = 0; take_page(ram, ram->kept, &page); end = page + PAGE) {
        if (page != end) {
            clear_range(ram, start, end);
            start = page;
        }
    }
    clear_range(ram, start, end);
}

/* Deleting a slot is the one request that drops shadow page tables. By default it drops them all. */
void ram_forget_translations(ram *ram)
{
    if (set_annex(ram, 0))
        set_annex(ram, RAM_ANNEX_SIZE);
}
