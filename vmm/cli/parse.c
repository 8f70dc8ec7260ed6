/* Tables of options, over getopt_long. */
#include "cli/cli.h"

#include <getopt.h>
#include <stdlib.h>

#define MAX_OPTIONS 48
#define FIRST_CODE  256

static void print_help(const cli_command *command, const cli_group *groups)
{
    bool is_default = command == &run_command;
    printf("Usage: vmm %s [OPTION]... %s\n%s.\n\nOptions:\n", is_default ? "[run]" : command->name,
           command->operands, command->summary);
    for (; groups->options; groups++) {
        for (const cli_option *option = groups->options; option->name; option++) {
            int used = printf("  --%s%s%s", option->name, option->value ? "=" : "",
                              option->value ? option->value : "");
            printf("%*s%s\n", used < 26 ? 28 - used : 2, "", option->help);
        }
    }
    printf("  --help, --version\n%s%s", command->notes ? "\n" : "", command->notes ? command->notes : "");
    if (is_default)
        cli_print_commands(stdout);
}

static int reject(const cli_command *command, int code, const char *word)
{
    if (code == ':')
        return cli_error("%s needs a value; see vmm %s --help", word, command->name);
    if (optopt >= FIRST_CODE)
        return cli_error("%s: this option takes no value", word);
    if (optopt)
        return cli_error("unknown option -%c; options start with two dashes, see vmm %s --help", optopt,
                         command->name);
    return cli_error("unknown or ambiguous option %s; see vmm %s --help", word, command->name);
}

int cli_parse(const cli_command *command, const cli_group *groups, int argc, char **argv)
{
    struct option known[MAX_OPTIONS + 3] = {{"help", no_argument, NULL, 'h'},
                                            {"version", no_argument, NULL, 'V'}};
    cli_group rows[MAX_OPTIONS];
    int count = 0;
    for (const cli_group *group = groups; group->options; group++) {
        for (const cli_option *option = group->options; option->name && count < MAX_OPTIONS;
             option++, count++) {
            rows[count] = (cli_group){option, group->settings};
            known[count + 2] = (struct option){option->name, option->value ? required_argument : no_argument,
                                               NULL, FIRST_CODE + count};
        }
    }

    for (int code; (code = getopt_long(argc, argv, ":hV", known, NULL)) != -1;) {
        rs_error error;
        if (code == 'h')
            print_help(command, groups);
        else if (code == 'V')
            printf("vmm (Ringside) %s\n", rs_version());
        if (code == 'h' || code == 'V')
            exit(cli_finish(EXIT_SUCCESS));
        if (code < FIRST_CODE || code >= FIRST_CODE + count)
            exit(reject(command, code, argv[optind - 1]));
        const cli_group *row = &rows[code - FIRST_CODE];
        if (!row->options->apply(row->settings, optarg, &error))
            exit(cli_error("--%s: %s", row->options->name, error.message));
    }
    return optind;
}
