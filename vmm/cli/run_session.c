/* vmm run: joins one guest to its console, its trace and its debugger, and prints how it ended. */
#include "cli/assemble.h"
#include "cli/confine.h"
#include "cli/console.h"
#include "cli/run.h"
#include "cli/whole_file.h"
#include "gdb/gdb.h"
#include "report/json.h"
#include "report/verdict.h"
#include "trace/trace.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    const run_settings *settings;
    bool is_json;
    rs_host host;
    rs_image *image;
    rs_machine *machine;
    stdio_console console;
    trace *trace;
    whole_file perfetto;
    gdb_link link;
    rs_result result;
    rs_error error;
} session;

static bool write_console(void *context, const char *bytes, size_t size)
{
    return stdio_console_write(&((session *)context)->console, bytes, size);
}

static size_t read_console(void *context, char *bytes, size_t capacity)
{
    return stdio_console_read(&((session *)context)->console, bytes, capacity);
}

static bool has_input(void *context)
{
    return stdio_console_has_input(&((session *)context)->console);
}

static void on_event(void *context, const rs_event *event)
{
    trace_event(((session *)context)->trace, event);
}

static void interrupt(void *machine)
{
    rs_interrupt(machine);
}

static rs_image *open_image(const run_settings *settings, rs_error *error)
{
    if (settings->path)
        return rs_image_open(settings->path, settings->guest.loader, error);
    if (settings->code)
        return rs_image_from_code(settings->code, settings->code_size, error);
    uint8_t *code = NULL;
    size_t size = 0;
    rs_error cause;
    if (!assemble(settings->assembly, settings->guest.boot.mode, &code, &size, &cause)) {
        rs_fail(error, "--asm: %s", cause.message);
        return NULL;
    }
    rs_image *image = rs_image_from_code(code, size, error);
    free(code);
    return image;
}

static void open_trace(session *s)
{
    const run_settings *settings = s->settings;
    trace_settings wanted = {.out[TRACE_PERFETTO] = s->perfetto.out,
                             .shows_all = settings->traces_all,
                             .shows_steps = settings->steps};
    if (settings->traces)
        wanted.out[s->is_json ? TRACE_JSON : TRACE_TEXT] = s->is_json ? stdout : stderr;
    s->trace = trace_open(&wanted, s->machine, s->image);
}

static bool wait_for_gdb(session *s)
{
    if (!link_listen(&s->link, s->settings->gdb_port, &s->error))
        return false;
    fprintf(stderr, "vmm: waiting for gdb: target remote 127.0.0.1:%u\n", s->link.port);
    fflush(stderr);
    return link_accept(&s->link, &s->error);
}

/* Everything that a confined process cannot do. */
static bool prepare(session *s)
{
    const run_settings *settings = s->settings;
    if (!(s->image = open_image(settings, &s->error)) ||
        (settings->perfetto && !whole_file_open(&s->perfetto, settings->perfetto, &s->error)) ||
        !(s->machine = rs_create(&settings->config, &s->error)) ||
        !rs_load(s->machine, s->image, &settings->guest.boot, &s->error))
        return false;
    if (s->is_json)
        rs_host_query(&s->host);
    if (settings->traces || settings->perfetto)
        open_trace(s);
    return (!settings->debugs || wait_for_gdb(s)) && cli_confine(CONFINE_ONE_GUEST, &s->error);
}

static bool run_guest(session *s)
{
    const run_settings *settings = s->settings;
    rs_run_options options = {.timeout = settings->guest.timeout,
                              .pace = settings->guest.pace,
                              .context = s,
                              .write = write_console,
                              .read = read_console,
                              .has_input = has_input,
                              .trace = s->trace ? on_event : NULL};
    unsigned bits = settings->gdb_bits ? settings->gdb_bits : gdb_default_bits(s->machine, s->image);
    cli_catch_signals(interrupt, s->machine);
    bool ran = settings->debugs ? gdb_run(&s->link, bits, s->machine, &options, &s->result, &s->error)
                                : rs_run(s->machine, &options, &s->result, &s->error);
    cli_catch_signals(NULL, NULL);
    if (ran && s->result.end == RS_END_INTERRUPTED && cli_caught_signal())
        s->result.status = RS_STATUS_SIGNAL + cli_caught_signal();
    return ran;
}

static bool finish_outputs(session *s, bool ran)
{
    if (s->trace)
        trace_finish(s->trace);
    stdio_console_finish(&s->console);
    if (stdio_console_failed(&s->console, &s->error) || !ran)
        return false;
    int failure = s->trace ? trace_failure(s->trace, s->is_json ? TRACE_JSON : TRACE_TEXT) : 0;
    if (failure) {
        clearerr(stdout); /* it is reported here, once */
        return rs_fail(&s->error, "cannot write the trace: %s", strerror(failure));
    }
    return !s->perfetto.out ||
           whole_file_commit(&s->perfetto, trace_failure(s->trace, TRACE_PERFETTO), &s->error);
}

/* A trace can be larger than memory, so it is the first field, and the document is printed after it. */
static void begin_json_with_trace(void)
{
    fputs("{\n  \"trace\": ", stdout);
}

static void end_json_with_trace(json_t *document)
{
    char *text = NULL;
    size_t size = 0;
    FILE *out = must(open_memstream(&text, &size));
    json_print(out, document);
    fclose(out);
    printf(",%s", (char *)must(text) + strlen("{"));
    free(text);
}

static void print_json(session *s, const scene *at_fault)
{
    rs_host_probe(&s->host, s->machine);
    json_t *document = json_document("run", &s->host);
    json_add_result(document, &s->result);
    scene_add_json(document, at_fault);
    json_object_set_new(document, "console", stdio_console_json(&s->console));
    if (s->settings->traces) {
        json_object_set_new(document, "trace_summary", trace_json_summary(s->trace));
        end_json_with_trace(document);
    } else {
        json_print(stdout, document);
    }
}

static int run_and_report(session *s)
{
    bool streams_json = s->is_json && s->settings->traces;
    if (streams_json)
        begin_json_with_trace();
    if (s->trace)
        trace_start(s->trace);
    if (!finish_outputs(s, run_guest(s))) {
        if (streams_json && !trace_failure(s->trace, TRACE_JSON))
            end_json_with_trace(must(json_pack("{so}", "error", json_text(s->error.message))));
        /* A signal ends a write that was waiting for its reader. */
        return cli_caught_signal() ? RS_STATUS_SIGNAL + cli_caught_signal()
                                   : cli_error("%s", s->error.message);
    }

    scene at_fault;
    scene_capture(s->machine, s->image, &s->result, &at_fault);
    if (s->is_json) {
        print_json(s, &at_fault);
        return s->result.status;
    }
    if (s->settings->traces)
        trace_print_summary(s->trace, stderr);
    verdict_print_with_scene(stderr, &s->result, &at_fault);
    bool lost_summary = s->settings->traces && (fflush(stderr) != 0 || ferror(stderr));
    return lost_summary ? RS_STATUS_ERROR : s->result.status;
}

int run_session(const run_settings *settings)
{
    static char buffer[1 << 16];
    session s = {.settings = settings, .is_json = settings->output.format == FORMAT_JSON, .link.socket = -1};
    bool is_long = settings->traces && !s.is_json && !isatty(STDERR_FILENO);
    setvbuf(stderr, buffer, is_long ? _IOFBF : _IOLBF, sizeof buffer);
    stdio_console_open(&s.console, s.is_json, settings->traces);
    int status = prepare(&s) ? run_and_report(&s) : cli_error("%s", s.error.message);
    link_close(&s.link);
    whole_file_close(&s.perfetto);
    trace_close(s.trace);
    rs_destroy(s.machine);
    rs_image_close(s.image);
    stdio_console_close(&s.console);
    return status;
}
