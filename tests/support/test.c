/* Short ways to make, load and run a machine in a test. */
#include "support/test.h"

#include "cli/values.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* SplitMix64. */
uint64_t next_random(uint64_t *seed)
{
    uint64_t value = *seed += UINT64_C(0x9e3779b97f4a7c15);
    value = (value ^ value >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    value = (value ^ value >> 27) * UINT64_C(0x94d049bb133111eb);
    return value ^ value >> 31;
}

bool in_lab(const char *name)
{
    const char *lab = getenv("RINGSIDE_LAB");
    if (!lab) {
        fputs("this test runs only in a lab: scripts/lab vmx|svm -- TEST\n", stderr);
        exit(EXIT_FAILURE);
    }
    return strcmp(lab, name) == 0;
}

rs_machine *machine_for(rs_config config)
{
    rs_error error;
    rs_machine *machine = rs_create(&config, &error);
    assert_ok(machine, error);
    return machine;
}

static void load(rs_machine *machine, rs_image *image, const rs_boot *boot, rs_error *error)
{
    assert_ok(image && rs_load(machine, image, boot, error), *error);
    rs_image_close(image);
}

void load_code(rs_machine *machine, const char *hex, rs_boot boot)
{
    rs_error error;
    uint8_t *code = NULL;
    size_t size = 0;
    assert_ok(parse_hex(hex, &code, &size, &error), error);
    load(machine, rs_image_from_code(code, size, &error), &boot, &error);
    free(code);
}

void load_guest(rs_machine *machine, const char *name, rs_boot boot)
{
    rs_error error;
    char path[4096];
    snprintf(path, sizeof path, "%s/%s", GUESTS, name);
    load(machine, rs_image_open(path, RS_LOADER_AUTO, &error), &boot, &error);
}

typedef struct {
    guest_run *run;
    const rs_run_options *given;
} relay;

static bool keep_console(void *context, const char *bytes, size_t size)
{
    guest_run *run = ((relay *)context)->run;
    if (run->console_size < sizeof run->console - 1) {
        size_t room = sizeof run->console - 1 - run->console_size;
        memcpy(run->console + run->console_size, bytes, size < room ? size : room);
    }
    run->console_size += size;
    return true;
}

static void relay_trace(void *context, const rs_event *event)
{
    const rs_run_options *given = ((relay *)context)->given;
    given->trace(given->context, event);
}

static size_t relay_read(void *context, char *bytes, size_t capacity)
{
    const rs_run_options *given = ((relay *)context)->given;
    return given->read(given->context, bytes, capacity);
}

guest_run run_guest(rs_machine *machine, rs_run_options options)
{
    guest_run run = {0};
    rs_error error;
    rs_run_options used = options;
    used.timeout = options.timeout > 0 ? options.timeout : 120;
    used.context = &(relay){&run, &options};
    used.write = keep_console;
    used.trace = options.trace ? relay_trace : NULL;
    used.read = options.read ? relay_read : NULL;
    assert_ok(rs_run(machine, &used, &run.result, &error), error);
    return run;
}
