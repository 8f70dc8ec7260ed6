/* Swaps the gates of #UD and #GP for one instruction and puts them back. Its IDT shares a page with a counter. */
// intel: S 6 b:0 S 6 b:0 S 6 b:0 12c
// amd: a 6 a a 6 a a 6 a 12c
#include "own_tables.h"
#define COUNTER (IDT + 0x800)

	.set usual_ud, stubs + X86_UD * 16
	.set usual_gp, stubs + X86_GP * 16

	.rept 3
	set_gate X86_UD, other_ud
	set_gate X86_GP, other_gp
	try 3
	sysenter
	end_try
	set_gate X86_UD, usual_ud
	try 3
	ud2
	end_try
	set_gate X86_UD, other_ud
	try 3
	.byte 0x0f, 0x35
	end_try
	set_gate X86_UD, usual_ud
	set_gate X86_GP, usual_gp
	mov ecx, 100
1:	lock inc dword ptr [COUNTER]
	loop 1b
	.endr
	mov eax, [COUNTER]
	call log_number
	finish

other_ud:
	push -1
	push 0xa
	jmp on_vector
other_gp:
	push 0xb
	jmp on_vector
