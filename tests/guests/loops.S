/*
 * Loops R8 times, with its own tables, at the CPL in R10. R9 chooses the body: 0 nothing, 1 a call and a store,
 * 2 INT3 and IRET, 3 SYSCALL and IRET, 4 SYSCALL and SYSRET, 5 a call that reads CS. All but 0 and 1 count in R12.
 */
#include "own_tables.h"

#ifdef TURNS
	mov r8, TURNS
	mov r9d, BODY
	mov r10d, CPL
#endif
	set_gate X86_BP, on_int, IDT, 0xee00
	set_msr X86_MSR_LSTAR, on_syscall
	mov rbx, [bodies + r9 * 8]
	test r10, r10
	jnz 1f
	try 0
	jmp rbx
	end_try
1:	try 3
	jmp rbx
	end_try

.macro body name, instruction:vararg
\name:	\instruction
	dec r8
	jnz \name
	jmp done
.endm

	body nothing
	body calls, call store
	body interrupts, int3
	body syscalls, syscall
	body selectors, call read_cs
done:	mov qword ptr [RESUME], offset 1f
#ifdef TURNS
	ud2					/* timed against --raw, where not every host can run INT */
#endif
	int DONE_VECTOR
1:	finish

store:	mov [SCRATCH], r8
	ret
read_cs:
	mov eax, cs
	add r12, 1
	ret
on_syscall:
	inc r12
	cmp r9d, 4
	jne 1f
	sysretq
1:	mov rax, rsp
	push USER_SS
	push rax
	push r11
	push USER_CS
	push rcx
	iretq
on_int:	inc r12
	iretq

bodies:	.quad nothing, calls, interrupts, syscalls, syscalls, selectors
