/* The shelter's code, as data for the VMM to copy. The same bytes serve 32-bit and 64-bit mode. */
#include "persona/shelter_code.h"

	.intel_syntax noprefix
	.section .rodata
	.globl shelter_code
	.hidden shelter_code
shelter_code:
	.rept 256
1:	out SHELTER_PORT, al
	jmp 1b
	.endr

	.org shelter_code + SHELTER_WAIT
1:	hlt
	jmp 1b

	.org shelter_code + SHELTER_POLL
	nop
	nop
1:	out SHELTER_PORT, al
	jmp 1b

	.org shelter_code + SHELTER_SYSCALL
	syscall
	.org shelter_code + SHELTER_CODE_SIZE

	.section .note.GNU-stack, "", @progbits
