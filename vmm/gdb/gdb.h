/* Runs a guest under gdb's control. */
#ifndef GDB_GDB_H
#define GDB_GDB_H

#include "gdb/link.h"

/* The width of the registers that gdb will expect: that of an ELF image, or else of the code that starts. */
unsigned gdb_default_bits(const rs_machine *machine, const rs_image *image);

/*
 * As rs_run, from a stop at the first instruction to the guest's end, whether or not gdb stays for it. The
 * timeout counts only while the guest runs. If gdb kills the guest, the status is SIGKILL's.
 */
bool gdb_run(gdb_link *link, unsigned bits, rs_machine *machine, const rs_run_options *options,
             rs_result *result, rs_error *error);

#endif
