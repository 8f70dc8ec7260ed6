/* What the test kernels share: the Multiboot header that MULTIBOOT and ADDRESSES choose, and a few macros. */
#include <ringside/abi.h>
#include <ringside/x86.h>

#define PHYSICAL(symbol) ((symbol) - OFFSET)

#define PIC_COMMAND      0x20
#define PIC_DATA         0x21
#define END_OF_INTERRUPT 0x20

.macro put port, value
	mov $\value, %al
	mov $\port, %dx
	out %al, %dx
.endm

#ifdef MULTIBOOT
	.section .multiboot, "a"
	.balign 8
header:
#if MULTIBOOT == 1
#define BOOT_MAGIC 0x2badb002
#ifdef ADDRESSES
	.long 0x1badb002, 0x10003, -(0x1badb002 + 0x10003)
	.long header, header, data_end, bss_end, _start
#else
	.long 0x1badb002, 3, -(0x1badb002 + 3)
#endif
#else
#define BOOT_MAGIC 0x36d76289
	.long 0xe85250d6, 0, 1f - header, 0x100000000 - (0xe85250d6 + 1f - header)
	.long 1, 12, 6, 0 /* the memory map is required */
#ifdef ADDRESSES
	.long 2, 24, header, -1, 0, bss_end
	.long 3, 12, _start, 0
#endif
	.long 0, 8
1:
#endif
#endif

	.text
	.globl _start
