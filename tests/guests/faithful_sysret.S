/* Meets each way in which the vendors' SYSRETs differ. */
// intel: ok ok ok ok d:0 10 ok ok
// amd: ok c:0 c:0 ok d:0 33 d:28 ok
#include "own_tables.h"

.macro return_to label
	mov ecx, offset \label
	mov r11d, 0x202
.endm

	/* After a null SS, 64-bit code is fine, but 32-bit code finds AMD's cached descriptor unusable. */
	xor ebx, ebx
	try 0
	mov ss, ebx
	return_to 1f
	sysretq
1:	push rax
	end_try
	try 0
	mov ss, ebx
	return_to 1f
	.byte 0x0f, 0x07
	.code32
1:	nop
2:	push eax
	end_try
	try 0
	mov ss, ebx
	return_to 1f
	sysretq
1:	jmp fword ptr [to_32]
	.code32
in_32:	push eax
	end_try
	try 0
	return_to 1f
	.byte 0x0f, 0x07
	.code32
1:	push eax
	end_try
	expect [SEEN_CS], USER_CS32

	try 0
	movabs rcx, 0x4000000000000000
	mov r11d, 0x202
	sysretq
	end_try
	mov eax, [SEEN_CS]
	call log_number

	/* With RPL 0 in STAR, the IRETQ that ends the next interrupt is what fails. */
	set_gate X86_BP, return_at_once, IDT, 0xee00
	.irp base, 0x20, USER_CS32
	set_msr X86_MSR_STAR, (\base << 48 | KERNEL_CS << 32)
	try 0
	return_to 1f
	sysretq
1:	int3
	end_try
	.endr
	finish

return_at_once:
	iretq
to_32:	.long in_32
	.word USER_CS32
