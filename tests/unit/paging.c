/* The page walk, against values written from chapter 4 of the SDM. */
#include "support/model.h"

#define TABLE (RS_PAGE_TABLES + 2 * X86_PAGE_SIZE) /* the built-in page table of the first 2 MiB */
#define PAGE  0x150000
#define ENTRY (TABLE + PAGE / X86_PAGE_SIZE * 8)
#define GOES  (-1)

enum {
    P = X86_PTE_P,
    W = X86_PTE_W,
    U = X86_PTE_U,
    WRITE = X86_ACCESS_WRITE,
    USER = X86_ACCESS_USER,
    FETCH = X86_ACCESS_FETCH,
};

TEST(rights_and_error_codes)
{
    static const struct {
        uint64_t bits, cr4, flags;
        unsigned access;
        int error;
    } rows[] = {
        {0, 0, 0, USER | WRITE, 0x06},
        {P, 0, 0, 0, GOES},
        {P, 0, 0, WRITE, 0x03},
        {P | W, 0, 0, USER, 0x05},
        {P | U, 0, 0, USER | WRITE, 0x07},
        {P | U | X86_PTE_NX, 0, 0, USER | FETCH, 0x15},
        {P | U, X86_CR4_SMEP, 0, FETCH, 0x11},
        {P | U, X86_CR4_SMAP, 0, 0, 0x01},
        {P | U, X86_CR4_SMAP, X86_FLAG_AC, 0, GOES},
        {P | U, X86_CR4_SMAP, X86_FLAG_AC, X86_ACCESS_SYSTEM, 0x01},
        {P | UINT64_C(1) << 45, 0, 0, 0, 0x09},
        {P, 0, 0, USER | WRITE | X86_ACCESS_PEEK, GOES},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        x86 m = model_for(RS_VENDOR_INTEL, RS_MODE_64, 0);
        uint64_t physical = 0;
        m.cpu.efer |= X86_EFER_NXE;
        m.cpu.cr4 |= rows[i].cr4;
        m.cpu.rflags |= rows[i].flags;
        model_put(ENTRY, 0x7000 | rows[i].bits, 8);
        bool went = x86_translate(&m, PAGE + 0x123, rows[i].access, &physical);
        assert_int_equal(went ? GOES : (int)m.fault.error, rows[i].error);
        assert_int_equal(went ? physical : m.fault.address, went ? 0x7123 : PAGE + 0x123);
    }
}

TEST(a_write_sets_accessed_and_dirty_and_is_whole_or_nothing)
{
    x86 m = model_for(RS_VENDOR_AMD, RS_MODE_64, 0);
    uint64_t value = UINT64_MAX;
    model_put(ENTRY, PAGE | P | W, 8);
    model_put(ENTRY + 8, 0, 8);
    assert_false(x86_write(&m, PAGE + X86_PAGE_SIZE - 4, &value, 8, 0));
    assert_int_equal(m.fault.address, PAGE + X86_PAGE_SIZE);
    assert_int_equal(model_get(PAGE + X86_PAGE_SIZE - 4, 4), 0);
    assert_true(x86_write(&m, PAGE, &value, 8, 0));
    assert_int_equal(model_get(ENTRY, 8), PAGE | P | W | X86_PTE_A | X86_PTE_D);
}

TEST(legacy_mode_has_two_kinds_of_paging)
{
    x86 m = model_for(RS_VENDOR_INTEL, RS_MODE_LEGACY, 0);
    uint64_t physical = 0;
    m.cpu.cr0 |= X86_CR0_PG;
    m.cpu.cr3 = PAGE;
    m.cpu.cr4 = X86_CR4_PSE;
    model_put(PAGE + 0x300 * 4, 0x00402000 | X86_PTE_PS | P, 4);
    assert_true(x86_translate(&m, 0xc0123456, 0, &physical));
    assert_int_equal(physical, 0x100523456);

    m.cpu.cr3 = PAGE + 0x20;
    m.cpu.cr4 = X86_CR4_PAE;
    model_put(PAGE + 0x20 + 3 * 8, (PAGE + X86_PAGE_SIZE) | P, 8);
    model_put(PAGE + X86_PAGE_SIZE + 8, 0x600000 | X86_PTE_PS | P, 8);
    assert_true(x86_translate(&m, 0xc0212345, 0, &physical));
    assert_int_equal(physical, 0x612345);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rights_and_error_codes),
        cmocka_unit_test(a_write_sets_accessed_and_dirty_and_is_whole_or_nothing),
        cmocka_unit_test(legacy_mode_has_two_kinds_of_paging),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
