/* SYSCALL, SYSRET, SYSENTER, SYSEXIT and their kin, against values written from the SDM and the APM. */
#include "support/model.h"

#include <string.h>

#define INTEL RS_VENDOR_INTEL
#define AMD   RS_VENDOR_AMD
#define UD    "#UD"
#define GP0   "#GP(0)"
#define BACK  "0x0" /* RCX and RDX are 0 */

static const rs_vendor vendors[] = {INTEL, AMD};

TEST(each_instruction_exists_where_its_vendor_says)
{
    static const struct {
        const char *hex;
        rs_vendor vendor;
        const char *outcome[3][2]; /* 64-bit, compatibility and legacy mode; CPL 0 and 3 */
    } rows[] = {
        {"0f34", INTEL, {{"sysenter", "sysenter"}, {"sysenter", "sysenter"}, {"sysenter", "sysenter"}}},
        {"0f34", AMD, {{UD, UD}, {UD, UD}, {"sysenter", "sysenter"}}},
        {"0f35", INTEL, {{BACK, GP0}, {BACK, GP0}, {BACK, GP0}}},
        {"0f35", AMD, {{UD, UD}, {UD, UD}, {BACK, GP0}}},
        {"0f05", INTEL, {{"lstar", "lstar"}, {UD, UD}, {UD, UD}}},
        {"0f05", AMD, {{"lstar", "lstar"}, {"cstar", "cstar"}, {"star", "star"}}},
        {"0f07", INTEL, {{BACK, GP0}, {UD, UD}, {UD, UD}}},
        {"0f07", AMD, {{BACK, GP0}, {BACK, GP0}, {BACK, GP0}}},
        {"0f01c1", INTEL, {{"next", "next"}, {"next", "next"}, {"next", "next"}}},
        {"0f01c1", AMD, {{UD, UD}, {UD, UD}, {UD, UD}}},
        {"0f01d9", INTEL, {{UD, UD}, {UD, UD}, {UD, UD}}},
        {"0f01d9", AMD, {{"next", "next"}, {"next", "next"}, {"next", "next"}}},
        {"0f01f8", INTEL, {{"next", GP0}, {UD, UD}, {UD, UD}}},
        {"0f01f8", AMD, {{"next", GP0}, {UD, UD}, {UD, UD}}},
        {"f00f05", AMD, {{UD, UD}, {UD, UD}, {UD, UD}}},
        {"f00f34", INTEL, {{UD, UD}, {UD, UD}, {UD, UD}}},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        for (unsigned place = 0; place < 6; place++) {
            rs_text got = model_outcome(rows[i].vendor, place / 2, 3 * (place % 2), rows[i].hex);
            if (strcmp(got.text, rows[i].outcome[place / 2][place % 2]) != 0)
                fail_msg("%s as %s, mode %s, CPL %u: %s", rows[i].hex, rs_vendor_name(rows[i].vendor),
                         rs_mode_name(place / 2), 3 * (place % 2), got.text);
        }
    }
}

TEST(the_checks_come_in_order)
{
    for (size_t v = 0; v < COUNT_OF(vendors); v++) {
        x86 m = model_for(vendors[v], RS_MODE_64, 3);
        m.cpu.efer &= ~X86_EFER_SCE;
        assert_gives(&m, "480f07", UD);
        m = model_for(vendors[v], RS_MODE_64, 3);
        m.cpu.msr.sysenter_cs = 3;
        assert_gives(&m, "0f34", vendors[v] == INTEL ? GP0 : UD);
        m = model_for(vendors[v], RS_MODE_LEGACY, 0);
        m.cpu.msr.sysenter_cs = 0x10000;
        assert_gives(&m, "0f35", GP0);
    }
}

TEST(syscall_saves_rip_and_flags_and_keeps_the_stack)
{
    for (size_t v = 0; v < COUNT_OF(vendors); v++) {
        x86 m = model_for(vendors[v], RS_MODE_64, 3);
        m.cpu.rflags = 0x50ec3;
        m.cpu.msr.fmask = 0x603;
        m.cpu.msr.star = UINT64_C(0x0023004b) << 32;
        assert_gives(&m, "660f05", "lstar");
        assert_int_equal(m.cpu.gpr[RS_RCX], RS_LOAD_ADDRESS + 3);
        assert_int_equal(m.cpu.gpr[RS_R11], 0x40ec3);
        assert_int_equal(m.cpu.rflags, 0x408c2);
        assert_int_equal(m.cpu.gpr[RS_RSP], MODEL_STACK);
        assert_int_equal(m.cpu.segment[RS_CS].selector, 0x48);
        assert_int_equal(m.cpu.segment[RS_SS].selector, 0x53);
        assert_int_equal(rs_cpl(&m.cpu), 0);
    }
}

TEST(legacy_syscall_and_sysret_only_change_if)
{
    x86 m = model_for(AMD, RS_MODE_LEGACY, 3);
    m.cpu.rflags = 0x6c3;
    m.cpu.gpr[RS_R11] = 0x77;
    assert_gives(&m, "0f05", "star");
    assert_int_equal(m.cpu.rflags, 0x4c3);
    assert_int_equal(m.cpu.gpr[RS_R11], 0x77);
    assert_gives(&m, "0f07", "next");
    assert_int_equal(m.cpu.rflags, 0x6c3);
    assert_int_equal(rs_cpl(&m.cpu), 3);
}

TEST(sysret_treats_ss_as_its_vendor_does)
{
    for (size_t v = 0; v < COUNT_OF(vendors); v++) {
        x86 m = model_for(vendors[v], RS_MODE_64, 0);
        m.cpu.msr.star = UINT64_C(0x00200010) << 32;
        m.cpu.segment[RS_SS] = (rs_segment){0};
        m.cpu.gpr[RS_RCX] = UINT64_C(0x7700100002);
        m.cpu.gpr[RS_R11] = ~(uint64_t)X86_FLAG_TF;
        assert_gives(&m, "0f07", "next");
        assert_int_equal(m.cpu.rflags, 0x3c7ed7);
        assert_int_equal(m.cpu.segment[RS_CS].selector, 0x23);
        assert_int_equal(m.cpu.segment[RS_SS].selector, vendors[v] == INTEL ? 0x2b : 0x28);
        assert_int_equal(rs_mode_of(&m.cpu), RS_MODE_COMPAT);
        assert_int_equal(rs_cpl(&m.cpu), 3);
        assert_gives(&m, "9c", vendors[v] == INTEL ? "0x100003" : "#SS(0)");
    }
}

TEST(sysret_to_a_non_canonical_address_faults_on_either_side)
{
    for (size_t v = 0; v < COUNT_OF(vendors); v++) {
        x86 m = model_for(vendors[v], RS_MODE_64, 0);
        bool intel = vendors[v] == INTEL;
        rs_frame frame;
        m.cpu.gpr[RS_RCX] = UINT64_C(1) << 47;
        assert_gives(&m, "480f07", GP0);
        assert_true(x86_read_frame(&m, X86_GP, &frame));
        assert_int_equal(frame.cs, intel ? RS_SEL_KERNEL_CS : RS_SEL_USER_CS);
        assert_int_equal(frame.rip, intel ? RS_LOAD_ADDRESS : UINT64_C(1) << 47);
        assert_int_equal(m.cpu.gpr[RS_RSP], (intel ? MODEL_STACK : RS_KERNEL_STACK) - 48);
    }
}

TEST(sysenter_saves_nothing_and_sysexit_counts_from_sysenter_cs)
{
    x86 m = model_for(INTEL, RS_MODE_COMPAT, 3);
    m.cpu.rflags = 0x6c3;
    m.cpu.msr.sysenter_cs = 0x13;
    assert_gives(&m, "0f34", "sysenter");
    assert_int_equal(m.cpu.rflags, 0x4c3);
    assert_int_equal(m.cpu.gpr[RS_RCX], 0);
    assert_int_equal(m.cpu.gpr[RS_RSP], RS_KERNEL_STACK);
    assert_int_equal(m.cpu.segment[RS_CS].selector, 0x10);
    assert_int_equal(rs_mode_of(&m.cpu), RS_MODE_64);
    m.cpu.gpr[RS_RDX] = 0x123456;
    m.cpu.gpr[RS_RCX] = 0x7000;
    assert_gives(&m, "480f35", "0x123456");
    assert_int_equal(m.cpu.gpr[RS_RSP], 0x7000);
    assert_int_equal(m.cpu.segment[RS_CS].selector, 0x33);
    assert_int_equal(m.cpu.segment[RS_SS].selector, 0x3b);
}

TEST(the_trap_after_syscall_and_sysret_follows_the_new_tf)
{
    x86 m = model_for(INTEL, RS_MODE_64, 3);
    m.cpu.rflags |= X86_FLAG_TF;
    assert_gives(&m, "0f05", "lstar");
    assert_gives(&m, "480f07", "#DB");
    assert_int_equal(model_get(m.cpu.gpr[RS_RSP], 8), RS_LOAD_ADDRESS + 2);
    assert_int_equal(m.cpu.debug.dr6, 0xffff4ff0);
}

TEST(a_load_of_ss_holds_its_watchpoint_over_one_instruction)
{
    x86 m = model_for(INTEL, RS_MODE_64, 0);
    m.cpu.gpr[RS_RBX] = m.cpu.debug.address[1] = MODEL_STACK;
    m.cpu.debug.dr7 |= 0x300004;
    model_put(MODEL_STACK, RS_SEL_KERNEL_SS, 2);
    assert_gives(&m, "8e13", "next");
    assert_gives(&m, "fa", "#DB");
    assert_int_equal(model_get(m.cpu.gpr[RS_RSP], 8), RS_LOAD_ADDRESS + 3);
    assert_int_equal(m.cpu.debug.dr6, 0xffff0ff2);
}

TEST(the_entry_msrs_take_what_their_vendor_allows)
{
    static const struct {
        rs_vendor vendor;
        uint32_t msr;
        uint64_t written, read;
        const char *outcome;
    } rows[] = {
        {INTEL, X86_MSR_SYSENTER_EIP, 0xffff800000001000, 0xffff800000001000, "next"},
        {AMD, X86_MSR_SYSENTER_EIP, 0xffff800000001000, 0x1000, "next"},
        {INTEL, X86_MSR_SYSENTER_ESP, 0x8000000000001000, RS_KERNEL_STACK, GP0},
        {AMD, X86_MSR_SYSENTER_ESP, 0x8000000000001000, 0x1000, "next"},
        {AMD, X86_MSR_LSTAR, 0x0000800000000000, RS_HANDLER_ADDRESS(RS_HANDLER_LSTAR), GP0},
        {INTEL, X86_MSR_EFER, 0x900, 0xd00, "next"},
        {INTEL, X86_MSR_EFER, 0x001, 0x501, GP0},
        {INTEL, X86_MSR_EFER, 0x1501, 0x501, GP0},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        x86 m = model_for(rows[i].vendor, RS_MODE_64, 0);
        m.cpu.gpr[RS_RCX] = rows[i].msr;
        m.cpu.gpr[RS_RAX] = (uint32_t)rows[i].written;
        m.cpu.gpr[RS_RDX] = rows[i].written >> 32;
        assert_gives(&m, "0f30", rows[i].outcome);
        model_run(&m, "0f32");
        assert_int_equal(m.cpu.gpr[RS_RDX] << 32 | m.cpu.gpr[RS_RAX], rows[i].read);
    }
}

TEST(iopl_governs_cli_sti_and_popf)
{
    for (unsigned cpl = 0; cpl < 4; cpl++) {
        for (unsigned iopl = 0; iopl < 4; iopl++) {
            x86 m = model_for(AMD, RS_MODE_64, cpl);
            m.cpu.rflags |= iopl << 12;
            assert_gives(&m, "fb", cpl <= iopl ? "next" : GP0);
            m = model_for(AMD, RS_MODE_64, cpl);
            m.cpu.rflags |= iopl << 12;
            model_put(MODEL_STACK, X86_FLAG_IF | X86_FLAG_CF | X86_FLAG_VM, 8);
            assert_gives(&m, "9d", "next");
            assert_int_equal(m.cpu.rflags, 3 | (cpl <= iopl ? X86_FLAG_IF : 0) | (cpl > 0 ? iopl << 12 : 0));
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_instruction_exists_where_its_vendor_says),
        cmocka_unit_test(the_checks_come_in_order),
        cmocka_unit_test(syscall_saves_rip_and_flags_and_keeps_the_stack),
        cmocka_unit_test(legacy_syscall_and_sysret_only_change_if),
        cmocka_unit_test(sysret_treats_ss_as_its_vendor_does),
        cmocka_unit_test(sysret_to_a_non_canonical_address_faults_on_either_side),
        cmocka_unit_test(sysenter_saves_nothing_and_sysexit_counts_from_sysenter_cs),
        cmocka_unit_test(the_trap_after_syscall_and_sysret_follows_the_new_tf),
        cmocka_unit_test(a_load_of_ss_holds_its_watchpoint_over_one_instruction),
        cmocka_unit_test(the_entry_msrs_take_what_their_vendor_allows),
        cmocka_unit_test(iopl_governs_cli_sti_and_popf),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
