/* Runs entry instructions that need no stack while it has none, and while it has no IDT. */
// intel: L S L L S
// amd: L 8:0 L L
#include "own_tables.h"

	mov byte ptr [IDT + X86_DF * 16 + 4], 1
	mov qword ptr [tss + X86_TSS_SP0], UNMAPPED + 0x1000
	.irp op, syscall, sysenter
	try 3
	\op
	end_try
	.endr

	.macro round_trip
	try 0
	mov esp, UNMAPPED + 0x1000
	mov ecx, offset 1f
	mov r11d, 0x202
	sysretq
1:	syscall
	end_try
	.endm
	round_trip
	mov word ptr [idtr], 0
	lidt [idtr]
	round_trip

	xor eax, eax
	cpuid
	cmp bl, 'G'
	jne 1f
	try 3
	sysenter
	end_try
1:	finish
