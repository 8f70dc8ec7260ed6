/* vmm sweep: the user's guests under each vendor, and where they differ. */
#include "cli/confine.h"
#include "cli/options.h"
#include "cli/values.h"
#include "sweep/lines.h"
#include "sweep/print.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Each job holds two VMs, and these must fit the usual limit of 1,024 descriptors. */
#define MAX_DEFAULT_JOBS 64
#define MAX_JOBS         1024

typedef struct {
    sweep_options options;
    rs_host host;
    uint64_t jobs, shard, shards;
    const char *expect_path, *list_path;

    expectations expected;
    line_file list;
    char **names;
    size_t count, capacity;
    suite output;
} request;

static bool set_only_vendor(void *settings, const char *value, rs_error *error)
{
    static const char both[] = "intel|amd|host|both/all/intel,amd/amd,intel";
    request *r = settings;
    rs_vendor *vendor = &r->options.config.vendor;
    unsigned choice = 0;
    if (parse_vendor(value, vendor, error)) {
        *vendor = *vendor == RS_VENDOR_HOST ? r->host.vendor : *vendor;
        return true;
    }
    *vendor = RS_VENDOR_HOST;
    return parse_choice(value, both, &choice, error);
}

static bool set_once(const char **path, const char *value, rs_error *error)
{
    if (*path)
        return rs_fail(error, "it was given twice; join the two files into one");
    *path = value;
    return true;
}

static bool set_expect(void *settings, const char *value, rs_error *error)
{
    return set_once(&((request *)settings)->expect_path, value, error);
}

static bool set_list_path(void *settings, const char *value, rs_error *error)
{
    return set_once(&((request *)settings)->list_path, value, error);
}

static bool set_record(void *settings, const char *value __attribute__((unused)),
                       rs_error *error __attribute__((unused)))
{
    return ((request *)settings)->options.recording = true;
}

static bool set_same_console(void *settings, const char *value __attribute__((unused)),
                             rs_error *error __attribute__((unused)))
{
    return ((request *)settings)->options.same_console = true;
}

static bool set_jobs(void *settings, const char *value, rs_error *error)
{
    return parse_number(value, 1, MAX_JOBS, &((request *)settings)->jobs, error);
}

static bool set_shard(void *settings, const char *value, rs_error *error)
{
    request *r = settings;
    const char *slash = strchr(value, '/');
    char *first = must(strndup(value, strcspn(value, "/")));
    bool valid = slash && parse_number(slash + 1, 1, UINT32_MAX, &r->shards, error) &&
                 parse_number(first, 1, r->shards, &r->shard, error);
    free(first);
    return valid || rs_fail(error, "'%s' is not a shard; write I/N with I from 1 to N, such as 1/4", value);
}

static const cli_option sweep_command_options[] = {
    {"expect", "FILE", "how each image should end under each vendor", set_expect},
    {"record", NULL, "print such a file, from what the images do now", set_record},
    {"same-console", NULL, "fail a guest whose console depends on the vendor", set_same_console},
    {"files-from", "FILE", "more images, one to a line or NUL-ended; - is standard input", set_list_path},
    {"shard", "I/N", "run only every Nth image, from the Ith (1 to N)", set_shard},
    {"jobs", "N", "guests to run at once (default: one for each processor)", set_jobs},
    {"vendor", "intel|amd|host", "run under this vendor only (default both)", set_only_vendor},
    {0},
};

static uint64_t default_jobs(void)
{
    cpu_set_t allowed;
    int count = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : MAX_DEFAULT_JOBS;
    return count < MAX_DEFAULT_JOBS ? count : MAX_DEFAULT_JOBS;
}

/* Images of other shards count as uses of their expectations too. */
static void add_name(request *r, char *name, size_t *seen)
{
    expectation *line = expect_find(&r->expected, name);
    if (line)
        line->used = true;
    if ((*seen)++ % r->shards != r->shard - 1)
        return;
    if (r->count == r->capacity) {
        r->capacity = 2 * r->capacity + 1;
        r->names = must(reallocarray(r->names, r->capacity, sizeof *r->names));
    }
    r->names[r->count++] = name;
}

static bool gather_names(request *r, char **operands, rs_error *error)
{
    size_t seen = 0;
    if (r->list_path && !lines_read(&r->list, r->list_path, error))
        return false;
    for (; *operands; operands++)
        add_name(r, *operands, &seen);
    for (char *line; r->list_path && (line = lines_next(&r->list));)
        if (*line)
            add_name(r, line, &seen);
    return seen > 0 || rs_fail(error, "no images were given; name some, or list them with --files-from");
}

/* An image that failed to build drops out of a wildcard without a sound. */
static void warn_of_unused(const request *r)
{
    const expectation *first = NULL;
    size_t unused = 0;
    for (size_t i = 0; i < r->expected.count; i++) {
        const expectation *line = &r->expected.rows[i];
        unused += !line->used;
        first = !line->used && (!first || line->line < first->line) ? line : first;
    }
    if (first)
        cli_error("warning: %s:%zu: '%s' applies to none of the images (%zu such %s in all)", r->expect_path,
                  first->line, first->name, unused, unused == 1 ? "line" : "lines");
}

static bool prepare(request *r, char **operands, output_format format, rs_error *error)
{
    if (r->options.recording && (format != FORMAT_TEXT || r->expect_path))
        return rs_fail(error, "--record prints an expectations file; drop --format and --expect");
    if (r->options.config.raw && r->options.pace != RS_PACE_FAST)
        return rs_fail(error, "--raw has only the fast pace; drop --pace");
    if ((r->expect_path && !expect_read(&r->expected, r->expect_path, error)) ||
        !gather_names(r, operands, error))
        return false;
    rs_host_probe(&r->host, NULL);
    if (!r->host.usable)
        return rs_fail(error, "%s", r->host.problem.message);
    warn_of_unused(r);
    return suite_open(&r->output, stdout, format, "sweep", error) && cli_confine(CONFINE_MANY_GUESTS, error);
}

/* Progress is one line of a terminal, rubbed out before anything else is printed there. */
static void collect(sweep_pool *pool, sweep_printer *printer)
{
    const char *terminal = getenv("TERM");
    bool shows_progress = isatty(STDERR_FILENO) && !(terminal && strcmp(terminal, "dumb") == 0),
         shown = false;
    bool shares_terminal = isatty(STDOUT_FILENO) || printer->options->recording;
    uint64_t last_shown = 0;
    while (printer->printed < printer->planned && !cli_caught_signal() && !ferror(stdout)) {
        sweep_guest *guest = sweep_next(pool);
        if (guest && shown && shares_terminal) {
            fputs("\r\033[K", stderr);
            shown = false;
        }
        if (guest)
            printer_add(printer, guest);
        else
            fflush(stdout);
        uint64_t percent = 100 * printer->printed / printer->planned;
        if (shows_progress && (!guest || percent > last_shown)) {
            fprintf(stderr, "\r%zu of %zu run, %zu not as expected\033[K", sweep_progress(pool),
                    printer->planned, printer->printed - printer->count[SUITE_PASSED]);
            shown = true;
            last_shown = percent;
        }
        sweep_guest_free(guest);
    }
    fputs(shown ? "\r\033[K" : "", stderr);
}

static int run_sweep(request *r)
{
    rs_error error;
    sweep_printer printer = {.options = &r->options, .output = &r->output};
    cli_catch_signals(NULL, NULL);
    sweep_pool *pool =
        sweep_start(&r->options, r->names, r->count, r->jobs ? r->jobs : default_jobs(), &error);
    if (!pool)
        return cli_error("%s", error.message);
    printer_begin(&printer, &r->host, r->names, r->count);
    collect(pool, &printer);
    sweep_stop(pool);
    if (cli_caught_signal() && ferror(stdout)) /* another write to a stalled pipe would hang */
        _exit(RS_STATUS_SIGNAL + cli_caught_signal());
    if (!printer_end(&printer, &error))
        return cli_error("%s", error.message);
    if (printer.printed < printer.planned && cli_caught_signal()) {
        cli_error("interrupted after %zu of %zu images", printer.printed, printer.planned);
        return RS_STATUS_SIGNAL + cli_caught_signal();
    }
    if (printer.count[SUITE_ERROR] > 0 && !r->options.recording && fflush(stdout) == 0)
        cli_error("%zu of %zu images could not be run; the result says why", printer.count[SUITE_ERROR],
                  r->count);
    return printer.count[SUITE_ERROR] > 0 ? RS_STATUS_ERROR : printer.count[SUITE_FAILED] > 0;
}

static int sweep_main(int argc, char **argv)
{
    request r = {.shard = 1, .shards = 1, .options.expected = &r.expected};
    guest_settings guest = GUEST_DEFAULTS;
    format_settings format = {.offered = (1 << FORMAT_COUNT) - 1};
    rs_config *config = &r.options.config;
    const cli_group groups[] = {{sweep_command_options, &r}, {raw_options, config},
                                {guest_options, &guest},     {machine_options, config},
                                {format_options, &format},   {0}};
    rs_host_query(&r.host);
    int first = cli_parse(&sweep_command, groups, argc, argv);
    r.options.boot = guest.boot;
    r.options.loader = guest.loader;
    r.options.timeout = guest.timeout;
    r.options.pace = guest.pace;

    rs_error error;
    int status =
        prepare(&r, argv + first, format.format, &error) ? run_sweep(&r) : cli_error("%s", error.message);
    suite_close(&r.output);
    expect_close(&r.expected);
    free(r.list.bytes);
    free(r.names);
    return status;
}

const cli_command sweep_command = {
    .name = "sweep",
    .operands = "IMAGE...",
    .summary = "Run each guest as each vendor, and show where they diverge",
    .notes = "Unless --expect says otherwise, a guest must end with status 0, and alike under both\n"
             "vendors. A line of that file reads: kernel.bin intel=halted amd=#UD\n"
             "Formats: text, json, tap, junit, csv, markdown.\n"
             "Status: 0 all as expected; 1 not; 125 vmm could not run some image.\n",
    .run = sweep_main,
};
