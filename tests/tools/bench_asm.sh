# shellcheck shell=sh
# What vmm bench does with other programs: the assembler, and a terminal.
# shellcheck source=tests/support/check.sh
. "$(dirname "$0")/../support/check.sh"
# shellcheck source=tests/support/bench.sh
. "$SOURCES/tests/support/bench.sh"

check 'assembly is timed after its set-up, beside the arms that were named'
bench --cpl=3 --setup-asm 'mov ebx, offset data; jmp 1f; data: .long 0; 1:' --asm 'lock inc dword ptr [rbx]' call
is_timed snippet
is_timed call
field_is snippet execution native
field_is snippet cpl 3

check 'a snippet may use its own labels, but not their absolute addresses'
bench --cpl=3 --asm 'mov eax, [rip + data]; jmp 1f; data: .long 0; 1:'
is_timed snippet
run vmm bench --asm 'here: mov eax, offset here'
is_refused 'its own address'

check 'a mistake names its option'
run vmm bench --asm nop --setup-asm nonsense
is_refused '--setup-asm: '

check 'progress is shown on a terminal'
run script -qec 'vmm bench --attempts=9 call' /dev/null
stdout_has 'calibrating call'
stdout_has 'attempt 9'

finish
