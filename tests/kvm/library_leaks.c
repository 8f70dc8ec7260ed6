/* Creating, running and destroying machines gives back everything that it takes. */
#include "support/test.h"

#include <fcntl.h>
#include <glob.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

typedef struct {
    size_t descriptors, timers;
    size_t heap, mapped; /* bytes */
} usage;

static void read_text(const char *path, char *text, size_t capacity)
{
    int fd = open(path, O_RDONLY);
    ssize_t size = read(fd, text, capacity - 1);
    assert_in_range(size, 0, capacity);
    text[size] = '\0';
    close(fd);
}

static usage measure(void)
{
    usage now = {0};
    char text[4096];
    glob_t found;
    assert_int_equal(glob("/proc/self/fd/*", 0, NULL, &found), 0);
    now.descriptors = found.gl_pathc;
    globfree(&found);
    /* Only kernels built for checkpoint and restore list the timers. */
    if (access("/proc/self/timers", R_OK) == 0) {
        read_text("/proc/self/timers", text, sizeof text);
        for (const char *at = text; (at = strstr(at, "ID:")); at++)
            now.timers += at == text || at[-1] == '\n';
    }
#ifndef __SANITIZE_ADDRESS__ /* which holds on to freed memory, and looks for leaks itself */
    struct mallinfo2 heap = mallinfo2();
    now.heap = heap.uordblks;
    read_text("/proc/self/statm", text, sizeof text);
    now.mapped = strtoul(text, NULL, 10) * X86_PAGE_SIZE - heap.arena;
#endif
    return now;
}

/* After a warm-up that fills malloc's caches, `count` more cycles must leave things as they were. */
static void assert_no_growth(void (*cycle)(unsigned index), unsigned warm_up, unsigned count)
{
    for (unsigned i = 0; i < warm_up; i++) {
        cycle(i);
        measure();
    }
    usage before = measure();
    for (unsigned i = 0; i < count; i++)
        cycle(i);
    usage after = measure();
    assert_int_equal(after.descriptors, before.descriptors);
    assert_int_equal(after.timers, before.timers);
    assert_int_equal(after.mapped, before.mapped);
    assert_in_range(after.heap, 0, before.heap);
}

static void run_machine(unsigned index)
{
    bool amd = index % 2, raw = index % 8 >= 6;
    rs_machine *machine =
        machine_for((rs_config){.vendor = amd ? RS_VENDOR_AMD : RS_VENDOR_INTEL,
                                .raw = raw,
                                .irqchip = index % 200 == 3 ? RS_IRQCHIP_ON : RS_IRQCHIP_OFF});
    load_code(machine, "b02e e6e9 0f34", (rs_boot){.cpl = index % 4 < 2 ? 3 : 0});
    guest_run run = run_guest(machine, (rs_run_options){0});
    assert_string_equal(run.console, ".");
    if (!raw)
        assert_int_equal(run.result.handler, amd ? X86_UD : RS_HANDLER_SYSENTER);
    rs_counters counters;
    rs_error error;
    assert_ok(rs_get_counters(machine, &counters, &error), error);
    rs_destroy(machine);
}

TEST(many_cycles_leak_nothing)
{
    unsigned count = getenv("RINGSIDE_LAB") ? 50 : 10000;
    assert_no_growth(run_machine, 16, count);
    printf("%u cycles\n", count);
}

static void load_elf_and_fail_to_load(unsigned index)
{
    (void)index;
    rs_error error;
    rs_machine *machine = machine_for((rs_config){.irqchip = RS_IRQCHIP_OFF});
    rs_image *image = rs_image_open(GUESTS "/sysenter_test.elf", RS_LOADER_AUTO, &error);
    assert_ok(image && rs_load(machine, image, NULL, &error), error);
    rs_image_close(image);
    assert_null(rs_image_open(GUESTS, RS_LOADER_AUTO, &error));
    assert_null(rs_image_open(GUESTS "/sysenter_test.bin", RS_LOADER_ELF, &error));
    image = rs_image_open(GUESTS "/sysenter_test.bin", RS_LOADER_AUTO, &error);
    assert_false(rs_load(machine, image, &(rs_boot){.command_line = "refused"}, &error));
    rs_image_close(image);
    rs_destroy(machine);
}

TEST(images_and_refusals_leak_nothing)
{
    assert_no_growth(load_elf_and_fail_to_load, 10, 20);
}

/* Leaves room for 0, 1 or 2 more descriptors, so that opening KVM fails at each of its steps. */
static void run_out_of_descriptors(unsigned index)
{
    struct rlimit usual;
    rs_error error;
    int next = dup(STDOUT_FILENO);
    close(next);
    assert_int_equal(getrlimit(RLIMIT_NOFILE, &usual), 0);
    rs_machine *machine = machine_for((rs_config){0});
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &(struct rlimit){next + index % 3, usual.rlim_max}), 0);
    bool succeeded = rs_reset(machine, &error);
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &usual), 0);
    assert_false(succeeded);
    assert_non_null(strstr(error.message, "open files"));
    rs_destroy(machine);
}

TEST(running_out_of_descriptors_leaks_nothing)
{
    assert_no_growth(run_out_of_descriptors, 12, 12);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(many_cycles_leak_nothing),
        cmocka_unit_test(images_and_refusals_leak_nothing),
        cmocka_unit_test(running_out_of_descriptors_leaks_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
