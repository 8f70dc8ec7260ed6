/* Being right must not cost an exit for each turn of a loop. */
#include "report/words.h"
#include "support/test.h"

enum {
    NOTHING,
    CALLS,
    INTERRUPTS,
    SYSCALL_IRET,
    SYSCALL_SYSRET,
};

static uint64_t exits_for(rs_vendor vendor, unsigned body, unsigned cpl, uint64_t turns)
{
    rs_machine *machine = machine_for((rs_config){.vendor = vendor});
    rs_cpu cpu;
    load_guest(machine, "loops.bin", (rs_boot){0});
    rs_get_cpu(machine, &cpu);
    cpu.gpr[RS_R8] = turns;
    cpu.gpr[RS_R9] = body;
    cpu.gpr[RS_R10] = cpl;
    rs_set_cpu(machine, &cpu);
    guest_run run = run_guest(machine, (rs_run_options){0});
    rs_destroy(machine);
    assert_string_equal(run.console, "ok ");
    assert_int_equal(run.result.cpu.gpr[RS_R8], 0);
    print_message("%s, body %u, CPL %u, %llu turns: %s\n", rs_vendor_name(vendor), body, cpl,
                  (unsigned long long)turns, words_for_exits(run.result.exits).text);
    return total_exits(run.result.exits);
}

/* An interrupt of the host's can end a guided flight early, so the counts may differ by a few. */
static void assert_exits_per_turn(rs_vendor vendor, unsigned body, unsigned cpl, uint64_t turns,
                                  unsigned each)
{
    uint64_t few = exits_for(vendor, body, cpl, 1000) - 1000 * each;
    assert_in_range(exits_for(vendor, body, cpl, turns) - turns * each, 0, few + 4);
}

TEST(a_hundred_million_turns_take_no_more_exits_than_a_thousand)
{
    assert_exits_per_turn(RS_VENDOR_AMD, NOTHING, 0, 100000000, 0);
    assert_exits_per_turn(RS_VENDOR_AMD, NOTHING, 3, 100000000, 0);
}

TEST(what_the_processor_gets_right_causes_no_exit)
{
    for (rs_vendor vendor = RS_VENDOR_INTEL; vendor <= RS_VENDOR_AMD; vendor++)
        for (unsigned body = CALLS; body <= SYSCALL_IRET; body++)
            assert_exits_per_turn(vendor, body, 3, 100000, 0);
    assert_exits_per_turn(RS_VENDOR_AMD, CALLS, 0, 100000, 0);
    assert_exits_per_turn(RS_VENDOR_INTEL, SYSCALL_SYSRET, 3, 100000, 0);
}

TEST(as_amd_only_the_sysret_of_a_round_trip_exits)
{
    assert_exits_per_turn(RS_VENDOR_AMD, SYSCALL_SYSRET, 3, 3000, 1);
}

int main(void)
{
    const struct CMUnitTest anywhere[] = {
        cmocka_unit_test(a_hundred_million_turns_take_no_more_exits_than_a_thousand)};
    const struct CMUnitTest on_intel[] = {
        cmocka_unit_test(what_the_processor_gets_right_causes_no_exit),
        cmocka_unit_test(as_amd_only_the_sysret_of_a_round_trip_exits),
    };
    return (in_lab("vmx") ? cmocka_run_group_tests(on_intel, NULL, NULL) : 0) +
           cmocka_run_group_tests(anywhere, NULL, NULL);
}
