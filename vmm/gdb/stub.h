/* gdb's commands, answered from a copy of a stopped guest's registers. Pure: it needs neither KVM nor a
 * socket. */
#ifndef GDB_STUB_H
#define GDB_STUB_H

#include "gdb/packet.h"
#include "gdb/registers.h"

#define GDB_MAX_BREAKPOINTS 1024
#define GDB_MAX_WATCHPOINTS 16
#define GDB_MAX_WATCHED     64 /* bytes, for each */

typedef enum {
    GDB_STAY,
    GDB_CONTINUE,
    GDB_STEP,
    GDB_DETACH,
    GDB_KILL,
} gdb_action;

typedef struct {
    uint64_t address, size;
} gdb_watchpoint;

typedef struct {
    /* Set by the caller. The two functions are as rs_read and rs_write. */
    unsigned bits;
    void *context;
    size_t (*read)(void *context, uint64_t address, void *bytes, size_t size);
    size_t (*write)(void *context, uint64_t address, const void *bytes, size_t size);
    char stop_reply[40];

    /* Changed by gdb. */
    gdb_registers registers;
    uint64_t breakpoints[GDB_MAX_BREAKPOINTS];
    bool is_hardware[GDB_MAX_BREAKPOINTS]; /* only as gdb sees it: neither kind shows to the guest */
    size_t breakpoint_count;
    gdb_watchpoint watchpoints[GDB_MAX_WATCHPOINTS];
    size_t watchpoint_count;
    bool passes_signal; /* with the last GDB_CONTINUE or GDB_STEP */

    /* To be sent after each call below. */
    const char *output;
    size_t output_size;

    packet_reader reader;
    bool skips_acks;
    char sent[1 + PACKET_FRAMED_SIZE]; /* an acknowledgement and the last packet */
    size_t sent_size;
} gdb_stub;

/* Takes one byte from gdb, and says what the guest is to do. */
gdb_action gdb_stub_take(gdb_stub *stub, char byte);
/* Makes a packet of the stub's own accord. */
void gdb_stub_send(gdb_stub *stub, const char *payload);

#endif
