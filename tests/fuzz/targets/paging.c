/* The page walk in each paging mode, over tables that are the input repeated. */
#include "fuzz.h"

#include "arch/paging.h"

#include <string.h>

#define RAM_SIZE (UINT64_C(1) << 32)
#define PAGES    2 /* which repeat all through RAM */

static uint8_t memory[PAGES * X86_PAGE_SIZE], original[sizeof memory];

static uint8_t *map(void *context, uint64_t address, size_t size, bool write)
{
    require((address & X86_PAGE_MASK) + size <= X86_PAGE_SIZE && !(write && ((x86 *)context)->dry));
    return address < RAM_SIZE ? memory + address % sizeof memory : NULL;
}

/* Whether no bit has changed, but for accessed and dirty bits being set. */
static bool only_marked(void)
{
    uint64_t wrong = 0;
    for (size_t i = 0; i < sizeof memory; i += 8) {
        uint64_t now, before;
        memcpy(&now, memory + i, 8);
        memcpy(&before, original + i, 8);
        wrong |= (now ^ before) & ~(now & (X86_PTE_A | X86_PTE_D) * UINT64_C(0x100000001));
    }
    return !wrong;
}

static void check_walk(x86 *m, uint64_t linear, unsigned access)
{
    uint64_t physical = 0, other = 0;
    bool mapped = x86_translate(m, linear, X86_ACCESS_PEEK, &physical);
    require(memcmp(memory, original, sizeof memory) == 0);
    if (x86_translate(m, linear, access, &other)) {
        require(mapped && other == physical && (physical ^ linear) % X86_PAGE_SIZE == 0);
        require(x86_translate(m, linear, access & ~(X86_ACCESS_WRITE | X86_ACCESS_SYSTEM), &other));
        require(only_marked());
        return;
    }
    require(m->fault.reason && memcmp(memory, original, sizeof memory) == 0);
    if (m->fault.vector == X86_GP) {
        require(!x86_canonical(linear));
        return;
    }
    require(m->fault.vector == X86_PF &&
            m->fault.address == x86_truncate(linear, x86_long_mode(&m->cpu) ? 8 : 4));
    require(((m->fault.error ^ access) & (X86_PF_WRITE | X86_PF_USER)) == 0);
    require(mapped == ((m->fault.error & (X86_PF_PRESENT | X86_PF_RESERVED)) == X86_PF_PRESENT));
}

static void check_transfers(x86 *m, uint64_t linear, size_t size, unsigned access)
{
    uint8_t read[X86_PAGE_SIZE], peeked[X86_PAGE_SIZE];
    if (x86_read(m, linear, read, size, access & ~X86_ACCESS_WRITE))
        require(memcmp(read, peeked, x86_peek(m, linear, peeked, size)) == 0);
    memset(read, 0xa5, size);
    if (!x86_write(m, linear, read, size, access & ~X86_ACCESS_FETCH))
        require(only_marked());
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const unsigned kinds[] = {0, X86_ACCESS_WRITE, X86_ACCESS_FETCH,
                                     X86_ACCESS_WRITE | X86_ACCESS_SYSTEM};
    fuzz_input input = {data, size};
    x86 m = {.memory = {map, &m}};
    unsigned choices = take(&input, 1), access = kinds[choices & 3] | (choices & X86_ACCESS_USER);
    m.dry = choices & 0x08;
    m.cpu.cr0 = X86_CR0_PE | (choices & 0x10 ? 0 : X86_CR0_PG) | (choices & 0x20 ? X86_CR0_WP : 0);
    m.cpu.rflags = choices & 0x40 ? X86_FLAG_AC : 0;
    m.physical_bits = choices & 0x80 ? 52 : 36;
    m.cpu.cr3 = take(&input, 5);
    m.cpu.cr4 = take(&input, 3);
    m.cpu.efer = take(&input, 2);
    uint64_t linear = take(&input, 8);
    size_t length = 1 + take(&input, 2) % X86_PAGE_SIZE;

    size_t filled = input.size < sizeof memory ? (input.size | 7) + 1 : sizeof memory;
    take_bytes(&input, memory, filled);
    for (; filled < sizeof memory; filled *= 2)
        memcpy(memory + filled, memory, filled < sizeof memory - filled ? filled : sizeof memory - filled);
    memcpy(original, memory, sizeof memory);

    check_walk(&m, linear, access);
    check_transfers(&m, linear, length, access);
    return 0;
}
