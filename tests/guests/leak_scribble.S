/*
 * Prints the state that it finds, and then spoils it: memory, the built-in tables, MSRs and registers. It
 * exits with 1 if it finds its own mark, and with 0 otherwise.
 */
#include <ringside/abi.h>
#include <ringside/x86.h>

#define MARK       0x5a5a5a5a
#define REPORT     0x110000
#define FPU_AREA   0x111000
#define VICTIM     0x1f0000 /* the page that the matrix keeps its stacks in */
#define VICTIM_PTE (RS_PAGE_TABLES + 2 * X86_PAGE_SIZE + VICTIM / X86_PAGE_SIZE * 8)
#define MSR_PAT    0x277
#define MSR_MTRR   0x2ff

#define GPRS   rcx, rdx, rbx, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15
#define ADDRESS_MSRS X86_MSR_STAR, X86_MSR_LSTAR, X86_MSR_CSTAR, X86_MSR_SYSENTER_ESP, X86_MSR_SYSENTER_EIP, \
	X86_MSR_FS_BASE, X86_MSR_GS_BASE, X86_MSR_KERNEL_GS_BASE

.macro set_msr index, low, high=0
	mov ecx, \index
	mov eax, \low
	mov edx, \high
	wrmsr
.endm

	.intel_syntax noprefix
	.globl _start
_start:
	mov rsp, REPORT
	pushfq
	.irp register, rax, GPRS
	push \register
	.endr
	.irp register, cr0, cr2, cr3, cr4, cr8, dr0, dr1, dr2, dr3, dr6, dr7
	mov rax, \register
	push rax
	.endr
	.irp index, ADDRESS_MSRS, X86_MSR_FMASK, X86_MSR_SYSENTER_CS, X86_MSR_EFER, MSR_PAT, MSR_MTRR
	mov ecx, \index
	rdmsr
	push rax
	push rdx
	.endr
	fxsave [FPU_AREA]
	push [FPU_AREA]       /* the control word */
	push [FPU_AREA + 160] /* XMM0 */
	mov rax, [VICTIM]
	mov [REPORT], rax
	push [0x500]
	push [RS_IDT_ADDRESS + X86_UD * 16]
	push [0x180000]
	push [VICTIM]
	mov rsi, rsp
	mov ecx, REPORT
	sub ecx, esp
	mov dx, RS_PORT_CONSOLE
	rep outsb

	/* The victim's address now leads to this code's own page, and the TLB is made to learn that. */
	mov dword ptr [VICTIM], MARK
	mov qword ptr [VICTIM_PTE], RS_LOAD_ADDRESS | X86_PTE_P | X86_PTE_W | X86_PTE_U
	invlpg [VICTIM]
	mov eax, [VICTIM]

	mov dword ptr [FPU_AREA + 160], MARK
	mov word ptr [FPU_AREA], 0x27f
	fxrstor [FPU_AREA]
	.irp index, ADDRESS_MSRS
	set_msr \index, MARK, 0x5a
	.endr
	set_msr X86_MSR_FMASK, X86_FLAG_CF
	set_msr X86_MSR_SYSENTER_CS, 0x58
	set_msr X86_MSR_EFER, (X86_EFER_LME|X86_EFER_LMA|X86_EFER_NXE)
	set_msr MSR_PAT, 0x06060606, 0x06060606
	set_msr MSR_MTRR, 0x806
	mov rax, cr4
	or eax, X86_CR4_TSD
	mov cr4, rax
	mov eax, 5
	mov cr8, rax
	mov eax, MARK
	.irp register, cr2, dr0, dr1, dr2, dr3
	mov \register, rax
	.endr
	.irp register, GPRS
	mov \register, rax
	.endr
	mov dword ptr [0x500], eax
	mov dword ptr [0x180000], eax
	mov dword ptr [RS_KERNEL_STACK - 8], eax
	mov dword ptr [RS_HANDLER_ADDRESS(RS_HANDLER_LSTAR)], eax
	mov dword ptr [RS_TSS_ADDRESS + X86_TSS_SP0], eax
	mov dword ptr [RS_GDT_ADDRESS + (RS_SEL_USER_CS32 & ~3) + 4], eax
	mov dword ptr [RS_IDT_ADDRESS + X86_UD * 16], eax
	mov dword ptr [RS_IDT_ADDRESS + X86_GP * 16], eax
	std
	cmp qword ptr [REPORT], 0
	setne al
	out RS_PORT_EXIT, al
