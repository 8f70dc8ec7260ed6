/* The command table. */
#include "cli/cli.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

static const cli_command *const commands[] = {
    &run_command, &matrix_command, &sweep_command, &bench_command, &report_command, &host_command,
};

#define COMMANDS (sizeof commands / sizeof(const cli_command *))

void cli_print_commands(FILE *out)
{
    fputs("\nCommands (each takes --help):\n", out);
    for (size_t i = 0; i < COMMANDS; i++)
        fprintf(out, "  %-8s %s\n", commands[i]->name, commands[i]->summary);
}

static const cli_command *find_command(const char *name)
{
    for (size_t i = 0; name && i < COMMANDS; i++)
        if (strcmp(name, commands[i]->name) == 0)
            return commands[i];
    return NULL;
}

int main(int argc, char **argv)
{
    /* The number of a closed stream would go to the next file opened, and the guest's text with it. */
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", O_RDONLY);
    /* A closed pipe or a file at its size limit is then an error to report. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    /* In `vmm --raw matrix`, the command may follow options that carry their values with them. */
    int at = 1;
    while (at < argc && strncmp(argv[at], "--", 2) == 0 &&
           (strchr(argv[at], '=') || strcmp(argv[at], "--raw") == 0))
        at++;
    const cli_command *command = find_command(argv[at]);
    if (!command)
        return cli_finish(run_command.run(argc, argv));
    memmove(&argv[2], &argv[1], (at - 1) * sizeof *argv);
    return cli_finish(command->run(argc - 1, argv + 1));
}
