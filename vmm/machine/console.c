/* Buffers between the devices and the callbacks of a run. */
#include "machine/console.h"

#include <stdlib.h>
#include <string.h>

void console_put(console *c, uint8_t byte)
{
    if (c->held == c->capacity) {
        size_t capacity = c->capacity ? 2 * c->capacity : X86_PAGE_SIZE;
        char *grown = realloc(c->output, capacity);
        c->out_of_memory |= !grown;
        if (!grown)
            return;
        c->output = grown;
        c->capacity = capacity;
    }
    c->output[c->held++] = (char)byte;
}

static bool fill_input(console *c)
{
    const rs_run_options *options = c->options;
    if (c->input_taken == c->input_size && c->input_size < sizeof c->input && options->read)
        c->input_size += options->read(options->context, c->input + c->input_size,
                                       options->has_input ? 1 : sizeof c->input - c->input_size);
    return c->input_taken < c->input_size;
}

bool console_can_get(console *c)
{
    const rs_run_options *options = c->options;
    if (!options->has_input)
        return fill_input(c);
    return c->input_taken < c->input_size ||
           (c->input_size < sizeof c->input && options->has_input(options->context));
}

uint8_t console_get(console *c)
{
    return fill_input(c) ? c->input[c->input_taken++] : 0;
}

bool console_commit(console *c)
{
    const rs_run_options *options = c->options;
    size_t held = c->held;
    c->held = 0;
    c->input_size -= c->input_taken;
    memmove(c->input, c->input + c->input_taken, c->input_size);
    c->input_taken = 0;
    return !c->out_of_memory &&
           (held == 0 || !options->write || options->write(options->context, c->output, held));
}

void console_roll_back(console *c)
{
    c->held = c->input_taken = 0;
}

void console_close(console *c)
{
    free(c->output);
}
