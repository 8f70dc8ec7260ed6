/* Holds entry instructions as data, and reads back its code and every register that a VMM might borrow. */
// intel: L S ok L S ok ok
// amd: L 6 ok L 6 ok ok
#include "own_tables.h"

#define MARK 0x1122334455667788

	mov eax, 0x12345000
	mov cr2, rax
	mov dr1, rax
	xor r13d, r13d
	call checksum
	mov r13, rax
	/* Neither the top of the kernel's stack nor the red zone is any SYSCALL's or SYSRET's to write. */
	movabs r12, MARK
	mov [KERNEL_STACK - 24], r12
code:	try 3
	mov [rsp - 24], r12
	syscall
	end_try
	expect [KERNEL_STACK - 24], MARK
	try 3
	sysenter
	end_try
	try 0
	mov ecx, offset 1f
	mov r11d, 0x202
	sysretq
1:	mov rbx, [rsp - 24]
	end_try
	expect rbx, MARK
	.irp op, syscall, sysenter
	try 0
	\op
	end_try
	.endr
	try 3
	call checksum
	sidt [SCRATCH]
	sgdt [SCRATCH + 16]
	str bx
	end_try
code_end:
	expect rax, 0
	expect [SCRATCH + 2], IDT
	expect [SCRATCH + 18], gdt
	movzx ebx, bx
	expect rbx, TSS_SEL

	get_msr X86_MSR_EFER
	expect rax, X86_EFER_SCE | X86_EFER_LME | X86_EFER_LMA
	get_msr X86_MSR_SYSENTER_CS
	expect rax, KERNEL_CS
	get_msr X86_MSR_STAR
	expect rax, (USER_CS32 << 48 | KERNEL_CS << 32)
	get_msr X86_MSR_LSTAR
	expect rax, on_lstar
	get_msr X86_MSR_CSTAR
	expect rax, on_cstar
	mov rax, cr2
	expect rax, 0x12345000
	mov rax, cr3
	expect rax, PML4
	mov rax, cr4
	expect rax, X86_CR4_PAE | X86_CR4_OSFXSR | X86_CR4_OSXMMEXCPT
	mov rax, dr1
	expect rax, 0x12345000
	mov rax, dr6
	expect rax, X86_DR6_FIXED
	mov rax, dr7
	expect rax, X86_DR7_FIXED
	sidt [SCRATCH]
	expect [SCRATCH + 2], IDT

	/* Only the two entries that it made are in its top page table. */
	xor eax, eax
	mov ecx, 510
1:	or rax, [PML4 + rcx * 8]
	loop 1b
	expect rax, 0

	try 3, 64, 0x002
	pushfq
	pop rbx
	mov ecx, cs
	end_try
	expect rbx, 0x002
	expect rcx, USER_CS
	finish

/* Gives the sum of the code above and the data below, less R13. */
checksum:
	xor eax, eax
	mov esi, offset code
1:	rol rax, 5
	add rax, [rsi]
	add esi, 8
	cmp esi, offset code_end
	jb 1b
	add rax, [data]
	add rax, [data + 8]
	sub rax, r13
	ret

data:	.byte 0x0f, 0x34, 0x0f, 0x05, 0x48, 0x0f, 0x07, 0x0f, 0x35, 0xcd, 0x80, 0x0f, 0x01, 0xc1, 0x9d, 0xcc
