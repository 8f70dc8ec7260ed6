/* A guest's console on standard input and output, or kept in memory for a JSON result. */
#ifndef CLI_CONSOLE_H
#define CLI_CONSOLE_H

#include <jansson.h>
#include <ringside/ringside.h>
#include <stdio.h>
#include <sys/types.h>

typedef struct {
    FILE *kept;
    char *text;
    size_t text_size;

    bool shares_stderr; /* both go to one terminal, pipe or file */
    bool whole_lines;   /* a line is held until it ends, so that a trace cannot break into it */
    char line[1024];
    size_t line_size;
    bool line_is_open;
    int failure; /* an errno */

    bool has_no_input, input_is_terminal;
    pid_t group;
} stdio_console;

/* Goes before any file is opened, and before cli_confine. */
void stdio_console_open(stdio_console *c, bool keeps, bool is_traced);
bool stdio_console_write(stdio_console *c, const char *bytes, size_t size);
/* Whether a read would succeed at once. Asking takes nothing from standard input. */
bool stdio_console_has_input(stdio_console *c);
size_t stdio_console_read(stdio_console *c, char *bytes, size_t capacity);
/* Writes what is held, and leaves standard error at the start of a line. */
void stdio_console_finish(stdio_console *c);
/* Says why, if any output was lost. */
bool stdio_console_failed(const stdio_console *c, rs_error *error);
json_t *stdio_console_json(stdio_console *c);
void stdio_console_close(stdio_console *c);

#endif
