# shellcheck shell=sh
# --trace, --step and --perfetto, on each host.
# shellcheck source=tests/support/check.sh
. "$(dirname "$0")/../support/check.sh"

has_line() { assert grep -qE -e "$1" "$ERR"; }
count_is() { assert [ "$(grep -cE -e "$1" "$ERR")" -eq "$2" ]; }

print_line='b068 e6e9 b00a e6e9'

check 'an exit shows its reason, address, CPL, mode, handler, time, instruction and details'
run vmm --trace --cpl=3 --code "$print_line"
status_is 0
stdout_is h
has_line "^exit io +0x100002 +3 +64 +vmm +[0-9.]+[um]s +out 0xe9, al +write 0x68 'h' to port 0xe9 \(console\)"
has_line '^io +3 +0 '
run vmm --trace --mode=legacy --code 'bb0000d0fe c70334120000 8a03 e460'
has_line '^exit mmio +0x100005 +0 +legacy .* write 0x00001234 to 0xfed00000'
has_line '^exit mmio +0x10000b .* read 0xff from 0xfed00000'
has_line '^exit io +0x10000d .* in al, 0x60 +read 0xff from port 0x60'
run vmm --trace --code 'b9820000c0 0f32 0f30'
has_line '^exit msr +0x100007 .* wrmsr +write 0x6400 to MSR 0xc0000082 \(LSTAR\)'

check 'each of several writes in a row is put down to its own instruction'
run vmm --trace --code 'e680 e680 66baf803 ee 66ef'
for address in 0x100000 0x100002 0x100008 0x100009; do count_is "^exit io +$address " 1; done

for options in '' --raw; do
    run vmm --trace $options --code 'b903000000 be00002000 66ba8000 f36e 6e bf0000d0fe b902000000 f3aa 48c70700000000'
    count_is '^exit io +0x10000e .* rep outsb' 3
    count_is '^exit io +0x100010 .* outsb' 1
    count_is '^exit mmio +0x10001b .* rep stosb' 2
    count_is '^exit mmio +0x10001d .* mov qword ptr \[rdi\], 0x00' 1
done

check 'an entry instruction shows where it led, or its fault'
run vmm --trace --vendor=intel --cpl=3 --code '90 0f34'
has_line '^entry +0x100001 +3 +64 .* sysenter +to 0x640c <built-in SYSENTER handler> at CPL 0'
has_line '^sysenter +1 '
run vmm --trace --vendor=amd --cpl=3 --code '90 0f34'
status_is 132
has_line '^entry +0x100001 .* sysenter +#UD, to 0x6018'
run vmm --trace --cpl=3 --code '31c9 f7f1'
has_line '^delivery +0x100002 .* div ecx +#DE, '

check 'the summary counts the same exits as the verdict'
for option in --trace --step; do
    run vmm $option --code 'b903000000 e680 ffc9 75fa 50 58 fa cd80'
    for pair in $(sed -n 's/^  exits  *//p' "$ERR" | tr ' ,' '= ' | sed 's/ =/ /g'); do
        has_line "^${pair%=*} +${pair#*=} "
    done
done

check 'the stops of the VMM fold into one line, and --trace-all shows each'
calls='b905000000 e806000000 ffc9 75f7 eb01 c3'
run vmm --trace --code "$calls"
count_is '^  \([0-9]+ VMM stops' 1
count_is '^exit (debug|exception)' 0
stops=$(awk '/^(debug|exception) / { sum += $2 } END { print sum }' "$ERR")
run vmm --trace-all --code "$calls"
count_is '^exit (debug|exception)' "$stops"

check '--step shows every instruction, and what it changed'
run vmm --step --code 'b902000000 ffc9 75fc cd80'
assert [ "$(awk '/^(step|entry) +0x10/ { printf "%s ", $2 }' "$ERR")" = '0x100000 0x100005 0x100007 0x100005 0x100007 0x100009 ' ]
has_line 'dec ecx +rcx=0x0 rflags=0x46$'

check 'a console line follows the exits that wrote it, and is never broken'
run sh -c "vmm --trace --code 'b068 e6e9 e680 b069 e6e9 b00a e6e9 e680' 2>&1"
assert [ "$(grep -B 1 -x hi "$OUT" | grep -c 'write 0x0a to port 0xe9')" -eq 1 ]

check 'symbols are shown'
run vmm --trace --vendor=intel --timeout=100 "$GUESTS/debug_target.elf"
status_is 7
stdout_is called
has_line '^entry .* syscall +to 0x[0-9a-f]+ <syscall_entry> at CPL 0.*; in make_syscall'
has_line '^entry .* sysretq +to 0x[0-9a-f]+ <make_syscall\+0x2> at CPL 3'

check "KVM's counters include the exits that it handled itself"
run vmm --trace --code 'e680'
has_line "^KVM's counters: [1-9][0-9]* VM exits"
if [ -n "${RINGSIDE_LAB:-}" ]; then
    cpuids='be64000000 31c0 0fa2 ffce 75f8'
    chmod 755 .. .
    chmod 666 /dev/kvm
    run su nobody -c "$RINGSIDE_BUILD/vmm --raw --trace --code '$cpuids'"
    has_line 'at least 1[0-9][0-9] of them handled by KVM'
    stderr_has 'kvm_exit is not readable'

    check "with the tracepoint, the hardware's reasons are shown too"
    run vmm --raw --trace --code "$cpuids"
    count_is '^kvm-exit +0x100007 .* (VMX CPUID|SVM cpuid)' 100
    has_line '^(CPUID|cpuid) +100 +100$'
    has_line '^exit io .*\[(VMX IO_INSTRUCTION|SVM io)\]'
    run vmm --trace --code '0fa2 e680'
    count_is '^kvm-exit +0x100000 .* (VMX CPUID|SVM cpuid)' 1
    run vmm --raw --trace --code '0fa2 6a00 6a00 0f011c24 0f0b'
    count_is '^kvm-exit .* (VMX CPUID|SVM cpuid)' 1
    has_line '^exit shutdown .*\[(VMX TRIPLE_FAULT|SVM shutdown)\]'
fi

if [ "${RINGSIDE_LAB:-}" = vmx ]; then
    check 'what only the trace causes is marked, and what the untraced run needs is not'
    run vmm --trace-all --vendor=intel --cpl=3 --code '90 0f05'
    has_line '^exit debug +0x100001 .*\[only when traced\]$'
    has_line '^entry +0x100001 +3 +64 +cpu .*\[no exit when untraced\]$'
    run vmm --trace-all --vendor=amd --cpl=3 --code '90 0f34'
    has_line '^entry +0x100001 +3 +64 +vmm '
    stderr_lacks 'when untraced]'
    stderr_lacks '[only when traced]'
fi

check 'a raw machine shows exits only, and cannot be stepped'
run vmm --raw --trace --code 'e680 fa'
count_is '^exit io' 2
count_is '^entry' 0
run vmm --raw --step --code 90
is_refused 'drop --raw, or use --trace'

check 'with --format=json the trace is part of the result, and --perfetto writes a file'
run vmm --trace --format=json --perfetto=trace.json --code e680
stdout_has '{"event": "exit", "name": "io", "address": "0x100000"'
stdout_has '"trace_summary": {'
assert [ ! -s "$ERR" ]
assert grep -q '"ph": "X".*"name": "io"' trace.json
assert [ "$(ls)" = trace.json ]

finish
