/* A legacy-mode kernel under each kind of paging, with every entry of its top table in use. */
// options: --mode=legacy
// a host that emulates the kernel may refuse: cannot page outside long mode
// intel: I G S U I G S U I G S U
// amd: I G S C I G S C I G S C
#include <ringside/abi.h>
#include <ringside/x86.h>

#define DIRECTORY 0x200000
#define PDPT      0x201000
#define IDT       0x202000
#define KERNEL    0x210000
#define USER      0x220000

	.intel_syntax noprefix
	.code32

.macro gate address, handler, type
	mov eax, offset \handler
	mov [\address], ax
	mov dword ptr [\address + 2], \type << 16 | RS_SEL_KERNEL_CS
	shr eax, 16
	mov [\address + 6], ax
.endm

.macro set_msr index, low, high=0
	mov ecx, \index
	mov eax, offset \low
	mov edx, \high
	wrmsr
.endm

.macro say letter
	mov ax, ' ' << 8 | \letter
	out RS_PORT_CONSOLE, al
	mov al, ah
	out RS_PORT_CONSOLE, al
.endm

	.globl _start
_start:	mov esp, KERNEL - 0x1000
	gate (IDT + X86_UD * 8), on_ud, 0x8e00
	gate (IDT + 0x20 * 8), on_int, 0xee00
	gate (RS_GDT_ADDRESS + 0xa0), on_gate, 0xec02
	lidt [idtr]
	mov dword ptr [RS_TSS_ADDRESS + X86_TSS_SP0], KERNEL
	set_msr X86_MSR_SYSENTER_EIP, on_sysenter
	set_msr X86_MSR_STAR, on_syscall, (RS_SEL_USER_CS32 << 16 | RS_SEL_KERNEL_CS)
	call visit_user

	mov edi, DIRECTORY
	mov eax, 0x87
	mov ecx, 1024
	rep stosd
	mov eax, X86_CR4_PSE
	mov ebx, DIRECTORY
	call with_paging

	mov dword ptr [DIRECTORY + 4], 0
	mov dword ptr [DIRECTORY + 8], 0x200087
	mov dword ptr [DIRECTORY + 12], 0
	.irp slot, 0, 1, 2, 3
	mov dword ptr [PDPT + \slot * 8], DIRECTORY + 1
	.endr
	mov eax, X86_CR4_PAE
	mov ebx, PDPT
	call with_paging
	hlt

with_paging:
	mov cr4, eax
	mov cr3, ebx
	mov eax, cr0
	or eax, X86_CR0_PG
	mov cr0, eax
	/* Each quarter of the address space shows the same memory. */
	.irp quarter, 1, 2, 3
	cmp dword ptr [idtr + 2 + (\quarter << 30)], IDT
	jne fail
	.endr
	call visit_user
	mov eax, cr0
	and eax, ~X86_CR0_PG
	mov cr0, eax
	ret

visit_user:
	mov ebp, esp
	push RS_SEL_USER_SS
	push USER
	push RS_SEL_USER_CS32
	push offset user
	retf

user:	int 0x20
	push 0x111
	push 0x222
	call 0xa3:0
	cmp esp, USER
	jne fail
	mov ecx, esp
	mov edx, offset 1f
	sysenter
1:	syscall
fail:	mov al, 1
	out RS_PORT_EXIT, al

on_int:	say 'I'
	iret
on_gate:
	cmp dword ptr [esp + 8], 0x222
	jne fail
	cmp dword ptr [esp + 12], 0x111
	jne fail
	say 'G'
	retf 8
on_sysenter:
	say 'S'
	sysexit
on_syscall:
	say 'C'
	mov esp, ebp
	ret
on_ud:	say 'U'
	mov esp, ebp
	ret

idtr:	.word 0x21 * 8 - 1
	.long IDT
