/* Exits with 42 if its data and its large .bss are where it was linked, and its stack is clear of them. */
#include "kernel.h"

#ifdef __x86_64__
#define AT(symbol) symbol(%rip)
#else
#define AT(symbol) symbol
#endif

_start:
	call add_up
	out %al, $RS_PORT_EXIT

	.type add_up, @function
add_up:
	addb $2, AT(last_zero)
	mov AT(forty), %al
	add AT(first_zero), %al
	add AT(last_zero), %al
	ret
	.size add_up, . - add_up
	.skip 16

	.data
forty:	.byte 40

	.bss
first_zero:
	.skip 20 << 20
last_zero:
	.skip 1
