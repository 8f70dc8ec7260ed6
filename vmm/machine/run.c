/* The run loop: devices, checkpoints, the clock, and how a run ends. */
#include "machine/machine.h"

#include <string.h>

#define MILLISECOND      UINT64_C(1000000)
#define OUTPUT_DELAY     (10 * MILLISECOND)
#define MAX_OUTPUT_DELAY (500 * MILLISECOND)
#define FIRST_LOOK                                                                                           \
    (50 * MILLISECOND)                 /* at a guest that makes no exit; each later one waits twice as long  \
                                        */
#define IRQCHIP_LOOK (5 * MILLISECOND) /* its HLT makes no exit, and its serial port may have input */
#define MAX_SECONDS  1e9

typedef struct {
    rs_machine *machine;
    rs_result *result;
    uint64_t deadline; /* 0 is never, here and below */
    uint64_t output_due, output_delay;
    uint64_t look_due, look_interval;
    bool output_failed;
    bool flew_free; /* between the last checkpoint and the end */
    ending how;
} run;

static uint64_t earlier(uint64_t a, uint64_t b)
{
    return a && (!b || a < b) ? a : b;
}

static void set_alarm(run *r)
{
    rs_machine *machine = r->machine;
    uint64_t slice = persona_slice(&machine->persona);
    uint64_t when = earlier(earlier(r->deadline, r->output_due),
                            earlier(r->look_due, slice ? machine->checkpoint.time + slice : 0));
    machine->vm.attention = 0;
    alarm_set(&machine->alarm, when);
    if (machine->interrupted)
        machine->vm.attention = 1;
}

static void answer_device(run *r)
{
    rs_machine *machine = r->machine;
    const device_state *state = &machine->devices.state;
    const console *console = &machine->console;
    devices_access(&machine->devices, &machine->persona.exit);
    persona_trace_exit(&machine->persona);
    if (state->exited || state->builtin_called || console->held >= CONSOLE_HIGH_WATER ||
        console->input_taken == sizeof console->input) {
        persona_settle(&machine->persona);
    } else if (machine->persona.options.trace && console->held > 0 &&
               console->output[console->held - 1] == '\n') {
        r->output_due = 1; /* a line belongs next to the exits that wrote it */
        persona_settle(&machine->persona);
    } else if (console->held > 0 && !r->output_due) {
        r->output_due = alarm_now() + r->output_delay;
        set_alarm(r);
    }
}

static void replay(run *r)
{
    r->result->replays += !r->machine->persona.post_mortem;
    r->output_due = 0;
    checkpoint_roll_back(r->machine);
    set_alarm(r);
}

/* Passes the console on if the guest has been faithful since the checkpoint, and replays it if not. */
static bool vouch(run *r)
{
    r->flew_free = r->machine->persona.flew_free;
    if (!persona_audit(&r->machine->persona)) {
        replay(r);
        return false;
    }
    r->output_due = 0;
    r->output_failed = !console_commit(&r->machine->console);
    return true;
}

/* Checkpoints are kept to a small share of the time, however much memory the guest writes. */
static void commit(run *r)
{
    if (!vouch(r))
        return;
    uint64_t start = alarm_now();
    checkpoint_take(r->machine);
    r->output_delay = earlier(OUTPUT_DELAY + 50 * (alarm_now() - start), MAX_OUTPUT_DELAY);
}

static bool end_at(run *r, rs_end end, unsigned handler)
{
    r->how = (ending){end, handler};
    return true;
}

static bool has_ended_settled(run *r)
{
    rs_machine *machine = r->machine;
    device_state *state = &machine->devices.state;
    if (state->exited)
        return end_at(r, RS_END_EXIT_PORT, 0);
    int handler = state->builtin_called ? firmware_recognise(&machine->firmware, &machine->persona.model.cpu)
                                        : FIRMWARE_NOTHING;
    state->builtin_called = false;
    if (handler == FIRMWARE_SNIPPET_END)
        return end_at(r, RS_END_SNIPPET, 0);
    if (handler != FIRMWARE_NOTHING)
        return end_at(r, handler < X86_EXCEPTIONS ? RS_END_FAULT : RS_END_ENTERED, handler);
    if (machine->interrupted)
        return end_at(r, RS_END_INTERRUPTED, 0);
    return r->deadline && alarm_now() >= r->deadline && end_at(r, RS_END_TIMEOUT, 0);
}

static void keep_house(run *r)
{
    rs_machine *machine = r->machine;
    const persona *p = &machine->persona;
    uint64_t now = alarm_now();
    if (r->look_due && now >= r->look_due) {
        r->look_interval *= machine->vm.irqchip ? 1 : 2;
        r->look_due = now + r->look_interval;
    }
    uint64_t longest =
        earlier(persona_slice(p), p->flew_free && persona_speculates(p) ? 5 * r->output_delay : 0);
    bool output_is_due =
        machine->console.held >= CONSOLE_HIGH_WATER || (r->output_due && now >= r->output_due);
    if (p->wants_checkpoint || output_is_due ||
        machine->console.input_taken == sizeof machine->console.input ||
        (longest && now - machine->checkpoint.time >= longest))
        commit(r);
    devices_poll(&machine->devices);
    set_alarm(r);
}

static bool has_ended(run *r, persona_stop stop)
{
    switch (stop) {
    case STOP_DEVICE:
        answer_device(r);
        return false;
    case STOP_REPLAY:
        replay(r);
        return false;
    case STOP_HALTED:
        return end_at(r, RS_END_HALTED, 0);
    case STOP_SHUTDOWN:
        return end_at(r, RS_END_TRIPLE_FAULT, 0);
    case STOP_PAUSED:
        return end_at(r, RS_END_PAUSED, 0);
    case STOP_REFUSED:
        return end_at(r, RS_END_REFUSED, 0);
    default:
        if (has_ended_settled(r))
            return true;
        keep_house(r);
        return false;
    }
}

static bool run_to_end(run *r)
{
    persona_stop stop = STOP_NONE;
    set_alarm(r);
    while (!r->output_failed && persona_run(&r->machine->persona, &stop)) {
        /* An instruction can write to the exit port and then trap or halt, which no longer matters. */
        if (r->machine->devices.state.exited && stop != STOP_DEVICE && stop != STOP_REPLAY)
            stop = STOP_SETTLED;
        if (has_ended(r, stop) && vouch(r))
            return true;
    }
    return false;
}

/* A free flight does not see what led to its end. Running that last stretch again, guided and muted, does. */
static void hold_post_mortem(run *r, rs_run_options *options)
{
    rs_machine *machine = r->machine;
    options->write = NULL;
    r->deadline = earlier(r->deadline, alarm_now() + 1000 * MILLISECOND + 4 * r->result->nanoseconds);
    persona_begin_post_mortem(&machine->persona);
    do
        replay(r);
    while (run_to_end(r) && r->flew_free && r->how.end == r->result->end);
    verdict_complete(machine, r->how, r->result);
    machine->persona.model.cpu = r->result->cpu;
}

static bool check_options(const rs_machine *machine, const rs_run_options *options, rs_error *error)
{
    if (!(options->timeout >= 0))
        return rs_fail(error, "the timeout must be a number of seconds, or 0 for none");
    if (machine->config.raw &&
        (options->pace != RS_PACE_FAST || options->step_once || options->breakpoint_count > 0))
        return rs_fail(error, "stepping and breakpoints need the VMM to carry out entry instructions, which "
                              "--raw forbids; drop --raw");
    return true;
}

bool rs_run(rs_machine *machine, const rs_run_options *given, rs_result *result, rs_error *error)
{
    rs_run_options options = given ? *given : (rs_run_options){0};
    persona *p = &machine->persona;
    if (!check_options(machine, &options, error) || !machine_prepare(machine, error))
        return false;
    if (!alarm_start(&machine->alarm, &machine->vm))
        return machine_failure(machine, error);

    uint64_t start = alarm_now();
    run r = {.machine = machine, .result = result, .output_delay = OUTPUT_DELAY};
    if (options.timeout > 0 && options.timeout < MAX_SECONDS)
        r.deadline = start + (uint64_t)(options.timeout * 1e9);
    r.look_interval = machine->vm.irqchip ? IRQCHIP_LOOK : persona_speculates(p) ? FIRST_LOOK : 0;
    r.look_due = r.look_interval ? start + r.look_interval : 0;
    *result = (rs_result){.vendor = p->model.vendor->id, .raw = p->raw};
    machine->console.options = &options;
    machine->devices.state.exited = false;
    persona_begin(p, &options);
    persona_audit(p);
    checkpoint_take(machine);
    rs_instruction first = machine->has_run ? (rs_instruction){0} : persona_describe(p, &p->model.cpu);
    machine->has_run = true;

    bool ended = run_to_end(&r);
    result->nanoseconds = alarm_now() - start;
    if (ended) {
        verdict_read(machine, r.how, &first, result);
        if (r.flew_free && !options.skip_post_mortem && !r.output_failed && verdict_needs_post_mortem(result))
            hold_post_mortem(&r, &options);
        verdict_set_status(machine, result);
    }
    alarm_stop(&machine->alarm);
    machine->vm.attention = 0;
    machine->console.options = NULL;
    if (result->end == RS_END_INTERRUPTED)
        machine->interrupted = false;
    if (r.output_failed)
        return rs_fail(error, "the guest's console output could not be written");
    return !machine->vm.broken || machine_failure(machine, error);
}

void rs_interrupt(rs_machine *machine)
{
    machine->interrupted = true;
    alarm_set(&machine->alarm, 1);
}
