/* Writes entry instructions at run time, in a form that its image does not hold, and runs them at once. */
// intel: S S S S 6 6 ok ok 2b S ok
// amd: 6 6 6 6 ok ok 6 6 28 6 ok
#include "own_tables.h"

.macro generate code
	mov eax, \code ^ 0x55555555
	xor eax, 0x55555555
	mov [SCRATCH], eax
.endm

	mov ebx, SCRATCH
	.irp cpl, 0, 3
	try \cpl
	generate 0xc390340f		/* sysenter */
	call rbx
	end_try
	mov dword ptr [SCRATCH], 0xc3
	try \cpl
	generate 0xc390340f
	call _start - RS_LOAD_ADDRESS + SCRATCH
	end_try
	mov dword ptr [SCRATCH], 0xc3
	.endr

	.irp code, 0xc3d9010f, 0xc3c1010f	/* vmmcall, vmcall */
	.irp cpl, 0, 3
	try \cpl
	generate \code
	call rbx
	end_try
	.endr
	.endr

	/* SYSRET with RPL 0 in STAR. Its arrival is not logged, only the SS that it left. */
	set_msr X86_MSR_STAR, (0x20 << 48 | KERNEL_CS << 32)
	push qword ptr [LOG_END]
	pop r13
	try 0
	generate 0xc3070f48
	mov ecx, offset 1f
	mov r11d, 0x202
	jmp rbx
1:	end_try
	mov [LOG_END], r13
	mov eax, [SEEN_SS]
	call log_number

	/* Over the very next instruction. */
	try 0
	mov ax, 0x340f ^ 0x5555
	xor ax, 0x5555
	mov [1f], ax
	jmp 1f
1:	nop
	nop
	end_try
	/* And the other way round. */
	try 0
	mov word ptr [1f], 0x9090
	jmp 1f
1:	sysenter
	end_try
	finish
