/* Has hundreds of entry instructions, each run once, and counts where they arrive. */
// intel: ok 64 64 0 64
// amd: ok 64 0 64 64
#include "own_tables.h"

	set_msr X86_MSR_LSTAR, count_syscall
	set_msr X86_MSR_SYSENTER_EIP, count_sysenter
	set_gate X86_UD, count_ud
	set_gate X86_BP, count_int3, IDT, 0xee00
	.irp counter, r8d, r9d, r10d, r12d
	xor \counter, \counter
	.endr
	try 3
	.rept 100
	syscall
	lea rdx, [rip + 1f]
	mov rcx, rsp
	sysenter
1:	int3
	.endr
	end_try
	.irp counter, r8d, r9d, r10d, r12d
	mov eax, \counter
	call log_number
	.endr
	finish

count_syscall:
	inc r8d
	sysretq
count_sysenter:
	inc r9d
	sti
	.byte 0x48, 0x0f, 0x35
count_ud:
	inc r10d
	add qword ptr [rsp], 2
	iretq
count_int3:
	inc r12d
	iretq
