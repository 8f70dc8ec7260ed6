/* Whatever arrives on gdb's connection: first as it is, then with each line framed as a valid packet. */
#include "fuzz.h"

#include "gdb/stub.h"

#include <stdlib.h>
#include <string.h>

static uint8_t memory[3 * X86_PAGE_SIZE];

static size_t available(uint64_t address, size_t size)
{
    return address >= sizeof memory ? 0 : size < sizeof memory - address ? size : sizeof memory - address;
}

static size_t read_memory(void *context, uint64_t address, void *bytes, size_t size)
{
    (void)context;
    memset(bytes, 0, size); /* the whole buffer must be there */
    memcpy(bytes, memory + address % sizeof memory, available(address, size));
    return available(address, size);
}

static size_t write_memory(void *context, uint64_t address, const void *bytes, size_t size)
{
    (void)context;
    memcpy(memory + address % sizeof memory, bytes, available(address, size));
    return available(address, size);
}

/* Each answer must be acknowledgements and whole packets, and gdb can never change the processor's mode. */
static void feed(gdb_stub *stub, const char *bytes, size_t size)
{
    static packet_reader replies;
    for (size_t i = 0; i < size; i++) {
        gdb_stub_take(stub, bytes[i]);
        require(stub->output_size <= sizeof stub->sent);
        for (size_t j = 0; j < stub->output_size; j++)
            require(packet_take(&replies, stub->output[j]) != PACKET_CORRUPT && !replies.too_long);
        require(replies.state == READ_BETWEEN);
    }
    require(stub->breakpoint_count <= GDB_MAX_BREAKPOINTS && stub->watchpoint_count <= GDB_MAX_WATCHPOINTS);
    require(stub->registers.cpu.cr0 == 0 && stub->registers.cpu.efer == 0);
    for (size_t i = 0; i < stub->watchpoint_count; i++)
        require(stub->watchpoints[i].size <= GDB_MAX_WATCHED);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    gdb_stub stub = {
        .bits = size % 2 ? 32 : 64, .read = read_memory, .write = write_memory, .stop_reply = "S05"};
    memset(memory, 0, sizeof memory);
    feed(&stub, (const char *)data, size);

    char *text = take_text(&(fuzz_input){data, size}), *rest = text, framed[PACKET_FRAMED_SIZE];
    for (char *line; (line = strsep(&rest, "\n$#}*"));)
        if (*line && strlen(line) <= PACKET_SIZE)
            feed(&stub, framed, packet_frame(line, framed));
    free(text);
    return 0;
}
