/* CMocka with the headers that it needs first, and what every C test shares. */
#ifndef SUPPORT_TEST_H
#define SUPPORT_TEST_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <ringside/ringside.h>

/* Defines a test that needs no fixture. */
#define TEST(name) static void name(void **state __attribute__((unused)))

/* Asserts a call that reports to `error`, and shows the message if it fails. */
#define assert_ok(call, error)                                                                               \
    do {                                                                                                     \
        if (!(call))                                                                                         \
            fail_msg("%s: %s", #call, (error).message);                                                      \
    } while (0)

/* A seeded generator, so that a property test does the same on every run. */
uint64_t next_random(uint64_t *seed);

/* Whether this is that lab. A test of random guests calls it first: outside any lab, it exits. */
bool in_lab(const char *name);

/* Each of these fails the test if it cannot do its job. */
rs_machine *machine_for(rs_config config);
/* Loads a snippet written in hex. */
void load_code(rs_machine *machine, const char *hex, rs_boot boot);
/* Loads an image that was built from tests/guests, by its file name. */
void load_guest(rs_machine *machine, const char *name, rs_boot boot);

typedef struct {
    rs_result result;
    char console[4096]; /* its start, as a string */
    size_t console_size;
} guest_run;

/* Runs with these options, but for the console, and with a generous timeout unless they give one. */
guest_run run_guest(rs_machine *machine, rs_run_options options);

#endif
