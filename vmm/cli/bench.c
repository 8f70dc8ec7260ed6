/* vmm bench. */
#include "cli/cli.h"

static int bench_main(int argc, char **argv)
{
    (void)argc;
    return cli_error("%s is not part of this build", argv[0]);
}

const cli_command bench_command = {
    .name = "bench", .operands = "", .summary = "Not part of this build", .run = bench_main};
