# shellcheck shell=sh
# --asm, with the system's assembler. Expected bytes are written from the manuals.
# shellcheck source=tests/support/check.sh
. "$(dirname "$0")/../support/check.sh"

check 'a bare instruction is a guest'
run vmm --vendor=amd --asm sysenter
status_is 132
run vmm --vendor=intel --cpl=3 --asm SYSENTER
status_is 0

check 'Intel, AT&T and NASM spellings give the same program'
while read -r text; do
    run vmm --asm "$text"
    status_is 42
done <<'CASES'
mov eax, 42; out 0xf4, al
MOV EAX,2Ah ; OUT 0F4h,AL
mov $42, %ebx; mov %ebx, %eax; outb %al, $0xf4
push $-42; popq 0x200000; negl 0x200000; movb 0x200000, %al; out %al, $0xf4
mov eax, 42\nout 0xf4, al
xor eax, eax; again: inc eax; cmp eax, 42; jne again; out 0xf4, al
mov ebx, offset value; mov eax, dword [rbx]; out 0xf4, al; value: dd 42, 1
mov al, [value]; out 0xf4, al; .data; value: .byte 42
mov al, '%'; add al, 5; out 0xf4, al # 100% of $5
mov al, 42; jmp $+3; hlt; out 0xf4, al
CASES
run vmm --asm "$(printf '\357\273\277\r\n\tmov al, 42\r\n\r\nout 0xf4, al\r\n')"
status_is 42

check 'the entry instructions can be written as the manuals do, invalid ones too'
while IFS='|' read -r mode text bytes; do
    run vmm --cpl=3 --mode="$mode" --asm "$text"
    stderr_has "($bytes) at 0x100000"
done <<'CASES'
64|sysret|0f 07
64|sysretl|0f 07
64|sysretq|48 0f 07
64|o64 sysret|48 0f 07
64|sysexit|0f 35
64|lock syscall|f0 0f 05
64|int $0x80|cd 80
64|int 80h|cd 80
64|icebp|f1
compat|mov eax, [0]|a1 00 00 00 00
CASES

check "a mistake gets the assembler's message, on one line"
while IFS='|' read -r text message; do
    run vmm --asm "$text"
    is_refused "$message"
done <<'CASES'
frobnicate|--asm: as says: no such instruction: `frobnicate'
nop; jmp nowhere|ld says: undefined reference to `nowhere'
mov al, 0x1234|shortened
# only a comment|makes no code
.fill 100000000, 1, 0x90|larger than the 64 MiB limit
CASES
run vmm --asm mov eax, 1
is_refused 'put quotes round text that has spaces'
run vmm --asm nop --code 90
is_refused 'give one of them'
run env PATH=/nonexistent "$RINGSIDE_BUILD/vmm" --asm nop
is_refused 'install binutils'

check 'no shell reads the text, and no file is left'
# shellcheck disable=SC2016
run env TMPDIR="$PWD" vmm --asm 'nop # $(touch a) `touch b`'
status_is 0
assert [ -z "$(ls -A)" ]

finish
