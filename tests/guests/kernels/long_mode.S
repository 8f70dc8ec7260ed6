/*
 * A high-half Multiboot kernel that goes to long mode by itself. In each mode on the way it tries the fast
 * system calls, and prints a line with a letter for each: S if SYSCALL and E if SYSENTER dispatched, U for #UD.
 * Then it takes three timer interrupts in user mode, printing a dot for each.
 */
#include "kernel.h"

#define CODE32      0x08
#define DATA        0x10
#define CODE64      0x18
#define USER_DATA   0x2b
#define USER_CODE   0x33
#define TSS         0x38
#define TIMER       0x20
#define TICKS       3
#define PIT_COUNTER 0x40
#define PIT_MODE    0x43
#define TABLE       (X86_PTE_P | X86_PTE_W | X86_PTE_U)

.macro set_msr number, low, high=0
	mov $\number, %ecx
	mov $\low, %eax
	mov $\high, %edx
	wrmsr
.endm

/* Every handler goes on at the address in EBP. */
.macro try instruction
	mov $PHYSICAL(1f), %ebp
	\instruction
1:
.endm

.macro try_both
	try syscall
	try sysenter
	put RS_PORT_CONSOLE, '\n'
.endm

/* Fills in the first half of a gate, which is all of one in legacy mode. */
.macro gate address, selector, handler
	mov $PHYSICAL(\handler), %eax
	mov %ax, PHYSICAL(\address)
	movw $\selector, PHYSICAL(\address + 2)
	movw $0x8e00, PHYSICAL(\address + 4)
	shr $16, %eax
	mov %ax, PHYSICAL(\address + 6)
.endm

	.code32
_start:
	mov $PHYSICAL(stack_top), %esp
	lgdt PHYSICAL(gdtr)
	ljmp $CODE32, $PHYSICAL(1f)
1:	mov $DATA, %eax
	mov %eax, %ss
	mov %eax, %ds
	gate (idt32 + 8 * X86_UD), CODE32, invalid32
	gate (idt64 + 16 * X86_UD), CODE64, invalid64
	gate (idt64 + 16 * TIMER), CODE64, tick
	lidt PHYSICAL(idtr32)
	set_msr X86_MSR_EFER, X86_EFER_SCE
	set_msr X86_MSR_STAR, PHYSICAL(syscall32), CODE32
	set_msr X86_MSR_SYSENTER_CS, CODE32
	set_msr X86_MSR_SYSENTER_ESP, PHYSICAL(stack_top)
	set_msr X86_MSR_SYSENTER_EIP, PHYSICAL(sysenter32)
	try_both

	movl $PHYSICAL(pdpt + TABLE), PHYSICAL(pml4)
	movl $PHYSICAL(pdpt + TABLE), PHYSICAL(pml4 + 8 * 511)
	movl $PHYSICAL(directory + TABLE), PHYSICAL(pdpt)
	movl $PHYSICAL(directory + TABLE), PHYSICAL(pdpt + 8 * 510)
	movl $(TABLE | X86_PTE_PS), PHYSICAL(directory)
	mov $PHYSICAL(pml4), %eax
	mov %eax, %cr3
	mov $X86_CR4_PAE, %eax
	mov %eax, %cr4
	set_msr X86_MSR_EFER, (X86_EFER_SCE | X86_EFER_LME)
	mov %cr0, %eax
	or $X86_CR0_PG, %eax
	mov %eax, %cr0

	lidt PHYSICAL(idtr64)
	set_msr X86_MSR_STAR, 0, CODE64
	set_msr X86_MSR_LSTAR, PHYSICAL(syscall64)
	set_msr X86_MSR_CSTAR, PHYSICAL(syscall64)
	set_msr X86_MSR_SYSENTER_CS, CODE64
	set_msr X86_MSR_SYSENTER_EIP, PHYSICAL(sysenter64)
	mov $CODE32, %ebx
	try_both
	ljmp $CODE64, $PHYSICAL(low64)

syscall32:
	put RS_PORT_CONSOLE, 'S'
	jmp *%ebp
sysenter32:
	put RS_PORT_CONSOLE, 'E'
	jmp *%ebp
invalid32:
	put RS_PORT_CONSOLE, 'U'
	jmp *%ebp

	.code64
syscall64:
	put RS_PORT_CONSOLE, 'S'
	jmp resume
sysenter64:
	put RS_PORT_CONSOLE, 'E'
	jmp resume
invalid64:
	put RS_PORT_CONSOLE, 'U'
resume: /* in the code segment that EBX names */
	push %rbx
	push %rbp
	lretq

low64:
	mov $CODE64, %ebx
	try_both
	movabs $high64, %rax
	jmp *%rax

high64:
	mov $PHYSICAL(tss), %eax
	mov %ax, gdt + TSS + 2(%rip)
	shr $16, %eax
	mov %al, gdt + TSS + 4(%rip)
	movq $stack_top, tss + X86_TSS_SP0(%rip)
	mov $TSS, %eax
	ltr %ax
	put PIC_COMMAND, 0x11
	put PIC_DATA, TIMER
	put PIC_DATA, 4
	put PIC_DATA, 1
	put PIC_DATA, 0xfe
	put PIT_MODE, 0x34
	put PIT_COUNTER, 0
	put PIT_COUNTER, 0x30 /* about 100 Hz */
	push $USER_DATA
	push $0
	push $(X86_FLAG_IF | X86_FLAG_FIXED)
	push $USER_CODE
	push $PHYSICAL(user)
	iretq

user:
	jmp user

tick:
	cmpq $USER_CODE, 8(%rsp)
	jne 1f
	put RS_PORT_CONSOLE, '.'
	put PIC_COMMAND, END_OF_INTERRUPT
	decl ticks_left(%rip)
	jz 1f
	iretq
1:	mov ticks_left(%rip), %eax
	out %al, $RS_PORT_EXIT

	.data
gdt:	.quad 0, 0x00cf9b000000ffff, 0x00cf93000000ffff, 0x00af9b000000ffff, 0x00cf93000000ffff
	.quad 0x00cff3000000ffff, 0x00affb000000ffff, 0x0000890000000000 + X86_TSS_SIZE - 1, 0
gdtr:	.word . - gdt - 1
	.long PHYSICAL(gdt)
idtr32:	.word 8 * X86_EXCEPTIONS - 1
	.long PHYSICAL(idt32)
idtr64:	.word 16 * TIMER + 15
	.long PHYSICAL(idt64)
ticks_left:
	.long TICKS

	.bss
	.balign X86_PAGE_SIZE
pml4:	.skip X86_PAGE_SIZE
pdpt:	.skip X86_PAGE_SIZE
directory:
	.skip X86_PAGE_SIZE
idt32:	.skip 8 * X86_EXCEPTIONS
idt64:	.skip 16 * TIMER + 16
tss:	.skip X86_TSS_SIZE
	.balign X86_PAGE_SIZE
	.skip X86_PAGE_SIZE
stack_top:
