/* Strides and scans: what the VMM concludes about code that has not run yet. */
#include "arch/scan.h"
#include "arch/stride.h"
#include "support/test.h"

#define BASE 0x100000

static bool is_plain(const void *context, const x86_insn *insn)
{
    (void)context;
    return insn->op == X86_OP_OTHER;
}

static x86_stride stride_of(const uint8_t *page, unsigned offset, bool ends_at_stores)
{
    x86_stride stride;
    x86_find_stride(page, offset, BASE + offset, 64, &(x86_stride_rules){is_plain, NULL, ends_at_stores},
                    &stride);
    return stride;
}

TEST(a_loop_is_one_stride_that_stops_at_the_entry_instruction)
{
    /* mov [rbx], al; dec ecx; jnz back; sysenter */
    uint8_t page[X86_PAGE_SIZE] = {0x88, 0x03, 0xff, 0xc9, 0x75, 0xfa, 0x0f, 0x34};
    x86_stride stride = stride_of(page, 0, false);
    assert_int_equal(stride.instructions, 3);
    assert_int_equal(stride.stop_count, 1);
    assert_int_equal(stride.stop[0], BASE + 6);
    assert_int_equal(stride_of(page, 0, true).stop[0], BASE + 2);
    assert_int_equal(stride_of(page, 6, false).instructions, 0);
    page[7] = 0x05;
    assert_true(x86_stride_intact(&stride, page));
    page[3] = 0xca;
    assert_false(x86_stride_intact(&stride, page));
}

static bool is_stop(const x86_stride *stride, uint64_t rip)
{
    for (unsigned i = 0; i < stride->stop_count; i++)
        if (stride->stop[i] == rip)
            return true;
    return false;
}

/* The code is only decoded, never run. */
TEST(every_path_through_a_stride_ends_at_a_stop)
{
    uint64_t seed = 1;
    for (unsigned round = 0; round < 300; round++) {
        uint8_t page[X86_PAGE_SIZE];
        for (size_t i = 0; i < sizeof page; i++)
            page[i] = next_random(&seed) % 3 ? 0x90 : next_random(&seed) % 2 ? 0x74 : next_random(&seed);
        unsigned start = next_random(&seed) % sizeof page;
        x86_stride stride = stride_of(page, start, round % 2);
        for (unsigned walk = 0; stride.instructions > 0 && walk < 20; walk++) {
            uint64_t rip = BASE + start;
            x86_insn insn = {0};
            for (unsigned steps = 0; steps < 200 && !is_stop(&stride, rip) && insn.flow != X86_FLOW_NONE;
                 steps++) {
                assert_in_range(rip, BASE, BASE + sizeof page - 1);
                assert_true(x86_decode(page + (rip - BASE), BASE + sizeof page - rip, 64, rip, &insn));
                assert_true(is_plain(NULL, &insn) && insn.flow != X86_FLOW_UNKNOWN);
                bool falls =
                    insn.flow == X86_FLOW_NEXT || (insn.flow == X86_FLOW_BRANCH && next_random(&seed) % 2);
                rip = falls ? insn.next : insn.target;
            }
        }
    }
}

static void collect(void *context, unsigned kind, size_t start)
{
    ((unsigned *)context)[start] |= kind;
}

TEST(a_scan_finds_where_each_rare_instruction_starts)
{
    static const uint8_t code[] = {
        0x48, 0x0f, 0x07,             /* sysretq */
        0x83, 0xc4, 0x66, 0x0f, 0x07, /* add esp, 0x66; sysret */
        0x2e, 0x0f, 0x01, 0x18,       /* cs lidt [rax] */
        0x0f, 0x01, 0x10,             /* lgdt */
        0x48, 0xff, 0x28,             /* rex.w jmp far */
        0xff, 0x28,                   /* jmp far */
        0x0f, 0x23, 0xf8,             /* mov dr7, rax */
        0x0f, 0x01, 0xd9,             /* vmmcall */
    };
    unsigned found[sizeof code] = {0};
    const unsigned wanted[sizeof code] = {
        [0] = X86_SITE_SYSRET64,  [6] = X86_SITE_SYSRET32, [8] = X86_SITE_LIDT,    [9] = X86_SITE_LIDT,
        [15] = X86_SITE_WIDE_FAR, [20] = X86_SITE_DR7,     [23] = X86_SITE_VMMCALL};
    x86_scan(code, sizeof code, 0, sizeof code, ~0U, collect, found);
    assert_memory_equal(found, wanted, sizeof found);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_loop_is_one_stride_that_stops_at_the_entry_instruction),
        cmocka_unit_test(every_path_through_a_stride_ends_at_a_stop),
        cmocka_unit_test(a_scan_finds_where_each_rare_instruction_starts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
