/* vmm matrix. */
#include "cli/cli.h"

static int matrix_main(int argc, char **argv)
{
    (void)argc;
    return cli_error("%s is not part of this build", argv[0]);
}

const cli_command matrix_command = {
    .name = "matrix", .operands = "", .summary = "Not part of this build", .run = matrix_main};
