/* Puts prefixes on entry instructions, and jumps into the middle of others. */
// intel: S S L L 6 6 6 ok 2b 6 3 d:0 S ok d:0
// amd: 6 6 L L C 6 6 ok 28 ok 3 d:0 6 d:0 ok
#include "own_tables.h"

	try 3
1:	.byte 0x66, 0x2e, 0xf3, 0x48
	sysenter
	end_try
	try 0, 32
	.byte 0x67, 0x65
	sysenter
	end_try
	.irp cpl, 0, 3
	try \cpl
	.byte 0x66, 0x64, 0x41
	syscall
1:	end_try
	expect rcx, 1b
	.endr
	try 3, 32
	.byte 0xf2
	syscall
	end_try
	try 3
1:	.byte 0x66, 0xf0
	syscall
	end_try
	expect [SEEN_RIP], 1b
	try 0
	.byte 0xf0
	int3
	end_try

	set_msr X86_MSR_STAR, (0x20 << 48 | KERNEL_CS << 32)
	try 0
	mov ecx, offset 1f
	mov r11d, 0x202
	.byte 0x2e, 0x66
	sysretq
1:	end_try
	mov eax, [SEEN_SS]
	call log_number
	try 3
	nop
	.byte 0x3e
	vmmcall
	end_try
	try 3
	nop
	.byte 0x66
	int3
1:	end_try
	expect [SEEN_RIP], 1b

	/* Sixteen bytes are too long for an instruction. */
	try 3
	.fill 14, 1, 0x66
	sysenter
	end_try
	try 3
	jmp 1f + 1
1:	mov eax, 0x9090340f
	end_try

	/* Under REX.W, Intel reads ten bytes of a far pointer and AMD six. */
	.irp pointer, wide, narrow
	try 0
	mov eax, offset \pointer
	.byte 0x48, 0xff, 0x28
\pointer\()_target:
	end_try
	.endr
	finish

wide:	.quad wide_target
	.word KERNEL_CS
narrow:	.long narrow_target
	.word KERNEL_CS
	.long 0
