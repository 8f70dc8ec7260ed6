/* Keeps its handlers and its IDT in supervisor-only pages of the high half, and runs its kernel there. */
// intel: L 6 S S d:102 ok 6 S
// amd: L C 6 6 d:102 ok ok 6
#define HANDLERS HIGH
#include "own_tables.h"

	movabs rax, offset 1f + HIGH
	jmp rax
1:	lidt [rip + high_idtr]
	try 3
	syscall
	end_try
	try 3, 32
	syscall
	end_try
	try 3
	sysenter
	end_try
	try 3, 32
	sysenter
	end_try
	mov byte ptr [IDT + DONE_VECTOR * 16 + 5], 0x8e
	try 3
	end_try
	mov byte ptr [IDT + DONE_VECTOR * 16 + 5], 0xee

	mov qword ptr [RESUME], offset 3f
	movabs rax, offset 1f + HIGH
	jmp rax
1:	mov ecx, offset 2f
	mov r11d, 0x202
	sysretq
2:	int DONE_VECTOR
3:	expect [SEEN_CS], USER_CS
	expect [SEEN_SS], USER_SS

	try 0, 32
	mov ecx, offset 1f
	.byte 0x0f, 0x07
1:	end_try
	try 0
	sysenter
	end_try
	finish

high_idtr:
	.word VECTORS * 16 - 1
	.quad IDT + HIGH
