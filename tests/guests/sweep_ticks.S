/* Waits for a number of timer interrupts that depends on the vendor, and then runs SYSENTER. Needs an irqchip. */
#include <ringside/abi.h>

#define PIC_COMMAND  0x20
#define PIC_DATA     0x21
#define PIT_CHANNEL0 0x40
#define PIT_MODE     0x43
#define TIMER_VECTOR 0x20
#define TIMER_GATE   (RS_IDT_ADDRESS + TIMER_VECTOR * 16)

.macro send port, bytes:vararg
	.irp byte, \bytes
	mov al, \byte
	out \port, al
	.endr
.endm

	.intel_syntax noprefix
	.globl _start
_start:
	lea eax, [rip + tick]
	mov [TIMER_GATE], ax
	shr eax, 16
	mov [TIMER_GATE + 6], ax
	send PIC_COMMAND, 0x11
	send PIC_DATA, TIMER_VECTOR, 4, 1, 0xfe /* all but the timer are masked */
	send PIT_MODE, 0x34
	send PIT_CHANNEL0, 0, 0x80 /* 27 ms */

	xor eax, eax
	cpuid
	and ebx, 7 /* of the name's first letter: 7 for Intel and 1 for AMD */
	sti
1:	hlt
	test ebx, ebx
	jg 1b
	cli
	sysenter

tick:
	dec ebx
	send PIC_COMMAND, 0x20 /* end of interrupt */
	iretq
