/* Steps itself with TF, through ordinary and entry instructions. */
// intel: 1 1 1 1 1 L 1 1 3 1 1 1 1
// amd: 1 1 1 1 1 L 1 6 3 1 1 1 1
#include "own_tables.h"
#define STEPPING 0x302

	.irp cpl, 0, 3
	try \cpl, 64, STEPPING
	nop
1:	nop
	end_try
	expect [SEEN_RIP], 1b
	expect [SEEN_FLAGS], STEPPING
	mov rax, dr6
	expect rax, X86_DR6_FIXED | X86_DR6_BS
	mov eax, X86_DR6_FIXED
	mov dr6, rax
	/* The trap comes after the instruction that follows POPF. */
	try \cpl
	push STEPPING
	popfq
	cpuid
1:	nop
	end_try
	expect [SEEN_RIP], 1b
	.endr

	/* After SYSCALL and SYSRET it is the new TF that counts. */
	try 3, 64, STEPPING
	syscall
	end_try
	expect [SEEN_RIP], on_lstar
	set_msr X86_MSR_FMASK, X86_FLAG_TF
	try 3, 64, STEPPING
	syscall
	end_try
	expect r11, STEPPING
	try 0
	mov ecx, offset 1f
	mov r11d, STEPPING
	sysretq
1:	nop
	end_try
	expect [SEEN_RIP], 1b
	try 3, 64, STEPPING
	sysenter
	end_try
	try 3, 64, STEPPING
	int3
	end_try

	try 3, 64, STEPPING
	pushfq
	end_try
	expect [USER_STACK - 8], STEPPING
	try 0, 64, STEPPING
	out 0x80, al
1:	end_try
	expect [SEEN_RIP], 1b
	mov ecx, X86_MSR_LSTAR
	try 0, 64, STEPPING
	rdmsr
1:	end_try
	expect [SEEN_RIP], 1b
	mov eax, KERNEL_SS
	try 0, 64, STEPPING
	mov ss, eax
	nop
1:	end_try
	expect [SEEN_RIP], 1b
	finish
