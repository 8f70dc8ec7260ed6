/* The built-in machine's code, as data for the VMM to copy. The same bytes serve 32-bit and 64-bit mode. */
#include <ringside/abi.h>

	.intel_syntax noprefix
	.section .rodata
	.globl firmware_handlers
	.hidden firmware_handlers
/* Each handler only reports. The first also serves as the end of a snippet. */
firmware_handlers:
	.rept RS_HANDLER_COUNT
1:	out RS_PORT_BUILTIN, al
	jmp 1b
	.endr

	.section .note.GNU-stack, "", @progbits
