/* vmm run: one guest, its console and its verdict. */
#include "cli/confine.h"
#include "cli/options.h"
#include "cli/values.h"
#include "report/json.h"
#include "report/verdict.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MAX_KEPT_CONSOLE (64 << 20)

typedef struct {
    rs_config config;
    guest_settings guest;
    format_settings output;
    uint8_t *code;
    size_t code_size;

    rs_host host;
    FILE *kept; /* the console, when it is part of the result */
    char *console;
    size_t console_size;
    int write_errno;
    bool line_is_open;
} session;

static bool set_code(void *settings, const char *value, rs_error *error)
{
    session *s = settings;
    free(s->code);
    return parse_hex(value, &s->code, &s->code_size, error);
}

static const cli_option run_options[] = {
    {"code", "HEX", "run these bytes in place of an image", set_code},
    {0},
};

static bool write_console(void *context, const char *bytes, size_t size)
{
    session *s = context;
    s->line_is_open = bytes[size - 1] != '\n';
    if (s->kept)
        return ftell(s->kept) + size <= MAX_KEPT_CONSOLE && fwrite(bytes, 1, size, s->kept) == size;
    for (ssize_t done = 0; size > 0; bytes += done, size -= done) {
        done = write(STDOUT_FILENO, bytes, size);
        if (done < 0) {
            s->write_errno = errno;
            return false;
        }
    }
    return true;
}

static void interrupt(void *machine)
{
    rs_interrupt(machine);
}

static void print_json(session *s, rs_machine *machine, const rs_result *result)
{
    rs_host_probe(&s->host, machine);
    json_t *document = json_document("run", &s->host);
    json_add_result(document, result);
    fflush(s->kept);
    json_t *exact = json_stringn(s->console, s->console_size);
    char *spelt = exact ? NULL : text_visible(s->console, s->console_size, true);
    json_object_set_new(document, "console", exact ? exact : json_string(spelt));
    free(spelt);
    json_print(stdout, document);
}

static int run_guest(session *s, rs_machine *machine)
{
    rs_run_options options = {
        .timeout = s->guest.timeout, .pace = s->guest.pace, .context = s, .write = write_console};
    rs_result result;
    rs_error error;
    cli_catch_signals(interrupt, machine);
    bool ran = rs_run(machine, &options, &result, &error);
    cli_catch_signals(NULL, NULL);
    if (!ran && s->write_errno == EINTR)
        return RS_STATUS_SIGNAL + cli_caught_signal();
    if (!ran && s->write_errno)
        return cli_error("cannot write to standard output: %s", strerror(s->write_errno));
    if (!ran && s->kept && ftell(s->kept) > MAX_KEPT_CONSOLE / 2)
        return cli_error("the guest printed more than the %d MiB that a result can hold; use --format=text",
                         MAX_KEPT_CONSOLE >> 20);
    if (!ran)
        return cli_error("%s", error.message);

    if (result.end == RS_END_INTERRUPTED)
        result.status = RS_STATUS_SIGNAL + cli_caught_signal();
    if (s->kept) {
        print_json(s, machine, &result);
    } else {
        fputs(s->line_is_open && isatty(STDOUT_FILENO) && isatty(STDERR_FILENO) ? "\n" : "", stderr);
        verdict_print(stderr, &result);
    }
    return result.status;
}

static int run_main(int argc, char **argv)
{
    session s = {.guest = GUEST_DEFAULTS, .output.offered = 1 << FORMAT_JSON};
    const cli_group groups[] = {{vendor_options, &s.config},
                                {raw_options, &s.config},
                                {run_options, &s},
                                {guest_options, &s.guest},
                                {machine_options, &s.config},
                                {format_options, &s.output},
                                {0}};
    int first = cli_parse(&run_command, groups, argc, argv), operands = argc - first;
    rs_image *image = NULL;
    rs_machine *machine = NULL;
    rs_error error;
    if (s.code && operands > 0)
        rs_fail(&error,
                "--code stands in for an image, but '%s' was given too; put quotes round hex that has spaces",
                argv[first]);
    else if (operands > 1)
        rs_fail(&error, "run takes one image, but '%s' is a second; use vmm sweep for several",
                argv[first + 1]);
    else if (!s.code && operands == 0)
        rs_fail(&error,
                "no guest was given; name an image, or try vmm --vendor=amd --code 0f34 (see vmm --help)");
    else
        image = s.code ? rs_image_from_code(s.code, s.code_size, &error)
                       : rs_image_open(argv[first], s.guest.loader, &error);

    if (s.output.format == FORMAT_JSON) {
        s.kept = must(open_memstream(&s.console, &s.console_size));
        rs_host_query(&s.host);
    }
    bool loaded = image && (machine = rs_create(&s.config, &error)) &&
                  rs_load(machine, image, &s.guest.boot, &error) && cli_confine(CONFINE_ONE_GUEST, &error);
    int status = loaded ? run_guest(&s, machine) : cli_error("%s", error.message);
    rs_destroy(machine);
    rs_image_close(image);
    if (s.kept)
        fclose(s.kept);
    free(s.console);
    free(s.code);
    return status;
}

const cli_command run_command = {
    .name = "run",
    .operands = "IMAGE",
    .summary = "Run one guest as an Intel or an AMD processor",
    .notes = "The guest's console goes to standard output and the verdict to standard error. Formats: text, "
             "json.\n"
             "Status: 0 or the guest's own; 128 + signal for an exception (132 for #UD); 134 triple fault;\n"
             "124 timeout; 125 vmm could not do the job.\n",
    .run = run_main,
};
