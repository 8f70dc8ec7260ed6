/* Several machines on separate threads, and one thread stopping another's machine. */
#include "support/test.h"

#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#define THREADS 4
#define ROUNDS  10

/* CMocka's assertions work on the main thread only, so a worker just records what happened. */
typedef struct {
    pthread_t thread;
    rs_machine *machine;
    const rs_image *image; /* to load for each round, if there are rounds */
    double timeout;
    bool succeeded;
    rs_error error;
    rs_result result;
    unsigned entered, faulted;
    atomic_uint printed;
} worker;

static bool count_output(void *context, const char *bytes, size_t size)
{
    (void)bytes;
    ((worker *)context)->printed += size;
    return true;
}

static void *run_once(void *context)
{
    worker *w = context;
    rs_run_options options = {.timeout = w->timeout, .context = w, .write = count_output};
    w->succeeded = rs_run(w->machine, &options, &w->result, &w->error);
    return NULL;
}

static void *run_rounds(void *context)
{
    worker *w = context;
    w->succeeded = true;
    for (unsigned round = 0; round < ROUNDS && w->succeeded; round++) {
        w->succeeded = rs_load(w->machine, w->image, &(rs_boot){.cpl = 3}, &w->error);
        if (w->succeeded)
            run_once(w);
        w->entered += w->result.end == RS_END_ENTERED && w->result.handler == RS_HANDLER_SYSENTER;
        w->faulted += w->result.end == RS_END_FAULT && w->result.handler == X86_UD;
    }
    return NULL;
}

static void start(worker *w, void *(*job)(void *))
{
    assert_int_equal(pthread_create(&w->thread, NULL, job, w), 0);
}

static void finish(worker *w)
{
    assert_int_equal(pthread_join(w->thread, NULL), 0);
    assert_ok(w->succeeded, w->error);
}

/* Returns once the guest has printed and gone into its endless loop. */
static void start_spinning(worker *w, rs_config config, unsigned cpl)
{
    w->machine = machine_for(config);
    load_code(w->machine, "b02e e6e9 ebfe", (rs_boot){.cpl = cpl});
    start(w, run_once);
    for (unsigned tries = 0; w->printed == 0 && tries < 6000; tries++)
        usleep(10000);
    assert_int_equal(w->printed, 1);
}

TEST(machines_of_both_vendors_share_an_image_and_keep_their_own_answers)
{
    rs_error error;
    worker workers[THREADS] = {0};
    rs_image *image = rs_image_from_code("\x0f\x34", 2, &error);
    assert_ok(image, error);
    for (unsigned i = 0; i < THREADS; i++) {
        workers[i].machine = machine_for((rs_config){.vendor = i % 2 ? RS_VENDOR_AMD : RS_VENDOR_INTEL});
        workers[i].image = image;
        workers[i].timeout = 120;
        start(&workers[i], run_rounds);
    }
    for (unsigned i = 0; i < THREADS; i++) {
        finish(&workers[i]);
        assert_int_equal(i % 2 ? workers[i].faulted : workers[i].entered, ROUNDS);
        rs_destroy(workers[i].machine);
    }
    rs_image_close(image);
}

TEST(all_run_at_once_and_each_stops_when_another_thread_interrupts_it)
{
    worker workers[THREADS] = {0};
    for (unsigned i = 0; i < THREADS; i++)
        start_spinning(&workers[i], (rs_config){.raw = i % 2}, i / 2 * 3);
    for (unsigned i = 0; i < THREADS; i++) {
        assert_int_not_equal(pthread_tryjoin_np(workers[i].thread, NULL), 0);
        rs_interrupt(workers[i].machine);
        finish(&workers[i]);
        assert_int_equal(workers[i].result.end, RS_END_INTERRUPTED);
        assert_int_equal(workers[i].result.cpu.rip, RS_LOAD_ADDRESS + 4);
        rs_destroy(workers[i].machine);
    }
}

TEST(a_timeout_ends_only_its_own_machine)
{
    worker endless = {0}, limited = {.timeout = 0.2};
    start_spinning(&endless, (rs_config){0}, 3);
    limited.machine = machine_for((rs_config){0});
    load_code(limited.machine, "ebfe", (rs_boot){0});
    start(&limited, run_once);
    finish(&limited);
    assert_int_equal(limited.result.end, RS_END_TIMEOUT);
    rs_interrupt(endless.machine);
    finish(&endless);
    assert_int_equal(endless.result.end, RS_END_INTERRUPTED);
    rs_destroy(endless.machine);
    rs_destroy(limited.machine);
}

TEST(a_machine_moves_to_another_thread_after_its_first_has_ended)
{
    worker w = {0};
    start_spinning(&w, (rs_config){0}, 3);
    rs_interrupt(w.machine);
    finish(&w);
    assert_int_equal(run_guest(w.machine, (rs_run_options){.timeout = 0.1}).result.end, RS_END_TIMEOUT);
    rs_destroy(w.machine);
}

TEST(an_interrupt_before_a_run_ends_that_run_only)
{
    rs_machine *machine = machine_for((rs_config){0});
    load_code(machine, "b007 e6f4", (rs_boot){0});
    rs_interrupt(machine);
    assert_int_equal(run_guest(machine, (rs_run_options){0}).result.end, RS_END_INTERRUPTED);
    assert_int_equal(run_guest(machine, (rs_run_options){0}).result.status, 7);
    rs_destroy(machine);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(machines_of_both_vendors_share_an_image_and_keep_their_own_answers),
        cmocka_unit_test(all_run_at_once_and_each_stops_when_another_thread_interrupts_it),
        cmocka_unit_test(a_timeout_ends_only_its_own_machine),
        cmocka_unit_test(a_machine_moves_to_another_thread_after_its_first_has_ended),
        cmocka_unit_test(an_interrupt_before_a_run_ends_that_run_only),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
