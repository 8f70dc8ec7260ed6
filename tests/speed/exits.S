/* Writes TURNS times to PORT and exits. With MULTIBOOT it has a header, so that QEMU can run the same code. */
#include <ringside/abi.h>

	.intel_syntax noprefix
	.globl _start
#ifdef MULTIBOOT
	.set flags, 1 << 16			/* the addresses follow */
header:	.long 0x1badb002, flags, -0x1badb002 - flags
	.long header, header, 0, 0, _start
	.code32
#endif
_start:	mov ecx, TURNS
	mov al, '.'
1:	out PORT, al
	dec ecx
	jnz 1b
	xor eax, eax
	out RS_PORT_EXIT, al
