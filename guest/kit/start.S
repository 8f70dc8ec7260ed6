/*
 * Start-up, the descriptor tables, and every way into and out of CPL 0. The assembler builds the tables, since
 * on some hosts each instruction at CPL 0 is emulated or stepped.
 */
#include "entry.h"

#include <ringside/abi.h>
#include <ringside/x86.h>

#define STUB_SIZE    16
#define TSS_LIMIT    (X86_TSS_SIZE + X86_IO_BITMAP_SIZE)
#define SYSCALL_MASK (X86_FLAG_TF | X86_FLAG_IF | X86_FLAG_DF | X86_FLAG_NT | X86_FLAG_AC)

	.intel_syntax noprefix

.macro set_msr number, low, high=0
	mov ecx, \number
	mov eax, \low
	mov edx, \high
	wrmsr
.endm

	.section .start, "ax"
	.globl _start
	.type _start, @function
_start:
	jmp boot

/* One stub for each vector, at an address that the assembler can put into the IDT. */
	.org STUB_SIZE, 0xcc
kit_vectors:
	vector = 0
	.rept X86_VECTORS
	push vector
	jmp vector_entry
	.balign STUB_SIZE, 0xcc
	vector = vector + 1
	.endr

	.text
boot:
	mov esp, offset main_stack
	mov qword ptr [rip + tss + X86_TSS_SP0], offset handler_stack
	mov qword ptr [rip + tss + X86_TSS_IST1], offset double_fault_stack
	mov word ptr [rip + tss + X86_TSS_IO_BASE], X86_TSS_SIZE
	mov byte ptr [rip + tss + TSS_LIMIT], 0xff
	mov eax, offset tss
	mov [rip + gdt + RS_SEL_TSS + 2], ax
	shr eax, 16
	mov [rip + gdt + RS_SEL_TSS + 4], al
	mov [rip + gdt + RS_SEL_TSS + 7], ah
	lgdt [rip + gdt_pointer]
	lidt [rip + idt_pointer]
	mov eax, RS_SEL_TSS
	ltr ax
	set_msr X86_MSR_STAR, 0, (RS_SEL_USER_CS32 << 16 | RS_SEL_KERNEL_CS)
	set_msr X86_MSR_LSTAR, "offset lstar_entry"
	set_msr X86_MSR_CSTAR, "offset cstar_entry"
	set_msr X86_MSR_FMASK, SYSCALL_MASK
	set_msr X86_MSR_SYSENTER_CS, RS_SEL_KERNEL_CS
	set_msr X86_MSR_SYSENTER_ESP, "offset handler_stack"
	set_msr X86_MSR_SYSENTER_EIP, "offset sysenter_entry"
	xor ebp, ebp
	call main
	mov edi, eax
	call exit

/* SYSCALL and SYSENTER push nothing, so these make up the frame. kit_dispatch adds the selectors. */
.macro syscall_entry entry
	mov [rip + caller_rsp], rsp
	mov esp, offset handler_stack
	push 0
	push [rip + caller_rsp]
	push r11
	push 0
	push rcx
	push \entry
	jmp no_error_code
.endm

lstar_entry:
	syscall_entry RS_HANDLER_LSTAR
cstar_entry:
	syscall_entry RS_HANDLER_CSTAR
sysenter_entry:
	push 0
	push 0
	pushfq
	push 0
	push 0
	push RS_HANDLER_SYSENTER
	jmp no_error_code

/* The processor aligns the stack before it pushes, so RSP tells whether it pushed an error code. */
vector_entry:
	test spl, 8
	jz no_error_code
	mov byte ptr [rsp + 4], 1
	jmp save_registers
no_error_code:
	push [rsp]
	mov qword ptr [rsp + 8], 0
save_registers:
	.irp register, rax, rcx, rdx, rbx, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15
	push \register
	.endr
	push 0
	mov eax, cs
	and eax, 3
	push rax
	cld
	mov rdi, rsp
	call kit_dispatch

.macro restore_registers
	add rsp, EVENT_REGISTERS
	.irp register, r15, r14, r13, r12, r11, r10, r9, r8, rdi, rsi, rbp, rbx, rdx, rcx, rax
	pop \register
	.endr
.endm

	restore_registers
	add rsp, 16
	iretq

	.globl kit_give_up, kit_launch, kit_leave, kit_return, kit_idt
kit_give_up:
	mov rsp, rdi
	imul eax, [rsp + EVENT_ENTRY], RS_HANDLER_SIZE
	add eax, RS_HANDLERS_ADDRESS
	mov [rip + builtin_handler], rax
	restore_registers
	cmp byte ptr [rsp + 4], 0
	jne 1f
	add rsp, 8
1:	add rsp, 8
	jmp [rip + builtin_handler]

kit_launch:
	.irp register, rbx, rbp, r12, r13, r14, r15
	push \register
	.endr
	pushfq
	mov [rip + launcher_rsp], rsp
	mov eax, offset code_stack - 8
	mov qword ptr [rax], offset kit_return
	push rdx
	push rax
	pushfq
	push rsi
	push rdi
	iretq

kit_leave:
	mov eax, RS_SEL_KERNEL_SS
	mov ss, eax
	mov rsp, [rip + launcher_rsp]
	popfq
	.irp register, r15, r14, r13, r12, rbp, rbx
	pop \register
	.endr
	ret

kit_return:
	ud2

	.section .rodata
gdt_pointer:
	.short RS_GDT_SIZE - 1
	.quad gdt
idt_pointer:
	.short X86_VECTORS * 16 - 1
	.quad kit_idt

/* On pages that nothing else writes to, because vmm watches the IDT's. */
	.section .tables, "aw"
	.balign X86_PAGE_SIZE
kit_idt:
	vector = 0
	.rept X86_VECTORS
	stub = RS_LOAD_ADDRESS + STUB_SIZE * (vector + 1)
	.short stub & 0xffff, RS_SEL_KERNEL_CS
	.if vector == X86_DF
	.byte 1
	.else
	.byte 0
	.endif
	.if vector == X86_BP || vector == X86_OF || vector == RS_VECTOR_OPEN
	.byte X86_SEG_P | X86_TYPE_INTERRUPT_GATE | X86_SEG_DPL
	.else
	.byte X86_SEG_P | X86_TYPE_INTERRUPT_GATE
	.endif
	.short stub >> 16
	.quad 0
	vector = vector + 1
	.endr

#define FLAT (X86_SEG_P | X86_SEG_S | X86_SEG_ACCESSED | X86_SEG_G | 0xf00)
#define CODE (FLAT | X86_SEG_CODE | X86_SEG_READABLE)
#define DATA (FLAT | X86_SEG_WRITABLE | X86_SEG_DB)

.macro descriptor selector, attributes, limit=0xffff
	.org gdt + (\selector & ~7)
	.short \limit, 0
	.byte 0
	.short \attributes | (\selector & 3) << 5
	.byte 0
.endm

gdt:
	descriptor RS_SEL_KERNEL_CS32, (CODE | X86_SEG_DB)
	descriptor RS_SEL_KERNEL_CS, (CODE | X86_SEG_L)
	descriptor RS_SEL_KERNEL_SS, DATA
	descriptor RS_SEL_USER_CS32, (CODE | X86_SEG_DB)
	descriptor RS_SEL_USER_SS, DATA
	descriptor RS_SEL_USER_CS, (CODE | X86_SEG_L)
	descriptor RS_SEL_USER_SS_2, DATA
	descriptor RS_SEL_TSS, (X86_SEG_P | X86_TYPE_TSS), TSS_LIMIT
	.org gdt + RS_GDT_SIZE

	.bss
	.balign X86_PAGE_SIZE
/* Its I/O bitmap is all zeros, which opens every port. IOPL 3 would not do: some hosts ignore it. */
tss:	.skip TSS_LIMIT + 1
	.balign 8
caller_rsp:	.skip 8
launcher_rsp:	.skip 8
builtin_handler: .skip 8

	.section .stacks, "aw", @nobits
	.balign X86_PAGE_SIZE
	.irp top, main_stack, code_stack, handler_stack, double_fault_stack
	.skip STACK_SIZE
\top:
	.endr

	.section .note.GNU-stack, "", @progbits
