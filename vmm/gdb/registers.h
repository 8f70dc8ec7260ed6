/* The registers that gdb is told of, for x86-64 or for i386. Pure. */
#ifndef GDB_REGISTERS_H
#define GDB_REGISTERS_H

#include <ringside/ringside.h>

typedef struct {
    rs_cpu cpu;
    uint8_t fpu[RS_FPU_SIZE];
} gdb_registers;

#define GDB_MAX_REGISTER    16
#define GDB_MAX_DESCRIPTION 8192

/* Writes the target description, as a string. `bits` is 32 or 64, here and below. */
void registers_describe(unsigned bits, char xml[GDB_MAX_DESCRIPTION]);
/* Returns the size of register `number`, or 0 if there is none. */
size_t registers_get(const gdb_registers *r, unsigned bits, uint64_t number, uint8_t value[GDB_MAX_REGISTER]);
/* False for a change to a register that cannot be changed alone, such as a selector or CR0. */
bool registers_set(gdb_registers *r, unsigned bits, uint64_t number, const uint8_t value[GDB_MAX_REGISTER]);

#endif
