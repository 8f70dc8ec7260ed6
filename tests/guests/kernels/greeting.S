/* A Multiboot kernel that prints its command line and halts, with EBX as it found it. */
#include "kernel.h"

	.code32
	ud2 /* the entry point is not the first byte */
_start:
	cmp $BOOT_MAGIC, %eax
	jne wrong
	cmpl $0x1234, PHYSICAL(initialised)
	jne wrong
	cmpl $0, PHYSICAL(cleared)
	jne wrong
#if MULTIBOOT == 1
	mov 16(%ebx), %esi
#else
	lea 8(%ebx), %esi
1:	cmpl $1, (%esi)
	je 2f
	add 4(%esi), %esi
	add $7, %esi
	and $~7, %esi
	jmp 1b
2:	add $8, %esi
#endif
print:
	lodsb
	test %al, %al
	jz done
	out %al, $RS_PORT_CONSOLE
	jmp print
done:
	hlt
wrong:
	ud2

	.data
initialised:
	.long 0x1234

	.bss
	.skip 0x3000
cleared:
	.long 0
