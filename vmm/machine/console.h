/* The guest's console. Output is held until the run that made it has been audited. */
#ifndef MACHINE_CONSOLE_H
#define MACHINE_CONSOLE_H

#include <ringside/ringside.h>

/* With this much held, the machine takes a checkpoint so as to pass it on. */
#define CONSOLE_HIGH_WATER (64 << 10)

typedef struct {
    const rs_run_options *options;
    char *output;
    size_t held, capacity;
    bool out_of_memory;

    /* Input stays here until a checkpoint, so that a replay reads it again. */
    char input[256];
    size_t input_size, input_taken;
} console;

void console_put(console *c, uint8_t byte);
/* Whether there is input, asking the `read` callback if need be. */
bool console_can_get(console *c);
uint8_t console_get(console *c);

/* Passes the held output on. False means that it was not taken. */
bool console_commit(console *c);
void console_roll_back(console *c);
void console_close(console *c);

#endif
