/* Interrupt and call gates, the returns and nested faults, against values written from the SDM. */
#include "support/model.h"

#define INTEL   RS_VENDOR_INTEL
#define POINTER 0x190000

static uint64_t rights_of(unsigned vector, rs_mode mode)
{
    return RS_IDT_ADDRESS + vector * (mode == RS_MODE_LEGACY ? 8 : 16) + 5;
}

static void assert_stack(const x86 *m, size_t size, const uint64_t *words, size_t count)
{
    for (size_t i = 0; i < count; i++)
        assert_int_equal(model_get(m->cpu.gpr[RS_RSP] + i * size, size), words[i]);
}

#define assert_stack_is(m, size, ...)                                                                        \
    assert_stack(m, size, (uint64_t[]){__VA_ARGS__}, COUNT_OF(((uint64_t[]){__VA_ARGS__})))

TEST(int_checks_limit_and_type_then_dpl_then_presence)
{
    static const struct {
        uint8_t rights;
        const char *outcome;
    } gates[] = {{0xee, "vector 0x81"},
                 {0x8e, "#GP(0x40a)"},
                 {0x6e, "#NP(0x40a)"},
                 {0x0e, "#GP(0x40a)"},
                 {0x62, "#GP(0x40a)"}};
    for (rs_mode mode = RS_MODE_64; mode <= RS_MODE_LEGACY; mode++) {
        for (size_t i = 0; i < COUNT_OF(gates); i++) {
            x86 m = model_for(RS_VENDOR_AMD, mode, 3);
            model_put(rights_of(0x81, mode), gates[i].rights, 1);
            assert_gives(&m, "cd81", gates[i].outcome);
        }
        x86 m = model_for(INTEL, mode, 0);
        m.cpu.idtr.limit = rights_of(0x81, mode) - RS_IDT_ADDRESS;
        assert_gives(&m, "cd81", "#GP(0x40a)");
    }
}

TEST(int3_and_into_test_the_dpl_and_icebp_does_not)
{
    x86 m = model_for(INTEL, RS_MODE_COMPAT, 3);
    model_put(rights_of(X86_BP, RS_MODE_64), 0x8e, 1);
    assert_gives(&m, "cc", "#GP(0x1a)");
    assert_string_equal(model_outcome(INTEL, RS_MODE_64, 3, "f1").text, "vector 0x1");
    assert_string_equal(model_outcome(INTEL, RS_MODE_64, 3, "ce").text, "#UD");
    assert_string_equal(model_outcome(INTEL, RS_MODE_COMPAT, 3, "ce").text, "next");
    m = model_for(INTEL, RS_MODE_COMPAT, 3);
    m.cpu.rflags |= X86_FLAG_OF;
    assert_gives(&m, "ce", "vector 0x4");
    m = model_for(INTEL, RS_MODE_64, 3);
    model_put(rights_of(X86_DB, RS_MODE_64), 0x0e, 1);
    assert_gives(&m, "f1", "#NP(0xb)");
}

TEST(frames_have_the_shape_of_their_mode)
{
    x86 m = model_for(INTEL, RS_MODE_64, 3);
    m.cpu.rflags = 0x4302;
    assert_gives(&m, "cd80", "vector 0x80");
    assert_int_equal(m.cpu.gpr[RS_RSP], RS_KERNEL_STACK - 40);
    assert_stack_is(&m, 8, RS_LOAD_ADDRESS + 2, 0x33, 0x4302, MODEL_STACK, 0x2b);
    assert_int_equal(m.cpu.segment[RS_SS].selector, 0);
    assert_int_equal(m.cpu.rflags, 2);

    m = model_for(INTEL, RS_MODE_64, 0);
    m.cpu.gpr[RS_RSP] -= 4;
    m.cpu.rflags = 0x202;
    model_put(rights_of(0x80, RS_MODE_64), 0x8f, 1);
    model_run(&m, "cd80");
    assert_int_equal(m.cpu.gpr[RS_RSP], MODEL_STACK - 16 - 40);
    assert_int_equal(m.cpu.rflags, 0x202);

    m = model_for(INTEL, RS_MODE_LEGACY, 3);
    model_run(&m, "cd81");
    assert_stack_is(&m, 4, 0x40a, RS_LOAD_ADDRESS, 0x23, 0x10002, MODEL_STACK, 0x2b);
    assert_int_equal(m.cpu.segment[RS_SS].selector, RS_SEL_KERNEL_SS);

    m = model_for(INTEL, RS_MODE_LEGACY, 0);
    model_run(&m, "cd80");
    assert_int_equal(m.cpu.gpr[RS_RSP], MODEL_STACK - 12);
}

TEST(faults_during_delivery_nest_as_the_table_says)
{
    x86 m = model_for(RS_VENDOR_AMD, RS_MODE_64, 3);
    model_put(rights_of(X86_UD, RS_MODE_64), 0x0e, 1);
    assert_gives(&m, "0f34", "#UD #NP(0x33)");

    m = model_for(INTEL, RS_MODE_64, 3);
    model_put(rights_of(X86_GP, RS_MODE_64), 0x0e, 1);
    assert_gives(&m, "cd81", "#GP(0x40a) #NP(0x6b) #DF(0)");
    assert_int_equal(m.cpu.gpr[RS_RSP], RS_DOUBLE_FAULT_STACK - 48);

    m = model_for(INTEL, RS_MODE_64, 3);
    model_put(RS_TSS_ADDRESS + X86_TSS_SP0, 0x40000000, 8);
    assert_gives(&m, "cd81", "#GP(0x40a) #PF(0x2) #PF(0x2) #DF(0)");
    assert_int_equal(m.cpu.cr2, 0x3ffffff8);

    m = model_for(RS_VENDOR_AMD, RS_MODE_64, 0);
    m.cpu.idtr.limit = 0;
    assert_gives(&m, "0f34", "#UD #GP(0x33) #GP(0x6b) #DF(0) #GP(0x43) shutdown");
    assert_int_equal(m.cpu.rip, RS_LOAD_ADDRESS);
}

static x86 about_to_call(rs_vendor vendor, rs_mode mode, unsigned cpl, uint16_t selector)
{
    x86 m = model_for(vendor, mode, cpl);
    m.cpu.gpr[RS_RBX] = POINTER;
    model_put(POINTER, (uint64_t)selector << 32 | 0x123456, 8);
    return m;
}

TEST(a_call_gate_switches_stacks_and_a_far_return_switches_back)
{
    x86 m = about_to_call(INTEL, RS_MODE_64, 3, RS_SEL_GATE_OPEN);
    assert_gives(&m, "ff1b", "gate");
    assert_stack_is(&m, 8, RS_LOAD_ADDRESS + 2, 0x33, MODEL_STACK, 0x2b);
    assert_true(x86_load_segment(&m, RS_DS, RS_SEL_KERNEL_SS));
    assert_gives(&m, "48cb", "next");
    assert_int_equal(rs_cpl(&m.cpu), 3);
    assert_int_equal(m.cpu.gpr[RS_RSP], MODEL_STACK);
    assert_int_equal(m.cpu.segment[RS_DS].selector, 0);

    m = about_to_call(INTEL, RS_MODE_LEGACY, 3, RS_SEL_GATE_OPEN);
    model_put(RS_GDT_ADDRESS + (RS_SEL_GATE_OPEN & ~7) + 4, 2, 1);
    model_put(MODEL_STACK, 0x0000002200000011, 8);
    assert_gives(&m, "ff1b", "gate");
    assert_stack_is(&m, 4, RS_LOAD_ADDRESS + 2, 0x23, 0x11, 0x22, MODEL_STACK, 0x2b);
    assert_gives(&m, "ca0800", "0x100002");
    assert_int_equal(m.cpu.gpr[RS_RSP], MODEL_STACK + 8);
}

TEST(far_transfers_cannot_gain_privilege_otherwise)
{
    x86 m = about_to_call(INTEL, RS_MODE_64, 3, RS_SEL_GATE_CLOSED);
    assert_gives(&m, "ff1b", "#GP(0x60)");
    m = about_to_call(INTEL, RS_MODE_64, 3, RS_SEL_GATE_OPEN);
    assert_gives(&m, "ff2b", "#GP(0x10)");
    m = about_to_call(INTEL, RS_MODE_64, 3, RS_SEL_KERNEL_CS);
    assert_gives(&m, "ff1b", "#GP(0x10)");
    m = model_for(INTEL, RS_MODE_64, 3);
    model_put(MODEL_STACK + 8, RS_SEL_KERNEL_CS, 8);
    assert_gives(&m, "48cb", "#GP(0x10)");
}

TEST(rex_w_widens_a_far_pointer_on_intel_only)
{
    x86 m = about_to_call(RS_VENDOR_AMD, RS_MODE_64, 0, RS_SEL_KERNEL_CS);
    assert_gives(&m, "48ff2b", "0x123456");
    m = about_to_call(INTEL, RS_MODE_64, 0, RS_SEL_KERNEL_CS);
    model_put(POINTER + 8, RS_SEL_KERNEL_CS, 2);
    assert_gives(&m, "48ff2b", "0x1000123456");
}

TEST(iret_wants_ss_to_have_the_rpl_of_cs)
{
    for (uint16_t ss = 0x28; ss <= 0x2b; ss += 3) {
        x86 m = model_for(RS_VENDOR_AMD, RS_MODE_64, 0);
        const uint64_t frame[] = {0x123456, RS_SEL_USER_CS, 0x3202, 0x7000, ss};
        x86_poke(&m, MODEL_STACK, frame, sizeof frame);
        assert_gives(&m, "48cf", ss == 0x2b ? "0x123456" : "#GP(0x28)");
        assert_int_equal(m.cpu.rflags, ss == 0x2b ? 0x3202 : 2);
    }
}

TEST(tasks_and_virtual_8086_mode_are_refused)
{
    x86 m = model_for(INTEL, RS_MODE_LEGACY, 0);
    model_put(rights_of(0x80, RS_MODE_LEGACY), 0x85, 1);
    assert_gives(&m, "cd80", "refused");
    m = model_for(INTEL, RS_MODE_LEGACY, 0);
    model_put(MODEL_STACK + 8, X86_FLAG_VM | 2, 4);
    assert_gives(&m, "cf", "refused");
    assert_int_equal(m.cpu.rip, RS_LOAD_ADDRESS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(int_checks_limit_and_type_then_dpl_then_presence),
        cmocka_unit_test(int3_and_into_test_the_dpl_and_icebp_does_not),
        cmocka_unit_test(frames_have_the_shape_of_their_mode),
        cmocka_unit_test(faults_during_delivery_nest_as_the_table_says),
        cmocka_unit_test(a_call_gate_switches_stacks_and_a_far_return_switches_back),
        cmocka_unit_test(far_transfers_cannot_gain_privilege_otherwise),
        cmocka_unit_test(rex_w_widens_a_far_pointer_on_intel_only),
        cmocka_unit_test(iret_wants_ss_to_have_the_rpl_of_cs),
        cmocka_unit_test(tasks_and_virtual_8086_mode_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
