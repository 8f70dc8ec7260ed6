/* vmm report. */
#include "cli/cli.h"

static int report_main(int argc, char **argv)
{
    (void)argc;
    return cli_error("%s is not part of this build", argv[0]);
}

const cli_command report_command = {
    .name = "report", .operands = "", .summary = "Not part of this build", .run = report_main};
