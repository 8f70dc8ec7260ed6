/* The benchmark's arithmetic, its verdict on who ran an arm, and host arms that cannot run. */
#include "bench/bench.h"
#include "support/test.h"

#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static bench_row row_named(const char *name)
{
    bench_run run = {0};
    rs_error error;
    assert_ok(bench_select(&run, (char *[]){(char *)name}, 1, &error), error);
    assert_int_equal(run.row_count, 1);
    bench_row row = run.rows[0];
    bench_close(&run);
    row.attempts = BENCH_MIN_ATTEMPTS;
    row.shape = (bench_shape){.passes = 10, .copies = 4};
    return row;
}

TEST(outliers_do_not_move_the_figures)
{
    /* The baseline has one copy of the four, so the difference is 30 iterations. */
    const uint64_t ticks[] = {4000, 3700, 90000, 4030, 3970, 4060, 3940, 70000, 4000};
    bench_sample samples[BENCH_MIN_ATTEMPTS];
    bench_row row = row_named("call");
    for (size_t i = 0; i < BENCH_MIN_ATTEMPTS; i++)
        samples[i] = (bench_sample){
            .count = 1, {ticks[i]}, {i == 1 ? 50000 : 1000}, {[COUNT_EXITS] = i == 2 ? 40 : 0}};
    bench_summarise(&row, samples, &(rs_host){0});
    assert_float_equal(row.ticks_median, 100, 1e-6);
    assert_float_equal(row.ticks_min, 90, 1e-6);
    assert_float_equal(row.ticks_spread, 3, 1e-6);
    assert_int_equal(row.execution, RAN_NATIVELY);
}

static bench_row summary_of(const char *name, bench_sample sample, rs_host host)
{
    bench_sample samples[BENCH_MIN_ATTEMPTS];
    bench_row row = row_named(name);
    for (size_t i = 0; i < BENCH_MIN_ATTEMPTS; i++)
        samples[i] = sample;
    bench_summarise(&row, samples, &host);
    return row;
}

TEST(a_cost_lost_in_the_loop_is_not_a_time)
{
    bench_row row =
        summary_of("call", (bench_sample){1, .ticks = {100500}, .baseline = {100000}}, (rs_host){0});
    assert_string_equal(row.failure.outcome, "unresolved");
}

TEST(only_the_named_thing_on_a_real_processor_is_hardware_time)
{
    static const struct {
        const char *arm;
        double exits, device, stops, corrections, emulated;
        bool emulates_ring0, emulated_processor;
        bench_execution execution;
        bool is_hardware;
    } cases[] = {
        {"syscall-sysret", .execution = RAN_NATIVELY, .is_hardware = true},
        {"syscall-sysret", .emulated_processor = true, .execution = RAN_NATIVELY},
        {"syscall-sysret", .exits = 8, .stops = 8, .corrections = 0.01, .execution = RAN_CORRECTED},
        {"compat-syscall-iret", .exits = 4, .emulated = 4, .execution = RAN_EMULATED},
        {"pti-on", .exits = 8, .execution = RAN_EMULATED}, /* as with shadow paging */
        {"call", .stops = 0.01, .execution = RAN_GUIDED},
        {"call", .emulates_ring0 = true, .execution = RAN_NATIVELY, .is_hardware = true},
        {"cli-cpl0", .emulates_ring0 = true, .execution = RAN_EMULATED},
        {"exit-cpuid", .exits = 4, .execution = RAN_TO_KVM, .is_hardware = true},
        {"exit-mmio", .exits = 4, .device = 4, .emulated = 4, .execution = RAN_TO_VMM, .is_hardware = true},
        {"exit-mmio", .exits = 4, .device = 4, .emulates_ring0 = true, .execution = RAN_EMULATED},
        {"host-syscall-getpid", .emulates_ring0 = true, .execution = RAN_NATIVELY, .is_hardware = true},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        bench_sample sample = {.count = 1,
                               .ticks = {900},
                               .baseline = {100},
                               .per_pass = {cases[i].exits, cases[i].device, cases[i].stops,
                                            cases[i].corrections, cases[i].emulated}};
        rs_host host = {.emulates_ring0 = cases[i].emulates_ring0,
                        .emulated_processor = cases[i].emulated_processor};
        bench_row row = summary_of(cases[i].arm, sample, host);
        if (row.execution != cases[i].execution || row.is_hardware != cases[i].is_hardware)
            fail_msg("case %zu ran %s", i, bench_executions[row.execution].name);
    }
}

/* Returns whether INT 0x80 gets no time under a filter that does this to it, while SYSCALL still gets one. */
static bool survives_int80(uint32_t action, const bench_arm *int80, const bench_arm *plain)
{
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, arch)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, AUDIT_ARCH_I386, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, action),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    bench_worker worker = {0};
    bench_attempt refused, timed;
    bench_shape shape = {100, 1};
    rs_error error;
    bool ran = prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
               prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, code}) == 0 &&
               bench_worker_start(&worker, &error) &&
               bench_try_host(&worker, int80, shape, &refused, &error) &&
               bench_try_host(&worker, plain, shape, &timed, &error);
    bench_worker_stop(&worker);
    return ran && *refused.failure.outcome && !*timed.failure.outcome && timed.sample.ticks[0] > 0;
}

TEST(a_host_arm_that_kills_or_fails_costs_only_its_own_row)
{
    const uint32_t actions[] = {SECCOMP_RET_KILL_PROCESS, SECCOMP_RET_ERRNO | 1};
    const bench_arm *int80 = row_named("host-int80-getpid").arm,
                    *plain = row_named("host-syscall-getpid").arm;
    for (size_t i = 0; i < sizeof actions / sizeof *actions; i++) {
        int status = -1;
        pid_t child = fork();
        if (child == 0)
            _exit(!survives_int80(actions[i], int80, plain));
        assert_int_equal(waitpid(child, &status, 0), child);
        assert_int_equal(status, 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(outliers_do_not_move_the_figures),
        cmocka_unit_test(a_cost_lost_in_the_loop_is_not_a_time),
        cmocka_unit_test(only_the_named_thing_on_a_real_processor_is_hardware_time),
        cmocka_unit_test(a_host_arm_that_kills_or_fails_costs_only_its_own_row),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
