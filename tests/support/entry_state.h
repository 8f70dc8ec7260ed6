/* Random states in which one entry instruction is about to run, on the built-in machine. */
#ifndef SUPPORT_ENTRY_STATE_H
#define SUPPORT_ENTRY_STATE_H

#include "support/test.h"

typedef struct {
    const char *opcode; /* in hex, without its prefixes */
    char code[64];      /* all of the snippet */
    rs_cpu cpu;
    bool may_leave_ram; /* a target that it could go to has no RAM behind it */
    bool pops_tf;       /* TF is set in the flags that IRET or POPF would load */
} entry_state;

/* Loads the state that this seed stands for. */
entry_state load_entry_state(rs_machine *machine, uint64_t seed);

#endif
