/* A Multiboot kernel that prints its command line, and then the string and first byte of each module. */
#include <ringside/abi.h>

#define MAGIC          0x1badb002
#define HAS_ADDRESSES  0x10000
#define INFO_LINE      16
#define INFO_MOD_COUNT 20
#define INFO_MODS      24
#define MODULE_STRING  8
#define MODULE_SIZE    16

	.intel_syntax noprefix
	.code32
	.globl _start
header:	.long MAGIC, HAS_ADDRESSES, -(MAGIC + HAS_ADDRESSES), header, header, 0, 0, _start

_start:	mov esp, 2 * RS_LOAD_ADDRESS
	mov esi, [ebx + INFO_LINE]
	call print
	mov ecx, [ebx + INFO_MOD_COUNT]
	mov edi, [ebx + INFO_MODS]
	jecxz 2f
1:	mov esi, [edi + MODULE_STRING]
	call print
	mov esi, [edi]
	lodsb
	out RS_PORT_CONSOLE, al
	add edi, MODULE_SIZE
	loop 1b
2:	hlt

/* Prints the string at ESI and a bar. */
1:	out RS_PORT_CONSOLE, al
print:	lodsb
	test al, al
	jnz 1b
	mov al, '|'
	out RS_PORT_CONSOLE, al
	ret
