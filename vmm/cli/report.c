/* vmm report: one HTML page from the results of bench and matrix. */
#include "cli/cli.h"
#include "report/page.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* One byte past the limit is read, so that result_parse can refuse an endless file. */
static bool read_result(result_file *result, const char *path, char *buffer, rs_error *error)
{
    bool is_stdin = strcmp(path, "-") == 0;
    const char *name = is_stdin ? "standard input" : path;
    FILE *file = is_stdin ? stdin : fopen(path, "re");
    size_t size = file ? fread(buffer, 1, RESULTS_MAX_SIZE + 1, file) : 0;
    bool was_read = (file && !ferror(file)) || rs_fail(error, "cannot read %s: %s", name, strerror(errno));
    if (file && !is_stdin)
        fclose(file);
    return was_read && result_parse(result, name, buffer, size, error);
}

static int report_main(int argc, char **argv)
{
    int first = cli_parse(&report_command, (const cli_group[]){{0}}, argc, argv);
    size_t count = argc - first;
    if (count == 0)
        return cli_error("no result was given; try vmm bench --format=json > bench.json, then vmm report "
                         "bench.json > report.html");
    result_file *results = must(calloc(count, sizeof *results));
    char *buffer = must(malloc(RESULTS_MAX_SIZE + 1));
    rs_error error;
    bool valid = true;
    for (size_t i = 0; i < count && valid; i++)
        valid = read_result(&results[i], argv[first + i], buffer, &error);
    if (valid)
        page_print(stdout, results, count);
    for (size_t i = 0; i < count; i++)
        result_free(&results[i]);
    free(results);
    free(buffer);
    return valid ? EXIT_SUCCESS : cli_error("%s", error.message);
}

const cli_command report_command = {
    .name = "report",
    .operands = "FILE.json...",
    .summary = "Make one HTML page from the results of bench and matrix",
    .notes =
        "Each FILE comes from vmm bench or vmm matrix with --format=json, on any host; - is standard input.\n"
        "The page goes to standard output.\n",
    .run = report_main,
};
