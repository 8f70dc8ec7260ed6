/* A small kernel with both Multiboot headers, symbols and a BSS. It is built as 32-bit and 64-bit, ELF and flat. */
#define MULTIBOOT_MAGIC  0x1badb002
#define MULTIBOOT2_MAGIC 0xe85250d6
#define MULTIBOOT_FLAGS  (FLAT << 16 | 3)

	.text
multiboot:
	.long MULTIBOOT_MAGIC, MULTIBOOT_FLAGS, -(MULTIBOOT_MAGIC + MULTIBOOT_FLAGS)
	.long multiboot, multiboot, 0, 0, _start

	.balign 8
multiboot2:
	.long MULTIBOOT2_MAGIC, 0, 1f - multiboot2, -(MULTIBOOT2_MAGIC + 1f - multiboot2) & 0xffffffff
	.long 1, 16, 4, 6 /* asks for the sizes and the map of memory */
#if FLAT
	.long 2, 24, multiboot2, multiboot, 0, 0 /* addresses */
	.long 3, 12, _start, 0 /* entry */
#endif
	.long 0, 8
1:
	.globl _start
	.type _start, @function
_start:
	hlt
	.size _start, . - _start

	.data
variable:
	.long 1
	.bss
	.skip 64
