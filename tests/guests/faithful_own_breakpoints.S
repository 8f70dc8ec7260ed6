/* Uses all four of its debug registers around entry instructions, and clears them before any exit. */
// intel: 1 1 1 1 1 1 S ok 1 ok
// amd: 1 1 1 1 1 1 6 1 1 ok
#include "own_tables.h"

.macro expect_hit bits
	mov rax, dr6
	and eax, X86_DR6_HITS
	expect rax, \bits
.endm

	.irp cpl, 0, 3
	mov eax, offset 1f
	mov dr0, rax
	mov eax, offset 2f
	mov dr1, rax
	mov eax, SCRATCH
	mov dr2, rax
	mov eax, offset on_lstar
	mov dr3, rax
	mov eax, 0x0d0004ff		/* DR2 watches writes to four bytes */
	mov dr7, rax

	try \cpl
	nop
1:	sysenter
	end_try
	expect [SEEN_RIP], 1b
	expect_hit 1
	try \cpl
	mov al, [SCRATCH]
	mov [SCRATCH + 4], al
	mov [SCRATCH + 3], al
1:	end_try
	expect [SEEN_RIP], 1b
	expect_hit 4
	try \cpl
	syscall
2:	end_try
	expect [SEEN_RIP], on_lstar
	expect_hit 8
	.endr

	/* RF passes over a breakpoint. */
	mov eax, offset 1f
	mov dr0, rax
	try 3, 64, 0x10202
1:	sysenter
	end_try
	/* So does a load of SS, on Intel. */
	mov eax, offset 1f
	mov dr0, rax
	mov ebx, KERNEL_SS
	try 0
	mov ss, ebx
1:	nop
	end_try
	mov eax, X86_DR7_FIXED | X86_DR7_GD
	mov dr7, rax
	try 0
1:	mov rax, dr0
	end_try
	expect [SEEN_RIP], 1b
	try 0
	mov rax, dr0
	end_try
	finish
