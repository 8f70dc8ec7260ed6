/* A run may be interrupted at any moment, even between a trap and its delivery, and goes on as if it had not
 * been. */
#include "support/test.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct {
    rs_machine *machine;
    atomic_bool done;
} pest;

static void *interrupt_often(void *argument)
{
    pest *p = argument;
    for (useconds_t pause = getenv("RINGSIDE_LAB") ? 5000 : 100; !p->done; usleep(pause))
        rs_interrupt(p->machine);
    return NULL;
}

/* Runs the guest to its end, and destroys the machine. */
static rs_result run_pestered(rs_machine *machine)
{
    pest p = {.machine = machine};
    pthread_t thread;
    rs_result result;
    assert_int_equal(pthread_create(&thread, NULL, interrupt_often, &p), 0);
    do
        result = run_guest(machine, (rs_run_options){0}).result;
    while (result.end == RS_END_INTERRUPTED);
    p.done = true;
    pthread_join(thread, NULL);
    rs_destroy(machine);
    return result;
}

TEST(each_turn_of_a_loop_runs_exactly_once)
{
    enum {
        BODIES = 6,
    };
    uint64_t turns = getenv("RINGSIDE_LAB") ? 300 : 3000;
    for (unsigned body = 2; body < BODIES; body++) {
        rs_machine *machine = machine_for((rs_config){.vendor = body % 2 ? RS_VENDOR_INTEL : RS_VENDOR_AMD});
        rs_cpu cpu;
        load_guest(machine, "loops.bin", (rs_boot){0});
        rs_get_cpu(machine, &cpu);
        cpu.gpr[RS_R8] = turns;
        cpu.gpr[RS_R9] = body;
        cpu.gpr[RS_R10] = 3;
        rs_set_cpu(machine, &cpu);
        rs_result result = run_pestered(machine);
        assert_int_equal(result.end, RS_END_EXIT_PORT);
        assert_int_equal(result.cpu.gpr[RS_R8], 0);
        assert_int_equal(result.cpu.gpr[RS_R12], turns);
    }
}

/* It counts in XMM0, which a host that emulates the kernel leaves to the VMM. */
TEST(an_instruction_that_the_vmm_finishes_runs_exactly_once)
{
    rs_machine *machine = machine_for((rs_config){.irqchip = RS_IRQCHIP_ON});
    load_code(machine, "b9d0070000 660f76c9 660ffac1 e2fa 660f7ec0", (rs_boot){0});
    rs_result result = run_pestered(machine);
    assert_int_equal(result.end, RS_END_SNIPPET);
    assert_int_equal(result.cpu.gpr[RS_RAX], 2000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_turn_of_a_loop_runs_exactly_once),
        cmocka_unit_test(an_instruction_that_the_vmm_finishes_runs_exactly_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
