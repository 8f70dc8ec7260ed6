/* Takes faults of its own, on its stacks and through broken gates. */
// both: e:2 d:0 0 6 e:6 d:0 0 6 e:5 d:0 d:0 b:33 8:0 d:0 G e:2 8:0
#include "own_tables.h"

	.irp cpl, 0, 3
	try \cpl
1:	mov [UNMAPPED + 8], al
	end_try
	expect [SEEN_RIP], 1b
	expect [SEEN_FLAGS], 0x10202
	expect [SEEN_RSP], USER_STACK
	mov rax, cr2
	expect rax, UNMAPPED + 8
	try \cpl
1:	movabs al, [0x8000000000000000]
	end_try
	expect [SEEN_RIP], 1b
	xor ecx, ecx
	try \cpl
	div ecx
	end_try
	try \cpl
	ud2
	end_try
	.endr
	expect [SEEN_FRAME], KERNEL_STACK - 40
	expect [SEEN_CS], USER_CS
	expect [SEEN_SS], USER_SS
	try 3
	movabs al, [HIGH]
	end_try
	try 3
	out 0x80, al
	end_try

	mov byte ptr [IDT + X86_GP * 16 + 4], 1
	try 3
	hlt
	end_try
	expect [SEEN_FRAME], IST_STACK - 40

	/* #UD with its gate absent is #NP; #GP with its gate absent is #DF. */
	and byte ptr [IDT + X86_UD * 16 + 5], 0x7f
	try 3
	.byte 0xf0
	sysenter
	end_try
	or byte ptr [IDT + X86_UD * 16 + 5], 0x80
	and byte ptr [IDT + X86_GP * 16 + 5], 0x7f
	try 3
	sysretq
	end_try
	or byte ptr [IDT + X86_GP * 16 + 5], 0x80
	try 0
	set_msr X86_MSR_LSTAR, 0x8000000000000000
	end_try
	try 3
	call fword ptr [gate_pointer]
	end_try
	expect [SEEN_RSP], KERNEL_STACK - 32
	expect [KERNEL_STACK - 8], USER_SS

	/* With no stack for CPL 0, only a handler that has an IST can run. */
	mov qword ptr [tss + X86_TSS_SP0], UNMAPPED + 0x1000
	mov byte ptr [IDT + X86_PF * 16 + 4], 1
	try 3
	int3
	end_try
	mov byte ptr [IDT + X86_PF * 16 + 4], 0
	mov byte ptr [IDT + X86_DF * 16 + 4], 1
	try 3
	ud2
	end_try
	finish
