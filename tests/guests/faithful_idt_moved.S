/* Moves its IDT and moves it back with no exit in between, from more places than there are breakpoints. */
// intel: S a S a S a S a S a S a S a
// amd: a a a a a a a a a a a a a a
#include "own_tables.h"
#define OTHER SCRATCH

	mov edi, OTHER
	call fill_idt
	set_gate X86_UD, other_ud, OTHER
	set_gate X86_GP, other_gp, OTHER
	.rept 7
	lidt [other_idtr]
	try 3
	sysenter
	end_try
	try 3
	ud2
	end_try
	lidt [idtr]
	.endr
	finish

other_ud:
	push -1
	push 0xa
	jmp on_vector
other_gp:
	push 0xb
	jmp on_vector
other_idtr:
	.word VECTORS * 16 - 1
	.quad OTHER
