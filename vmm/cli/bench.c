/* vmm bench: what entering the kernel costs, against what leaving the guest costs. */
#include "bench/bench.h"
#include "cli/assemble.h"
#include "cli/confine.h"
#include "cli/options.h"
#include "cli/values.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define ERASE_LINE "\r\033[K"

/* The snippet or its set-up. */
typedef struct {
    const char *option, *source; /* the source is NULL if the option gave hex */
    uint8_t *bytes;
    size_t size;
} user_code;

typedef struct {
    bench_run run;
    format_settings output;
    user_code body, setup;
    rs_boot boot;
    bool lists, places_snippet;
    int cpu;
    char **filters;
    size_t filter_count;
} session;

static bool set_user_code(user_code *code, const char *option, bool is_hex, const char *value,
                          rs_error *error)
{
    if (code->option)
        return rs_fail(error, "%s was given already; put all of the code in one option", code->option);
    code->option = option;
    code->source = is_hex ? NULL : value;
    return !is_hex || parse_hex(value, &code->bytes, &code->size, error);
}

static bool set_code(void *settings, const char *value, rs_error *error)
{
    return set_user_code(&((session *)settings)->body, "--code", true, value, error);
}

static bool set_asm(void *settings, const char *value, rs_error *error)
{
    return set_user_code(&((session *)settings)->body, "--asm", false, value, error);
}

static bool set_setup_code(void *settings, const char *value, rs_error *error)
{
    return set_user_code(&((session *)settings)->setup, "--setup-code", true, value, error);
}

static bool set_setup_asm(void *settings, const char *value, rs_error *error)
{
    return set_user_code(&((session *)settings)->setup, "--setup-asm", false, value, error);
}

static bool set_count(unsigned *count, const char *value, uint64_t least, uint64_t most, rs_error *error)
{
    uint64_t number = 0;
    bool valid = parse_number(value, least, most, &number, error);
    *count = number;
    return valid;
}

static bool set_snippet_cpl(void *settings, const char *value, rs_error *error)
{
    session *s = settings;
    s->places_snippet = true;
    return set_count(&s->boot.cpl, value, 0, 3, error);
}

static bool set_snippet_mode(void *settings, const char *value, rs_error *error)
{
    session *s = settings;
    s->places_snippet = true;
    return parse_mode(value, &s->boot.mode, error) &&
           (s->boot.mode != RS_MODE_LEGACY ||
            rs_fail(error, "the benchmark kernel is 64-bit; give 64 or compat"));
}

static bool set_attempts(void *settings, const char *value, rs_error *error)
{
    return set_count(&((session *)settings)->run.attempts, value, BENCH_MIN_ATTEMPTS, BENCH_MAX_ATTEMPTS,
                     error);
}

static bool set_working_set(void *settings, const char *value, rs_error *error)
{
    return set_count(&((session *)settings)->run.guest.working_set, value, 1, BENCH_MAX_WORKING_SET, error);
}

static bool set_pin(void *settings, const char *value, rs_error *error)
{
    return set_count((unsigned *)&((session *)settings)->cpu, value, 0, CPU_SETSIZE - 1, error);
}

static bool set_time(void *settings, const char *value, rs_error *error)
{
    return parse_seconds(value, &((session *)settings)->run.seconds, error);
}

static bool set_loop_timeout(void *settings, const char *value, rs_error *error)
{
    return parse_seconds(value, &((session *)settings)->run.guest.timeout, error);
}

static bool add_filter(void *settings, const char *value, rs_error *error)
{
    session *s = settings;
    (void)error;
    s->filters[s->filter_count++] = (char *)value;
    return true;
}

static bool set_list(void *settings, const char *value, rs_error *error)
{
    (void)value;
    (void)error;
    return ((session *)settings)->lists = true;
}

static const cli_option bench_options[] = {
    {"filter", "ARMS", "the same as naming arms after the options", add_filter},
    {"list", NULL, "name the arms and time nothing", set_list},
    {"code", "HEX", "time these bytes", set_code},
    {"asm", "TEXT", "time this assembly", set_asm},
    {"setup-code", "HEX", "run these bytes first, untimed", set_setup_code},
    {"setup-asm", "TEXT", "run this assembly first, untimed", set_setup_asm},
    {"cpl", "N", "the CPL of your code (default 0)", set_snippet_cpl},
    {"mode", "64|compat", "the mode of your code (default 64)", set_snippet_mode},
    {"working-set", "PAGES", "how many pages the tlb arms touch (default 64)", set_working_set},
    {"time", "SECONDS", "how long to go on making attempts (default 4)", set_time},
    {"attempts", "N", "make exactly so many instead, 9 or more", set_attempts},
    {"timeout", "SECONDS", "give up on a loop after this long (default 3; 0 is never)", set_loop_timeout},
    {"pin", "CPU", "the CPU to run on (default: where vmm starts)", set_pin},
    {0},
};

/* The snippet is copied many times over, so it must assemble to the same bytes a page further on. */
static bool check_movable(const user_code *code, rs_mode mode, rs_error *error)
{
    char *moved = NULL;
    uint8_t *bytes = NULL;
    size_t size = 0;
    moved = must(asprintf(&moved, ".skip %d; %s", X86_PAGE_SIZE, code->source) < 0 ? NULL : moved);
    bool assembled = assemble(moved, mode, &bytes, &size, error);
    bool same = assembled && size == X86_PAGE_SIZE + code->size &&
                memcmp(bytes + X86_PAGE_SIZE, code->bytes, code->size) == 0;
    free(bytes);
    free(moved);
    return same ||
           (assembled && rs_fail(error, "the snippet depends on its own address, but it runs at many; "
                                        "use [rip + label], or put the data in the set-up"));
}

static bool assemble_code(user_code *code, rs_mode mode, bool is_copied, rs_error *error)
{
    rs_error cause;
    return !code->source ||
           (assemble(code->source, mode, &code->bytes, &code->size, &cause) &&
            (!is_copied || check_movable(code, mode, &cause))) ||
           rs_fail(error, "%s: %s", code->option, cause.message);
}

static void show_progress(const char *arm, unsigned attempt, double fraction)
{
    if (arm)
        fprintf(stderr, ERASE_LINE "calibrating %s", arm);
    else
        fprintf(stderr, ERASE_LINE "attempt %u, %.0f%%", attempt, 100 * fraction);
}

static int measure(session *s)
{
    bench_run *run = &s->run;
    rs_error error;
    run->progress = isatty(STDERR_FILENO) ? show_progress : NULL;
    bool measured = bench_survey(&run->setting, s->cpu, &error) && bench_open(run, &error) &&
                    cli_confine(CONFINE_MANY_GUESTS, &error) && bench_measure(run, &error);
    fputs(run->progress ? ERASE_LINE : "", stderr);
    if (!measured)
        return cli_error("%s", error.message);
    if (s->output.format == FORMAT_JSON || s->output.format == FORMAT_CSV)
        bench_print_data(stdout, run, s->output.format);
    else
        bench_print_table(stdout, run, s->output.format);
    return s->body.option && !bench_is_timed(&run->rows[run->row_count - 1]) ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int choose_and_measure(session *s)
{
    rs_error error;
    bench_arm snippet;
    if (!s->body.option && (s->setup.option || s->places_snippet))
        return cli_error("%s is for your own code; give that with --code or --asm",
                         s->setup.option ? s->setup.option : "--cpl or --mode");
    if (((!s->body.option || s->filter_count > 0) &&
         !bench_select(&s->run, s->filters, s->filter_count, &error)) ||
        !assemble_code(&s->body, s->boot.mode, true, &error) ||
        !assemble_code(&s->setup, s->boot.mode, false, &error))
        return cli_error("%s", error.message);

    bench_piece setup = {s->setup.bytes, s->setup.size}, body = {s->body.bytes, s->body.size};
    if (s->body.option) {
        if (!bench_snippet_arm(&setup, &body, s->boot.cpl, s->boot.mode, &snippet, &error))
            return cli_error("%s", error.message);
        bench_add(&s->run, &snippet);
    }
    if (!s->lists)
        return measure(s);
    bench_print_list(stdout, &s->run);
    return EXIT_SUCCESS;
}

static int bench_main(int argc, char **argv)
{
    session s = {.run = {.seconds = 4, .guest = {.timeout = 3, .working_set = 64}},
                 .output.offered = 1 << FORMAT_JSON | 1 << FORMAT_CSV | 1 << FORMAT_MARKDOWN,
                 .cpu = -1,
                 .filters = must(calloc(argc, sizeof(char *)))};
    const cli_group groups[] = {{vendor_options, &s.run.config},
                                {raw_options, &s.run.config},
                                {bench_options, &s},
                                {format_options, &s.output},
                                {0}};
    for (int at = cli_parse(&bench_command, groups, argc, argv); at < argc; at++)
        s.filters[s.filter_count++] = argv[at];
    int status = choose_and_measure(&s);
    bench_close(&s.run);
    free(s.filters);
    free(s.body.bytes);
    free(s.setup.bytes);
    return status;
}

const cli_command bench_command = {
    .name = "bench",
    .operands = "[ARM]...",
    .summary = "Time the ways into the kernel against the ways out of the guest",
    .notes = "An ARM is a name, a part of one, a pattern such as 'exit-*', a group, guest or host.\n"
             "Formats: text, json, csv, markdown.\n"
             "Status: 0; 1 if your code could not be timed; 125 vmm could not do the job.\n",
    .run = bench_main,
};
