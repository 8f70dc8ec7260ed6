/* vmm sweep. */
#include "cli/cli.h"

static int sweep_main(int argc, char **argv)
{
    (void)argc;
    return cli_error("%s is not part of this build", argv[0]);
}

const cli_command sweep_command = {
    .name = "sweep", .operands = "", .summary = "Not part of this build", .run = sweep_main};
