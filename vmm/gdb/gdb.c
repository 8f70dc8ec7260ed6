/* Alternates between answering gdb and running the guest, and tells gdb why the guest stopped. */
#include "gdb/gdb.h"

#include "gdb/stub.h"
#include "report/place.h"
#include "report/text.h"
#include "report/verdict.h"

#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#define CTRL_C 3

typedef struct {
    gdb_link *link;
    rs_machine *machine;
    rs_run_options options;
    rs_result *result; /* of the last stretch, with the totals of them all */
    rs_error *error;
    gdb_stub stub;
    gdb_registers loaded;
    uint64_t spent;         /* of the timeout, in nanoseconds */
    bool is_fatal;          /* the run ends at this stop if gdb passes its signal on */
    bool expects_interrupt; /* the link has called rs_interrupt, and no run has ended by it yet */
    bool warned_of_width;
    uint8_t watched[GDB_MAX_WATCHPOINTS][GDB_MAX_WATCHED];
} session;

/* Where the guest is, after it was let go. */
typedef enum {
    GUEST_STOPPED,
    GUEST_ENDED,
    GUEST_ABANDONED, /* gdb has gone */
    GUEST_FAILED,
} guest_state;

static size_t read_memory(void *machine, uint64_t address, void *bytes, size_t size)
{
    return rs_read(machine, address, bytes, size);
}

static size_t write_memory(void *machine, uint64_t address, const void *bytes, size_t size)
{
    return rs_write(machine, address, bytes, size);
}

/* The protocol has numbers of its own, which are mostly Linux's. */
static int protocol_signal(int signal)
{
    return signal == SIGBUS ? 10 : signal == SIGSYS ? 12 : signal;
}

static void send_packet(session *s, const char *payload)
{
    gdb_stub_send(&s->stub, payload);
    link_send(s->link, s->stub.output, s->stub.output_size);
}

static void show_in_gdb(session *s, const char *text)
{
    char payload[PACKET_SIZE] = "O";
    packet_write_bytes(payload + 1, text, strnlen(text, sizeof payload / 2 - 1));
    send_packet(s, payload);
}

static guest_state stop_with(session *s, int signal, const char *cause)
{
    snprintf(s->stub.stop_reply, sizeof s->stub.stop_reply, "T%02x%s", protocol_signal(signal), cause);
    return GUEST_STOPPED;
}

/* gdb never passes SIGTRAP on, which suits a guest's INT3 but would retry a triple fault for ever. */
static guest_state stop_before_end(session *s)
{
    const rs_result *result = s->result;
    int signal = result->end == RS_END_TIMEOUT   ? SIGXCPU
                 : result->end == RS_END_REFUSED ? SIGSYS
                 : result->end == RS_END_FAULT   ? result->status - RS_STATUS_SIGNAL
                 : result->faults.count > 0      ? rs_vector_signal(result->faults.fault[0].vector)
                                                 : SIGABRT;
    char *text = NULL;
    size_t size = 0;
    FILE *out = must(open_memstream(&text, &size));
    verdict_print(out, result);
    fclose(out);
    show_in_gdb(s, text);
    free(text);
    s->is_fatal = true;
    s->spent = result->end == RS_END_TIMEOUT ? 0 : s->spent;
    return stop_with(s, result->end == RS_END_TRIPLE_FAULT && signal == SIGTRAP ? SIGABRT : signal, "");
}

static bool load_registers(session *s)
{
    if (s->is_fatal)
        rs_cpu_at_event(s->machine, s->result, &s->loaded.cpu);
    else
        rs_get_cpu(s->machine, &s->loaded.cpu);
    bool loaded = rs_get_fpu(s->machine, s->loaded.fpu, s->error);
    s->stub.registers = s->loaded;
    return loaded;
}

static bool store_registers(session *s)
{
    const gdb_registers *now = &s->stub.registers;
    rs_set_cpu(s->machine, &now->cpu);
    return memcmp(now->fpu, s->loaded.fpu, sizeof now->fpu) == 0 ||
           rs_set_fpu(s->machine, now->fpu, s->error);
}

static bool run_stretch(session *s, bool one_step, size_t breakpoints)
{
    rs_result *total = s->result, part;
    rs_run_options options = s->options;
    double left = options.timeout - (double)s->spent / 1e9;
    if (options.timeout > 0)
        options.timeout = left > 1e-9 ? left : 1e-9;
    options.step_once = one_step;
    options.breakpoints = s->stub.breakpoints;
    options.breakpoint_count = breakpoints;
    if (!rs_run(s->machine, &options, &part, s->error))
        return false;
    s->spent += part.nanoseconds;
    part.nanoseconds += total->nanoseconds;
    part.corrections += total->corrections;
    part.replays += total->replays;
    for (unsigned reason = 0; reason < RS_EXIT_REASONS; reason++)
        part.exits[reason] += total->exits[reason];
    *total = part;
    return true;
}

/* A step into a built-in exception handler is a fault that the guest did not handle. */
static bool is_in_builtin_fault(session *s)
{
    uint8_t code[RS_HANDLER_SIZE];
    uint64_t rip = s->result->cpu.rip;
    return s->result->end == RS_END_PAUSED && place_handler(rip) >= 0 &&
           place_handler(rip) < X86_EXCEPTIONS &&
           place_is_builtin_code(code, rs_read(s->machine, rip, code, sizeof code));
}

/* Returns the first watchpoint whose bytes are not what they were at the last call. */
static const gdb_watchpoint *poll_watchpoints(session *s)
{
    const gdb_watchpoint *changed = NULL;
    for (size_t i = s->stub.watchpoint_count; i-- > 0;) {
        const gdb_watchpoint *watch = &s->stub.watchpoints[i];
        uint8_t now[GDB_MAX_WATCHED] = {0};
        rs_read(s->machine, watch->address, now, watch->size);
        changed = memcmp(now, s->watched[i], sizeof now) != 0 ? watch : changed;
        memcpy(s->watched[i], now, sizeof now);
    }
    return changed;
}

static const char *breakpoint_here(const session *s)
{
    rs_cpu cpu;
    rs_get_cpu(s->machine, &cpu);
    uint64_t linear = cpu.rip + (rs_code_bits(&cpu) == 64 ? 0 : cpu.segment[RS_CS].base);
    for (size_t i = 0; i < s->stub.breakpoint_count; i++)
        if (s->stub.breakpoints[i] == linear)
            return linear != cpu.rip ? "" : s->stub.is_hardware[i] ? "hwbreak:;" : "swbreak:;";
    return NULL;
}

/* While the guest runs, gdb sends nothing but Ctrl-C. LINK_BYTE means that it has. */
static link_state poll_link(session *s)
{
    char byte = 0;
    link_state state;
    while ((state = link_receive(s->link, false, &byte)) == LINK_BYTE && byte != CTRL_C)
        continue;
    return state;
}

static bool was_own_interrupt(session *s)
{
    bool own = s->result->end == RS_END_INTERRUPTED && s->expects_interrupt;
    s->expects_interrupt &= !own;
    return own;
}

static guest_state let_go(session *s, bool one_step)
{
    poll_watchpoints(s);
    for (;;) {
        const char *cause = one_step ? NULL : breakpoint_here(s);
        if (cause)
            return stop_with(s, SIGTRAP, cause);
        link_arm(s->machine);
        link_state heard = poll_link(s);
        bool ran = heard != LINK_IDLE ||
                   (run_stretch(s, one_step || s->stub.watchpoint_count > 0, s->stub.breakpoint_count) &&
                    (!is_in_builtin_fault(s) || run_stretch(s, true, 0)));
        s->expects_interrupt |= link_disarm();
        if (!ran)
            return GUEST_FAILED;
        if (heard != LINK_IDLE)
            return heard == LINK_CLOSED ? GUEST_ABANDONED : stop_with(s, SIGINT, "");

        rs_end end = s->result->end;
        if (end == RS_END_FAULT || end == RS_END_TRIPLE_FAULT || end == RS_END_TIMEOUT ||
            end == RS_END_REFUSED)
            return stop_before_end(s);
        if (end != RS_END_PAUSED && !was_own_interrupt(s))
            return GUEST_ENDED;
        const gdb_watchpoint *watch = poll_watchpoints(s);
        rs_text hit = {""};
        if (watch)
            snprintf(hit.text, sizeof hit.text, "watch:%" PRIx64 ";", watch->address);
        if (watch || (one_step && (end == RS_END_PAUSED || s->result->cpu.rip != s->stub.registers.cpu.rip)))
            return stop_with(s, SIGTRAP, hit.text);
    }
}

/* The description cannot change once gdb has it. */
static void warn_of_width(session *s)
{
    if (s->stub.bits == 32 && rs_mode_of(&s->loaded.cpu) == RS_MODE_64 && !s->warned_of_width) {
        show_in_gdb(s, "vmm: the guest is in 64-bit mode, of which gdb sees half; use --gdb-arch=x86-64\n");
        s->warned_of_width = true;
    }
}

/* GDB_STAY means that a signal ended the wait. */
static gdb_action answer_gdb(session *s)
{
    gdb_action action = GDB_STAY;
    while (action == GDB_STAY) {
        char byte = 0;
        link_state state = link_receive(s->link, true, &byte);
        if (state != LINK_BYTE)
            return state == LINK_CLOSED ? GDB_DETACH : GDB_STAY;
        action = gdb_stub_take(&s->stub, byte);
        link_send(s->link, s->stub.output, s->stub.output_size);
    }
    return action;
}

static void report_end(session *s)
{
    const rs_result *result = s->result;
    bool by_signal = result->end == RS_END_FAULT || result->end == RS_END_TRIPLE_FAULT ||
                     result->end == RS_END_INTERRUPTED;
    char payload[16];
    snprintf(payload, sizeof payload, "%c%02x", by_signal ? 'X' : 'W',
             by_signal ? protocol_signal(result->status - RS_STATUS_SIGNAL) : result->status);
    send_packet(s, payload);
}

static bool run_without_gdb(session *s)
{
    link_close(s->link);
    bool ran = true;
    while ((ran = run_stretch(s, false, 0)) && was_own_interrupt(s))
        continue;
    return ran;
}

/* A run that is interrupted before it starts says where the guest is. */
static bool end_here(session *s, bool killed)
{
    rs_interrupt(s->machine);
    bool ran = run_stretch(s, true, 0);
    if (killed && s->result->end == RS_END_INTERRUPTED)
        s->result->status = RS_STATUS_SIGNAL + SIGKILL;
    return ran;
}

static bool debug(session *s)
{
    stop_with(s, SIGTRAP, "");
    for (bool is_first = true; load_registers(s); is_first = false) {
        if (!is_first) {
            warn_of_width(s);
            send_packet(s, s->stub.stop_reply);
        }
        gdb_action action = answer_gdb(s);
        bool resumes = action == GDB_CONTINUE || action == GDB_STEP;
        if (s->is_fatal && resumes && s->stub.passes_signal)
            report_end(s);
        if (s->is_fatal && (!resumes || s->stub.passes_signal))
            return true;
        s->is_fatal = false;
        if (!store_registers(s))
            return false;
        if (action == GDB_KILL || action == GDB_STAY)
            return end_here(s, action == GDB_KILL);

        guest_state state = resumes ? let_go(s, action == GDB_STEP) : GUEST_ABANDONED;
        if (state == GUEST_ENDED)
            report_end(s);
        if (state != GUEST_STOPPED)
            return state == GUEST_ABANDONED ? run_without_gdb(s) : state == GUEST_ENDED;
    }
    return false;
}

unsigned gdb_default_bits(const rs_machine *machine, const rs_image *image)
{
    rs_cpu cpu;
    rs_get_cpu(machine, &cpu);
    return rs_image_bits(image) ? rs_image_bits(image) : rs_code_bits(&cpu) == 64 ? 64 : 32;
}

bool gdb_run(gdb_link *link, unsigned bits, rs_machine *machine, const rs_run_options *options,
             rs_result *result, rs_error *error)
{
    session s = {.link = link,
                 .machine = machine,
                 .options = *options,
                 .result = result,
                 .error = error,
                 .stub = {.bits = bits, .context = machine, .read = read_memory, .write = write_memory}};
    *result = (rs_result){0};
    bool ran = debug(&s);
    link_close(link);
    return ran;
}
