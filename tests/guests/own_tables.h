/*
 * Macros for a flat test guest that brings its own page tables, GDT, TSS, IDT and MSRs. What happens is logged in
 * memory and printed at the end, so that no exit comes between the things under test:
 *
 *     6, d:40a    a vector, with its error code      L, C, S, G    LSTAR, CSTAR, SYSENTER_EIP, the call gate
 *     ok          `try` ran to its end               !1f           the `expect` with that index failed
 *
 * Lines of the guest that start with "// intel:", "// amd:" or "// both:" give what it must print.
 */
#include <ringside/abi.h>
#include <ringside/x86.h>

	.intel_syntax noprefix

#define KERNEL_CS32 0x08
#define KERNEL_CS   0x10
#define KERNEL_SS   0x18
#define USER_CS32   0x23
#define USER_SS     0x2b
#define USER_CS     0x33
#define TSS_SEL     0x40
#define GATE_SEL    0x53

/* The first 4 MiB are mapped here too, for the supervisor only. The last 2 MiB of the 6 are unmapped. */
#define HIGH     0xffffffff80000000
#define UNMAPPED 0x400000

#define PML4         0x200000
#ifndef IDT
#define IDT          0x206000
#endif
#define LOG          0x208000
#define VARIABLES    0x20c000
#define SCRATCH      0x210000 /* 64 KiB for the guest */
#define MAIN_STACK   0x230000
#define KERNEL_STACK 0x240000
#define USER_STACK   0x250000
#define IST_STACK    0x260000

/* What the last handler found. */
#define SEEN_ERROR  VARIABLES
#define SEEN_RIP    (VARIABLES + 8)
#define SEEN_CS     (VARIABLES + 16)
#define SEEN_FLAGS  (VARIABLES + 24)
#define SEEN_RSP    (VARIABLES + 32)
#define SEEN_SS     (VARIABLES + 40)
#define SEEN_FRAME  (VARIABLES + 48) /* where that was */
#define LOG_END     (VARIABLES + 56)
#define RESUME      (VARIABLES + 64)

/* Where the handlers are reached: 0, or HIGH. */
#ifndef HANDLERS
#define HANDLERS 0
#endif

#define DONE_VECTOR 0x20
#define VECTORS     0x21

.macro set_msr index, value:vararg
	mov ecx, \index
	movabs rax, offset \value
	mov rdx, rax
	shr rdx, 32
	wrmsr
.endm

/* Gives the MSR in RAX. */
.macro get_msr index
	mov ecx, \index
	rdmsr
	shl rdx, 32
	or rax, rdx
.endm

.macro set_gate vector, handler, table=IDT, type=0x8e00
	mov edi, \table + \vector * 16
	movabs rsi, offset \handler + HANDLERS
	mov edx, \type
	call write_gate
.endm

.macro expect what, value:vararg
	push r14
	movabs r14, offset \value
	cmp \what, r14
	mov r14d, \@
	pushfq
	call check
	add rsp, 8
	pop r14
.endm

/* Runs what follows, up to `end_try`, at this CPL and width. R15 is lost. */
.macro try cpl=0, bits=64, flags=0x202
	mov qword ptr [RESUME], offset 99f
	.if \cpl
	push USER_SS
	.set code_selector, USER_CS32 + (\bits - 32) / 2
	.else
	push KERNEL_SS
	.set code_selector, KERNEL_CS32 + (\bits - 32) / 4
	.endif
	push USER_STACK
	push \flags
	push code_selector
	push offset 98f
	iretq
	.if \bits == 32
	.code32
	.endif
98:
.endm

.macro end_try
	int DONE_VECTOR
	.code64
99:
.endm

.macro finish
	mov esi, LOG
	mov ecx, [LOG_END]
	sub ecx, esi
	mov edx, RS_PORT_CONSOLE
	rep outsb
	xor eax, eax
	out RS_PORT_EXIT, al
	hlt
.endm

.macro entry name, letter
\name:	mov [SEEN_RSP], rsp
	mov esp, MAIN_STACK
	pushfq
	pop qword ptr [SEEN_FLAGS]
	mov r15, cr0				/* faults unless this is CPL 0 */
	mov qword ptr [SEEN_CS], 0
	mov [SEEN_CS], cs
	push rax
	mov al, \letter
	call log_byte
	jmp resume
.endm

	.code64
	.globl _start
_start:	mov esp, MAIN_STACK
	mov qword ptr [LOG_END], LOG
	mov qword ptr [PML4], PML4 + 0x1007
	mov qword ptr [PML4 + 511 * 8], PML4 + 0x3003
	mov qword ptr [PML4 + 0x1000], PML4 + 0x2007
	mov qword ptr [PML4 + 0x2000], 0x000087
	mov qword ptr [PML4 + 0x2008], 0x200087
	mov qword ptr [PML4 + 0x3000 + 510 * 8], PML4 + 0x2003
	mov eax, PML4
	mov cr3, rax
	lgdt [gdtr]
	mov eax, TSS_SEL
	ltr ax

	mov edi, IDT
	call fill_idt
#ifndef NO_LIDT
	lidt [idtr]
#endif
	set_msr X86_MSR_STAR, (USER_CS32 << 48 | KERNEL_CS << 32)
	set_msr X86_MSR_LSTAR, on_lstar + HANDLERS
	set_msr X86_MSR_CSTAR, on_cstar + HANDLERS
	set_msr X86_MSR_FMASK, X86_FLAG_IF
	set_msr X86_MSR_SYSENTER_ESP, KERNEL_STACK
	set_msr X86_MSR_SYSENTER_EIP, on_sysenter + HANDLERS
	jmp main

/* Fills the IDT at RDI. */
fill_idt:
	movabs rsi, offset stubs + HANDLERS
	lea ecx, [rdi + VECTORS * 16]
1:	mov edx, 0x8e00
	call write_gate
	add rsi, 16
	add edi, 16
	cmp edi, ecx
	jne 1b
	mov byte ptr [rdi - 16 + 5], 0xee
	mov byte ptr [rdi - VECTORS * 16 + X86_BP * 16 + 5], 0xee
	ret

/* Points the gate at RDI to RSI, with the type and IST in DX. */
write_gate:
	mov [rdi + 4], rsi
	mov [rdi], si
	mov word ptr [rdi + 2], KERNEL_CS
	mov [rdi + 4], dx
	mov dword ptr [rdi + 12], 0
	ret

log_byte:
	mov r15, [LOG_END]
	mov [r15], al
	inc qword ptr [LOG_END]
	ret

/* Logs EAX with no leading zeros. */
log_hex:
	push rax
	shr eax, 4
	jz 1f
	call log_hex
1:	pop rax
	and eax, 15
	mov al, [digits + rax]
	jmp log_byte

/* Logs EAX as a word of its own. */
log_number:
	call log_hex
	mov al, ' '
	jmp log_byte

check:	test byte ptr [rsp + 8], X86_FLAG_ZF
	jnz 1f
	push rax
	mov al, '!'
	call log_byte
	mov eax, r14d
	call log_number
	pop rax
1:	ret

	entry on_lstar, 'L'
	entry on_cstar, 'C'
	entry on_sysenter, 'S'
	entry on_gate, 'G'

/* The stack holds the vector, the error code or -1, and the frame. */
on_vector:
	lea r15, [rsp + 16]
	mov [SEEN_FRAME], r15
	pop r15
	.irp item, SEEN_ERROR, SEEN_RIP, SEEN_CS, SEEN_FLAGS, SEEN_RSP, SEEN_SS
	pop qword ptr [\item]
	.endr
	mov esp, MAIN_STACK
	push rax
	mov eax, r15d
	cmp eax, DONE_VECTOR
	jne 1f
	mov al, 'o'
	call log_byte
	mov al, 'k'
	call log_byte
	jmp resume
1:	call log_hex
	cmp qword ptr [SEEN_ERROR], -1
	je resume
	mov al, ':'
	call log_byte
	mov eax, [SEEN_ERROR]
	call log_hex
resume:	mov al, ' '
	call log_byte
	pop rax
	jmp [RESUME]

	.balign 16
stubs:	.set vector, 0
	.rept VECTORS
	.if vector != X86_DF && (vector < X86_TS || vector > X86_PF) && vector != X86_AC
	push -1
	.endif
	push vector
	jmp on_vector
	.balign 16
	.set vector, vector + 1
	.endr

digits:	.ascii "0123456789abcdef"
gdt:	.quad 0, 0x00cf9b000000ffff, 0x00af9b000000ffff, 0x00cf93000000ffff
	.quad 0x00cffb000000ffff, 0x00cff3000000ffff, 0x00affb000000ffff, 0x00cff3000000ffff
	.word X86_TSS_SIZE - 1, tss - _start, 0x8910, 0
	.quad 0
	.word on_gate - _start, KERNEL_CS, 0xec00, 0x10
	.quad 0
gdtr:	.word gdtr - gdt - 1
	.quad gdt
idtr:	.word VECTORS * 16 - 1
	.quad IDT
tss:	.long 0
	.quad KERNEL_STACK, 0, 0, 0, IST_STACK
	.fill 58
	.word X86_TSS_SIZE
gate_pointer:
	.long 0
	.word GATE_SEL
	.fill 16, 1, 0x90
main:
