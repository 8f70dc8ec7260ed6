/* The built-in machine: the tables, handlers and MSRs that make a bare instruction meaningful. */
#ifndef MACHINE_FIRMWARE_H
#define MACHINE_FIRMWARE_H

#include "kvm/ram.h"

typedef struct {
    uint8_t *page_tables; /* as they are installed */
    size_t page_tables_size;
    bool paged;           /* they are in RAM */
    uint64_t snippet_end; /* or 0 */
} firmware;

bool firmware_open(firmware *f, uint64_t ram_size);
void firmware_close(firmware *f);

/* Writes the tables into cleared RAM and gives the state that uses them, but for RIP and RSP. */
void firmware_install(firmware *f, ram *ram, rs_mode mode, unsigned cpl, rs_cpu *cpu);
void firmware_end_snippet(firmware *f, ram *ram, uint64_t address);
/* Whether something has written to the built-in page tables. */
bool firmware_tables_changed(const firmware *f, ram *ram);

enum {
    FIRMWARE_NOTHING = -1,
    FIRMWARE_SNIPPET_END = RS_HANDLER_COUNT,
};

/* After a write to RS_PORT_BUILTIN: the index of the handler that made it, or one of the two above. RIP is
 * put back. */
int firmware_recognise(const firmware *f, rs_cpu *cpu);
/* Whether the guest has kept this gate but replaced the GDT that it needs. */
bool firmware_gate_is_stranded(ram *ram, const rs_cpu *cpu, uint8_t vector);

#endif
