/* Makes ROUNDS equal system calls, more than the search for a divergence keeps whole, and then one that differs. */
#include <ringside/abi.h>
#include <ringside/x86.h>

#define ROUNDS 4200

	.intel_syntax noprefix
	.globl _start
_start:
	mov ecx, X86_MSR_LSTAR
	lea eax, [rip + entered]
	xor edx, edx
	wrmsr
	mov ebx, ROUNDS
1:	syscall
entered:
	dec ebx
	jnz 1b
	jmp 2f
	.org 0x40
2:	sysenter
