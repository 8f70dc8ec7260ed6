/* What a Multiboot kernel is handed, from vmm's options or from QEMU's. */
#ifndef CLI_BOOT_H
#define CLI_BOOT_H

#include "cli/cli.h"

extern const cli_option boot_options[]; /* rs_boot: --append, --module, --initrd */

/* Releases what those options read. */
void boot_release(rs_boot *boot);

/* Rewrites -kernel, -append, -initrd and -m in place, and drops the options of QEMU's that mean nothing here.
 */
bool boot_translate_qemu(int *argc, char **argv, rs_error *error);

#endif
