/* What every command is made of: its row in the command table, its options, and how it ends. */
#ifndef CLI_CLI_H
#define CLI_CLI_H

#include "report/table.h"

#include <ringside/ringside.h>

typedef struct {
    const char *name;
    const char *operands; /* for the usage line */
    const char *summary;
    const char *notes; /* printed after the options, or NULL */
    /* Returns the exit status. argv[0] is the command's name. */
    int (*run)(int argc, char **argv);
} cli_command;

extern const cli_command run_command, matrix_command, sweep_command, bench_command, report_command,
    host_command;

typedef struct {
    const char *name;
    const char *value; /* what --help calls its value, or NULL if it takes none */
    const char *help;
    /* The message of a failure need not name the option. */
    bool (*apply)(void *settings, const char *value, rs_error *error);
} cli_option;

/* Both lists end with a row of zeros. */
typedef struct {
    const cli_option *options;
    void *settings;
} cli_group;

/* Applies the options and returns the index of the first operand. For --help or a mistake it exits. */
int cli_parse(const cli_command *command, const cli_group *groups, int argc, char **argv);
/* Lists the commands. */
void cli_print_commands(FILE *out);

/* Prints one line and returns RS_STATUS_ERROR. The message is made safe for a terminal. */
int cli_error(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Returns `status` if all of standard output was written, and otherwise says why not. */
int cli_finish(int status);

/* From here on SIGINT, SIGTERM and SIGHUP call `stop`, in the signal handler, instead of ending the process.
 */
void cli_catch_signals(void (*stop)(void *context), void *context);
/* The signal that was caught, or 0. */
int cli_caught_signal(void);

#endif
