/*
 * The benchmark kernel, as pieces of data for the host to join. An arm is loaded with its own pieces only, so
 * that no other arm's instructions make the VMM watch it. Handlers count their calls in EDI.
 */
#include "abi.h"

	.intel_syntax noprefix

/* Starts a bench_piece. With no name, it is the next member of the object before it. */
.macro piece name, bits=64
	.section .data.rel.ro, "aw"
	.balign 8
	.ifnb \name
	.globl bench_\name
	.hidden bench_\name
bench_\name:
	.endif
	.quad 8f, 9f - 8f
	.section .rodata
	.code\bits
8:
.endm

.macro end
9:
.endm

.macro read_tsc to
	lfence
	rdtsc
	lfence
	mov [\to], eax
	mov [\to + 4], edx
.endm

/* A bench_frame. It uses no stack, and can keep every register. */
.macro frame bits, a, d
piece frame\bits, \bits
	mov [BENCH_PASSES_LEFT], eax
	read_tsc BENCH_STARTED
end
piece , \bits
	mov edx, esi			/* no load, which a guided guest might have to be stepped over */
end
piece , \bits
	dec ebp
	{disp32} jnz 8b
end
piece , \bits
	mov \a, [BENCH_SAVED_AX]
	mov \d, [BENCH_SAVED_DX]
end
piece , \bits
	inc dword ptr [BENCH_PASSES_DONE]
	dec dword ptr [BENCH_PASSES_LEFT]
	{disp32} jnz 8b
end
piece , \bits
	mov [BENCH_SAVED_AX], \a
	mov [BENCH_SAVED_DX], \d
	read_tsc BENCH_STOPPED
	out RS_PORT_EXIT, al
end
.endm

	frame 64, rax, rdx
	frame 32, eax, edx

/* ---- Ways in. The same bytes serve 64-bit and compatibility mode, unless there is a piece for each. ---- */

/* A set-up runs at RS_LOAD_ADDRESS, and stays there to be called. */
piece call_setup
	mov ebx, RS_LOAD_ADDRESS + 1f - 8b
	jmp 2f
1:	inc edi
	ret
2:
end
piece call
	call rbx
end

piece syscall
	syscall
end
piece sysret64
	inc edi
	sysretq
end
piece sysret32
	inc edi
	sysretd
end

.macro return_by_iret user_cs
	mov rax, rsp
	mov esp, RS_KERNEL_STACK
	push RS_SEL_USER_SS
	push rax
	push r11
	push \user_cs
	push rcx
	inc edi
	iretq
.endm

piece syscall_iret64
	return_by_iret RS_SEL_USER_CS
end
piece syscall_iret32
	return_by_iret RS_SEL_USER_CS32
end

/* SYSENTER saves nothing, so there is one place to return to, and this body is never unrolled. */
piece sysenter_setup
	mov edx, BENCH_LOOP + 2
	mov ecx, esp
end
piece sysenter
	sysenter
end
piece sysexit64
	inc edi
	sysexitq
end
piece sysexit32
	inc edi
	sysexitd
end

piece int80
	int RS_VECTOR_OPEN
end
piece iret
	inc edi
	iretq
end

piece gate_setup
	mov ebx, BENCH_FAR_POINTER
	mov word ptr [rbx + 4], RS_SEL_GATE_OPEN
end
piece gate
	call fword ptr [rbx]
end
piece far_return
	inc edi
	retfq
end

/* ECX is 0. KVM intercepts #UD, but never #DE. */
piece divide
	div ecx
end
piece skip_divide
	add qword ptr [rsp], 2
	inc edi
	iretq
end

/* ---- Ways out ---- */

piece cpuid
	xor eax, eax
	cpuid
end
/* There is no hypercall 0. */
piece vmcall
	xor eax, eax
	vmcall
end
piece vmmcall
	xor eax, eax
	vmmcall
end
piece rdmsr_setup
	mov ecx, BENCH_MSR_PAT
end
piece rdmsr
	rdmsr
end
piece port
	out 0x10, al
end
piece mmio_setup
	mov ebx, RS_EMPTY_MMIO
end
piece mmio
	mov [rbx], eax
end
piece halt
	hlt
end

/* ---- Page-table isolation ---- */

/* R12 holds the size of the working set. */
piece syscall_and_touch
	syscall
	mov esi, BENCH_PAGES
	mov ebx, r12d
1:	add edx, [rsi]
	add esi, BENCH_PAGE_STRIDE
	dec ebx
	jnz 1b
end

/* A kernel that can exempt a process tests a flag first. Here it is 0, which means exempt. */
.macro switch_root root, exemptible
	.if \exemptible
	cmp byte ptr [BENCH_PER_CPU + 8], 0
	je 1f
	.endif
	.if \root
	movabs r10, \root
	mov cr3, r10
	.endif
1:
.endm

/* The parent's pid is 1, and is in a page that the user's tables leave out. */
.macro getppid name, kernel_root=0, user_root=0, exemptible=0
piece getppid_\name
	switch_root \kernel_root, \exemptible
	mov [BENCH_PER_CPU], rsp
	mov esp, RS_KERNEL_STACK
	push rcx
	push r11
	mov eax, [BENCH_TASK]
	add edi, eax
	pop r11
	pop rcx
	mov rsp, [BENCH_PER_CPU]
	switch_root \user_root, \exemptible
	sysretq
end
.endm

#define KEEP_TLB 0x8000000000000000

	getppid plain
	getppid exempt, BENCH_KERNEL_ROOT, BENCH_USER_ROOT, 1
	getppid isolated, BENCH_KERNEL_ROOT, BENCH_USER_ROOT
	getppid pcid, (KEEP_TLB|BENCH_KERNEL_ROOT|BENCH_KERNEL_PCID), (KEEP_TLB|BENCH_USER_ROOT|BENCH_USER_PCID)

/* ---- The interrupt flag. RBX holds the flags that the body is to leave behind. ---- */

piece cli
	cli
end
piece sti
	sti
end
piece popf_same
	push rbx
	popfq
end
piece popf_change
	xor ebx, X86_FLAG_IF
	push rbx
	popfq
end

/* ---- The clock: a scaled TSC under a sequence lock, as in Linux's vDSO ---- */

#define TIME_SEQUENCE (BENCH_TIME_PAGE + 0)
#define TIME_TSC      (BENCH_TIME_PAGE + 8)
#define TIME_SCALE    (BENCH_TIME_PAGE + 16)
#define TIME_BASE     (BENCH_TIME_PAGE + 24)
#define TIME_SHIFT    16

.macro read_clock
1:	mov r8d, [TIME_SEQUENCE]
	lfence
	rdtsc
	shl rdx, 32
	or rax, rdx
	sub rax, [TIME_TSC]
	imul rax, [TIME_SCALE]
	shr rax, TIME_SHIFT
	add rax, [TIME_BASE]
	cmp r8d, [TIME_SEQUENCE]
	jne 1b
	inc edi
.endm

piece clock_setup
	mov dword ptr [TIME_SCALE], 1 << (TIME_SHIFT - 1)
end
piece clock
	read_clock
end
piece clock_handler
	read_clock
	sysretq
end

	.section .note.GNU-stack, "", @progbits
