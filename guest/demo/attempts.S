/* The demo's user programs: each tries one way into the kernel. */
	.intel_syntax noprefix

.macro attempt name, instruction:vararg
	.globl \name
	.type \name, @function
\name:
	\instruction
	ret
	.size \name, . - \name
.endm

	attempt try_syscall, syscall
	attempt try_open_gate, int 0x80
	attempt try_closed_gate, int 0x81
	attempt try_sysenter, sysenter

	.section .note.GNU-stack, "", @progbits
