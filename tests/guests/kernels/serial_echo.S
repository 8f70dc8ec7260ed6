/*
 * Echoes serial input from IRQ 4 up to a newline, then waits for a timer tick. It programs neither the PIC's
 * vectors nor the PIT, so it relies on both being as a BIOS leaves them.
 */
#include "kernel.h"

#define TIMER_VECTOR  8
#define SERIAL_VECTOR 12

.macro gate vector, handler
	mov $\handler, %eax
	mov %ax, idt + 8 * \vector
	mov %cs, idt + 8 * \vector + 2
	movw $0x8e00, idt + 8 * \vector + 4
	shr $16, %eax
	mov %ax, idt + 8 * \vector + 6
.endm

_start:
	gate TIMER_VECTOR, tick
	gate SERIAL_VECTOR, receive
	lidt idtr
	put PIC_DATA, 0xef
	put (RS_PORT_SERIAL + 1), 1
	put RS_PORT_SERIAL, '>'
	sti
1:	hlt
	jmp 1b

receive:
	mov $RS_PORT_SERIAL, %dx
	in %dx, %al
	out %al, %dx
	cmp $'\n', %al
	jne 1f
	put PIC_DATA, 0xfe
1:	put PIC_COMMAND, END_OF_INTERRUPT
	iret

tick:
	put RS_PORT_EXIT, 0

	.data
idtr:	.word 8 * SERIAL_VECTOR + 7
	.long idt

	.bss
idt:	.skip 8 * SERIAL_VECTOR + 8
