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

TEST(each_turn_of_a_loop_runs_exactly_once)
{
    enum {
        BODIES = 6,
    };
    uint64_t turns = getenv("RINGSIDE_LAB") ? 300 : 3000;
    for (unsigned body = 2; body < BODIES; body++) {
        pest p = {.machine = machine_for((rs_config){.vendor = body % 2 ? RS_VENDOR_INTEL : RS_VENDOR_AMD})};
        pthread_t thread;
        rs_cpu cpu;
        guest_run run;
        load_guest(p.machine, "loops.bin", (rs_boot){0});
        rs_get_cpu(p.machine, &cpu);
        cpu.gpr[RS_R8] = turns;
        cpu.gpr[RS_R9] = body;
        cpu.gpr[RS_R10] = 3;
        rs_set_cpu(p.machine, &cpu);
        assert_int_equal(pthread_create(&thread, NULL, interrupt_often, &p), 0);
        do
            run = run_guest(p.machine, (rs_run_options){0});
        while (run.result.end == RS_END_INTERRUPTED);
        p.done = true;
        pthread_join(thread, NULL);
        rs_destroy(p.machine);
        assert_int_equal(run.result.end, RS_END_EXIT_PORT);
        assert_int_equal(run.result.cpu.gpr[RS_R8], 0);
        assert_int_equal(run.result.cpu.gpr[RS_R12], turns);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_turn_of_a_loop_runs_exactly_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
