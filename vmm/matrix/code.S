/* The instructions that cells are made of, each as a matrix_code. Those with no REX serve 32-bit code too. */
	.intel_syntax noprefix
	.section .rodata

.macro code name, instruction:vararg
	.globl code_\name
	.hidden code_\name
code_\name:
	.byte 2f - 1f
1:	\instruction
2:
.endm

	code syscall, syscall
	code sysret, sysretd
	code sysretq, sysretq
	code sysenter, sysenter
	code sysexit, sysexitd
	code sysexitq, sysexitq
	code int, int 0x80
	code int3, int3
	code icebp, int1
	code call_far, call fword ptr [rbx]
	code jmp_far, jmp fword ptr [rbx]
	code retf, retfd
	code retfq, retfq
	code iret, iretd
	code iretq, iretq
	code vmcall, vmcall
	code vmmcall, vmmcall
	code cli, cli
	code sti, sti
	code popf, popf
	code swapgs, swapgs
	code rdmsr, rdmsr
	code wrmsr, wrmsr
	code cpuid, cpuid
	code nop, nop
	code stack_store, mov [rsp], eax
	code ud2, ud2
	.code32
	code into, into

	.section .note.GNU-stack, "", @progbits
