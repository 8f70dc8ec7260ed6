/* The command table, and one function for each command. An empty reply means "not supported". */
#include "gdb/stub.h"

#include <stdio.h>
#include <string.h>

#define OK          "OK"
#define BAD_ADDRESS "E0e"
#define BAD_REQUEST "E16"
#define NO_ROOM     "E1c"

typedef struct {
    gdb_stub *stub;
    const char *text; /* what is left of the packet */
    char reply[PACKET_SIZE + 1];
} request;

static bool take(request *r, char separator)
{
    return *r->text == separator && r->text++;
}

static bool take_range(request *r, uint64_t *start, uint64_t *size)
{
    return packet_read_number(&r->text, start) && take(r, ',') && packet_read_number(&r->text, size);
}

static const char *list_features(request *r)
{
    snprintf(r->reply, sizeof r->reply,
             "PacketSize=%x;qXfer:features:read+;swbreak+;hwbreak+;QStartNoAckMode+", PACKET_SIZE);
    return r->reply;
}

static const char *skip_acks(request *r)
{
    r->stub->skips_acks = true;
    return OK;
}

static const char *read_description(request *r)
{
    char xml[GDB_MAX_DESCRIPTION];
    uint64_t offset = 0, size = 0;
    registers_describe(r->stub->bits, xml);
    if (!take_range(r, &offset, &size) || offset > strlen(xml))
        return BAD_REQUEST;
    size = size < PACKET_SIZE ? size : PACKET_SIZE - 1;
    snprintf(r->reply, sizeof r->reply, "%c%.*s", offset + size < strlen(xml) ? 'm' : 'l', (int)size,
             xml + offset);
    return r->reply;
}

static const char *repeat_stop(request *r)
{
    return r->stub->stop_reply;
}

static const char *read_registers(request *r)
{
    uint8_t value[GDB_MAX_REGISTER];
    char *end = r->reply;
    for (size_t number = 0, size; (size = registers_get(&r->stub->registers, r->stub->bits, number, value));
         number++)
        end = packet_write_bytes(end, value, size);
    return r->reply;
}

static const char *read_register(request *r)
{
    uint8_t value[GDB_MAX_REGISTER];
    uint64_t number = 0;
    size_t size = packet_read_number(&r->text, &number)
                      ? registers_get(&r->stub->registers, r->stub->bits, number, value)
                      : 0;
    packet_write_bytes(r->reply, value, size);
    return size > 0 ? r->reply : BAD_REQUEST;
}

static bool take_register(request *r, gdb_registers *registers, uint64_t number)
{
    uint8_t value[GDB_MAX_REGISTER];
    size_t size = registers_get(registers, r->stub->bits, number, value);
    return packet_read_bytes(&r->text, value, size) && registers_set(registers, r->stub->bits, number, value);
}

static const char *write_registers(request *r)
{
    gdb_registers changed = r->stub->registers;
    for (uint64_t number = 0; *r->text; number++)
        if (!take_register(r, &changed, number))
            return BAD_REQUEST;
    r->stub->registers = changed;
    return OK;
}

static const char *write_register(request *r)
{
    uint64_t number = 0;
    return packet_read_number(&r->text, &number) && take(r, '=') &&
                   take_register(r, &r->stub->registers, number)
               ? OK
               : BAD_REQUEST;
}

static const char *read_memory(request *r)
{
    uint8_t bytes[PACKET_SIZE / 2];
    uint64_t address = 0, size = 0;
    if (!take_range(r, &address, &size))
        return BAD_REQUEST;
    size = r->stub->read(r->stub->context, address, bytes, size < sizeof bytes ? size : sizeof bytes);
    packet_write_bytes(r->reply, bytes, size);
    return size > 0 ? r->reply : BAD_ADDRESS;
}

static const char *write_memory(request *r)
{
    uint8_t bytes[PACKET_SIZE / 2];
    uint64_t address = 0, size = 0;
    if (!take_range(r, &address, &size) || !take(r, ':') || size > sizeof bytes ||
        !packet_read_bytes(&r->text, bytes, size))
        return BAD_REQUEST;
    return r->stub->write(r->stub->context, address, bytes, size) == size ? OK : BAD_ADDRESS;
}

/* Inserting or removing twice must be the same as doing it once. */
static const char *change_breakpoint(gdb_stub *stub, uint64_t address, bool is_hardware, bool inserts)
{
    size_t at = 0;
    while (at < stub->breakpoint_count &&
           (stub->breakpoints[at] != address || stub->is_hardware[at] != is_hardware))
        at++;
    if (inserts && at == GDB_MAX_BREAKPOINTS)
        return NO_ROOM;
    if (inserts && at == stub->breakpoint_count) {
        stub->breakpoints[at] = address;
        stub->is_hardware[stub->breakpoint_count++] = is_hardware;
    } else if (!inserts && at < stub->breakpoint_count) {
        stub->breakpoints[at] = stub->breakpoints[--stub->breakpoint_count];
        stub->is_hardware[at] = stub->is_hardware[stub->breakpoint_count];
    }
    return OK;
}

static const char *change_watchpoint(gdb_stub *stub, gdb_watchpoint watch, bool inserts)
{
    size_t at = 0;
    while (at < stub->watchpoint_count && memcmp(&stub->watchpoints[at], &watch, sizeof watch) != 0)
        at++;
    if (inserts && (at == GDB_MAX_WATCHPOINTS || watch.size > GDB_MAX_WATCHED))
        return NO_ROOM;
    if (inserts && at == stub->watchpoint_count)
        stub->watchpoints[stub->watchpoint_count++] = watch;
    else if (!inserts && at < stub->watchpoint_count)
        stub->watchpoints[at] = stub->watchpoints[--stub->watchpoint_count];
    return OK;
}

static const char *change_point(request *r, bool inserts)
{
    enum {
        SOFTWARE,
        HARDWARE,
        WRITE_WATCH
    };
    uint64_t type = 0, address = 0, size = 0;
    if (!packet_read_number(&r->text, &type) || !take(r, ',') || !take_range(r, &address, &size))
        return BAD_REQUEST;
    if (type == WRITE_WATCH)
        return change_watchpoint(r->stub, (gdb_watchpoint){address, size}, inserts);
    return type == SOFTWARE || type == HARDWARE
               ? change_breakpoint(r->stub, address, type == HARDWARE, inserts)
               : "";
}

static const char *insert_point(request *r)
{
    return change_point(r, true);
}

static const char *remove_point(request *r)
{
    return change_point(r, false);
}

static const char *resume(request *r)
{
    uint64_t address = 0;
    r->stub->passes_signal = false;
    if (packet_read_number(&r->text, &address))
        r->stub->registers.cpu.rip = address;
    return NULL;
}

static const char *resume_with_signal(request *r)
{
    uint64_t signal = 0;
    packet_read_number(&r->text, &signal);
    take(r, ';');
    resume(r);
    r->stub->passes_signal = signal != 0;
    return NULL;
}

static const struct command {
    const char *prefix;
    const char *(*answer)(request *r); /* NULL from it, or in its place with no `reply`, is silence */
    const char *reply;
    gdb_action action;
} commands[] = {
    {.prefix = "qSupported", .answer = list_features},
    {.prefix = "QStartNoAckMode", .answer = skip_acks},
    {.prefix = "qXfer:features:read:target.xml:", .answer = read_description},
    {.prefix = "qAttached", .reply = "1"}, /* so that quitting gdb lets the guest go on */
    {.prefix = "H", .reply = OK},
    {.prefix = "T", .reply = OK},
    {.prefix = "?", .answer = repeat_stop},
    {.prefix = "g", .answer = read_registers},
    {.prefix = "G", .answer = write_registers},
    {.prefix = "p", .answer = read_register},
    {.prefix = "P", .answer = write_register},
    {.prefix = "m", .answer = read_memory},
    {.prefix = "M", .answer = write_memory},
    {.prefix = "Z", .answer = insert_point},
    {.prefix = "z", .answer = remove_point},
    {.prefix = "c", .answer = resume, .action = GDB_CONTINUE},
    {.prefix = "C", .answer = resume_with_signal, .action = GDB_CONTINUE},
    {.prefix = "s", .answer = resume, .action = GDB_STEP},
    {.prefix = "S", .answer = resume_with_signal, .action = GDB_STEP},
    {.prefix = "D", .reply = OK, .action = GDB_DETACH},
    {.prefix = "vKill", .reply = OK, .action = GDB_KILL},
    {.prefix = "k", .action = GDB_KILL},
    {.prefix = "", .reply = ""},
};

static void set_output(gdb_stub *stub, const char *bytes, size_t size)
{
    stub->output = bytes;
    stub->output_size = size;
}

void gdb_stub_send(gdb_stub *stub, const char *payload)
{
    stub->sent_size = packet_frame(payload, stub->sent + 1);
    set_output(stub, stub->sent + 1, stub->sent_size);
}

static gdb_action answer(gdb_stub *stub)
{
    const struct command *command = commands;
    bool acks = !stub->skips_acks;
    while (strncmp(stub->reader.payload, command->prefix, strlen(command->prefix)) != 0)
        command++;
    request r = {.stub = stub, .text = stub->reader.payload + strlen(command->prefix)};
    const char *reply = command->answer ? command->answer(&r) : command->reply;
    if (reply)
        gdb_stub_send(stub, reply);
    stub->sent[0] = '+';
    if (acks)
        set_output(stub, stub->sent, 1 + stub->output_size);
    return command->action;
}

gdb_action gdb_stub_take(gdb_stub *stub, char byte)
{
    packet_event event = packet_take(&stub->reader, byte);
    set_output(stub, "", 0);
    if (event == PACKET_CORRUPT && !stub->skips_acks)
        set_output(stub, "-", 1);
    else if (event == PACKET_REFUSED && !stub->skips_acks)
        set_output(stub, stub->sent + 1, stub->sent_size);
    return event == PACKET_WHOLE ? answer(stub) : GDB_STAY;
}
