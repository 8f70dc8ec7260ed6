/* Loads its IDT with an LIDT that is written at run time, after a long stretch with no exit. */
// intel: S S
// amd: 6 6
#define NO_LIDT
#include "own_tables.h"

	mov ecx, 300000
1:	dec ecx
	jnz 1b
	mov eax, 0xc318010f ^ 0x55555555	/* lidt [rax]; ret */
	xor eax, 0x55555555
	mov [SCRATCH], eax
	mov eax, offset idtr
	mov ebx, SCRATCH
	call rbx
	.irp cpl, 0, 3
	try \cpl
	sysenter
	end_try
	.endr
	finish
