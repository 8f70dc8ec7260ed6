/* Changes IF and uses ports at CPL 3, with and without IOPL 3, through calls that no look-ahead can follow. */
// both: d:0 d:0 ok 202 ok 3002 ok 3202 ok 3002 d:0 ok ok 3002 d:0 6 ok
#include "own_tables.h"

.macro attempt flags, routine
	mov ebx, offset \routine
	try 3, 64, \flags
	call rbx
	end_try
.endm

.macro log_flags
	mov eax, [SEEN_FLAGS]
	call log_number
.endm

	attempt 0x202, clear
	attempt 0x002, set
	attempt 0x202, pop_zero
	log_flags
	attempt 0x3202, clear
	log_flags
	attempt 0x3002, set
	log_flags
	attempt 0x3202, pop_zero
	log_flags
	attempt 0x202, write_port
	attempt 0x3202, write_port
	attempt 0x3202, read_flags
	call log_number

	try 3
	swapgs
	end_try
	try 0, 32
	.byte 0x0f, 0x01, 0xf8
	end_try
	set_msr X86_MSR_KERNEL_GS_BASE, 0x7000
	try 0
	swapgs
	end_try
	get_msr X86_MSR_GS_BASE
	expect rax, 0x7000
	finish

clear:	cli
	ret
set:	sti
	ret
pop_zero:
	push 2
	popfq
	ret
write_port:
	out 0x80, al
	ret
read_flags:
	cli
	pushfq
	pop rax
	ret
