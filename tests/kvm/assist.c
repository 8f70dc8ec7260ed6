/*
 * Ordinary instructions give the manuals' results at every CPL and in 32-bit code. Where the host runs them
 * natively, this checks the expected values; where it emulates, it checks the VMM.
 */
#include "support/test.h"

#include <stdio.h>
#include <string.h>

#define SET_CR0_TS    "0f20c0 0c08 0f22c0 "
#define SET_CR0_EM    "0f20c0 0c04 0f22c0 "
#define CLEAR_OSFXSR  "0f20e0 0fbaf009 0f22e0 "
#define SET_FSGSBASE  "0f20e0 0fbae810 0f22e0 "
#define SET_CR4_TSD   "0f20e0 0c04 0f22e0 "
#define SET_XCR0(hex) "0f20e0 0fbae812 0f22e0 31c9 31d2 b8" hex "000000 0f01d1 "
#define ENABLE_AVX    SET_XCR0("07")
#define TO_CPL3       "6a2b 6800003000 6a02 6a33 488d0503000000 50 48cf "
#define BY_A_RETURN   "488d0502000000 50 c3 "
#define ONES_IN_YMM0  "c5fd76c0 "
#define AT_2M         "bb00002000 "
#define FLAGS_TO_EAX  " 9c 58"
#define ONES_IN_XMM0  "660f76c0 "
#define EAX_FROM_XMM0 " 660f7ec0"

typedef struct {
    uint32_t leaf, output, bit;
} feature;

#define POPCNT   1, 2, 23
#define AVX      1, 2, 28
#define FSGSBASE 7, 1, 0
#define BMI1     7, 1, 3
#define SMAP     7, 1, 20
#define LZCNT    0x80000001, 2, 5

static const struct example {
    const char *what, *code;
    uint32_t eax;
    const char *fault;
    feature needs;
    bool only_64, only_cpl0;
} examples[] = {
    {"popcnt", "bbf0f00000 f30fb8c3", .eax = 8, .needs = {POPCNT}},
    {"popcnt of memory sets ZF", AT_2M "f30fb803 0f94c0", .eax = 1, .needs = {POPCNT}},
    {"lzcnt is not bsr", "bb10000000 f30fbdc3", .eax = 27, .needs = {LZCNT}},
    {"tzcnt of 0 is the width", "31db f30fbcc3", .eax = 32, .needs = {BMI1}},
    {"andn", "bb0f000000 b9ff000000 c4e260f2c1", .eax = 0xf0, .needs = {BMI1}},
    {"paddd", ONES_IN_XMM0 "660ffec0" EAX_FROM_XMM0, .eax = 0xfffffffe},
    {"pshufd, with an index and an immediate", AT_2M "b902000000 c7430c2a000000 660f70448bf803" EAX_FROM_XMM0,
     .eax = 42},
    {"a store across pages", AT_2M ONES_IN_XMM0 "660fd683fc0f0000 8b8300100000", .eax = UINT32_MAX},
    {"a store leaves its neighbours", AT_2M ONES_IN_XMM0 "660f7e03 8b4302", .eax = 0xffff},
    {"cvtsi2sd, sqrtsd, cvttsd2si", "b890000000 f20f2ac0 f20f51c0 f20f2cc0", .eax = 12},
    {"x87 and fwait", AT_2M "dbe3 d9e8 d9e8 dec1 db1b 9b 8b03", .eax = 2},
    {"fcomi", "31c0 dbe3 d9e8 d9ee dbf1 0f92c0", .eax = 1},
    {"mmx", "0f76c0 0f7ec0 0f77", .eax = UINT32_MAX},
    {"ldmxcsr and stmxcsr", AT_2M "c703807f0000 0fae13 0fae5b04 8b4304", .eax = 0x7f80},
    {"fences", "0faee8 0faef0 0faef8 b801000000", .eax = 1},
    {"cmpxchg16b", AT_2M "89df 31c0 31d2 f0480fc70f 8b07", .eax = 0x200000, .only_64 = true},
    {"xgetbv", ENABLE_AVX "31c0 0f01d0", .eax = 7, .needs = {AVX}, .only_cpl0 = true},
    {"avx", ENABLE_AVX "c5fd76c0 c4e37d19c001" EAX_FROM_XMM0, .eax = UINT32_MAX, .needs = {AVX},
     .only_cpl0 = true},
    {"xsave and xrstor", ENABLE_AVX AT_2M "d9e8 0fae23 dbe3 0fae2b db1b 8b03", .eax = 1, .needs = {AVX},
     .only_cpl0 = true},
    {"xsave keeps to XCR0", SET_XCR0("03") AT_2M "c783400200002a000000 83c8ff 89c2 0fae23 038340020000",
     .eax = 41, .needs = {AVX}, .only_cpl0 = true},
    {"stac", "0f01cb" FLAGS_TO_EAX, .eax = 0x40002, .needs = {SMAP}, .only_cpl0 = true},
    {"clac", "0f01cb 0f01ca" FLAGS_TO_EAX, .eax = 2, .needs = {SMAP}, .only_cpl0 = true},
    {"wrgsbase and rdgsbase", SET_FSGSBASE AT_2M "f30faedb f30faec8", .eax = 0x200000, .needs = {FSGSBASE},
     .only_64 = true},

    {"a misaligned paddd", AT_2M "660ffe4301", .fault = "#GP(0)"},
    {"a store to no page", "bb00000080 660f7e03", .fault = "#PF(0x2)", .only_64 = true},
    {"sse without OSFXSR", CLEAR_OSFXSR ONES_IN_XMM0, .fault = "#UD", .only_cpl0 = true},
    {"sse under TS", SET_CR0_TS ONES_IN_XMM0, .fault = "#NM", .only_cpl0 = true},
    {"sse under EM", SET_CR0_EM ONES_IN_XMM0, .fault = "#UD", .only_cpl0 = true},
    {"x87 under EM", SET_CR0_EM "d9e8", .fault = "#NM", .only_cpl0 = true},
    {"xgetbv without OSXSAVE", "31c9 0f01d0", .fault = "#UD"},
    {"rdgsbase without FSGSBASE", "f30faec8", .fault = "#UD", .needs = {FSGSBASE}, .only_64 = true},
    {"avx without its bit in XCR0", SET_XCR0("03") ONES_IN_YMM0, .fault = "#UD", .needs = {AVX},
     .only_cpl0 = true},
    {"xrstor of more than XCR0", SET_XCR0("03") AT_2M "c6830002000004 0fae2b", .fault = "#GP(0)",
     .needs = {AVX}, .only_cpl0 = true},
    {"xsetbv of avx without sse", SET_XCR0("05"), .fault = "#GP(0)", .needs = {AVX}, .only_cpl0 = true},
    {"rdpru, which no personality offers", "0f01fd", .fault = "#UD"},
};

/* These start at CPL 0 in 64-bit mode. */
static const struct example user_examples[] = {
    {"xgetbv", SET_XCR0("03") TO_CPL3 "0f01d0", .eax = 3, .needs = {AVX}},
    {"avx", ENABLE_AVX TO_CPL3 ONES_IN_YMM0 EAX_FROM_XMM0, .eax = UINT32_MAX, .needs = {AVX}},
    {"avx without OSXSAVE", TO_CPL3 ONES_IN_YMM0, .fault = "#UD"},
    {"avx without its bit in XCR0", SET_XCR0("03") TO_CPL3 ONES_IN_YMM0, .fault = "#UD", .needs = {AVX}},
    {"avx-512 without its bits in XCR0", ENABLE_AVX TO_CPL3 "62f17d48efc0", .fault = "#UD", .needs = {AVX}},
    {"sse without OSFXSR", CLEAR_OSFXSR TO_CPL3 "90" ONES_IN_XMM0, .fault = "#UD"},
    {"sse under TS", SET_CR0_TS TO_CPL3 BY_A_RETURN ONES_IN_XMM0, .fault = "#NM"},
    {"x87 under EM", SET_CR0_EM TO_CPL3 BY_A_RETURN "d9e8", .fault = "#NM"},
    {"rdtsc under TSD", SET_CR4_TSD TO_CPL3 BY_A_RETURN "0f31", .fault = "#GP(0)"},
    {"rdgsbase without FSGSBASE", TO_CPL3 "f30faec8", .fault = "#UD"},
};

static bool is_offered(const rs_machine *machine, feature f)
{
    uint32_t registers[4];
    rs_cpuid(machine, f.leaf, 0, registers);
    return f.leaf == 0 || (registers[f.output] >> f.bit & 1);
}

#define ALL(list) (list), sizeof(list) / sizeof *(list)

static void run_examples(const struct example *list, size_t count, rs_boot boot)
{
    rs_machine *machine = machine_for((rs_config){0});
    unsigned wrong = 0;
    for (const struct example *e = list; e < list + count; e++) {
        load_code(machine, e->code, boot);
        if ((e->only_64 && boot.mode != RS_MODE_64) || (e->only_cpl0 && boot.cpl > 0))
            continue;
        if (!is_offered(machine, e->needs)) {
            print_message("not run, since this host lacks it: %s\n", e->what);
            continue;
        }
        rs_result result = run_guest(machine, (rs_run_options){0}).result;
        uint32_t eax = result.cpu.gpr[RS_RAX];
        if (strcmp(rs_outcome(&result).text, e->fault ? e->fault : "completed") != 0 ||
            (!e->fault && eax != e->eax)) {
            print_error("%s: %s, with EAX %#x\n", e->what, rs_outcome(&result).text, eax);
            wrong++;
        }
    }
    rs_destroy(machine);
    assert_int_equal(wrong, 0);
}

TEST(in_the_64_bit_kernel)
{
    run_examples(ALL(examples), (rs_boot){0});
}

TEST(in_the_32_bit_kernel)
{
    run_examples(ALL(examples), (rs_boot){.mode = RS_MODE_LEGACY});
}

TEST(in_64_bit_user_mode)
{
    run_examples(ALL(user_examples), (rs_boot){0});
}

TEST(in_32_bit_user_mode)
{
    run_examples(ALL(examples), (rs_boot){.mode = RS_MODE_COMPAT, .cpl = 3});
}

TEST(the_guests_tf_traps_after_the_instruction)
{
    rs_machine *machine = machine_for((rs_config){0});
    load_code(machine, "6802010000 9d " ONES_IN_XMM0 "90 90", (rs_boot){0});
    rs_result result = run_guest(machine, (rs_run_options){0}).result;
    assert_string_equal(rs_outcome(&result).text, "#DB");
    assert_int_equal(result.frame.rip, RS_LOAD_ADDRESS + 10);
    rs_destroy(machine);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(in_the_64_bit_kernel),
        cmocka_unit_test(in_the_32_bit_kernel),
        cmocka_unit_test(in_64_bit_user_mode),
        cmocka_unit_test(in_32_bit_user_mode),
        cmocka_unit_test(the_guests_tf_traps_after_the_instruction),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
