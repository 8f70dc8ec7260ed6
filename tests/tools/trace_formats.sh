# shellcheck shell=sh
# The JSON and Perfetto forms of a trace and of a fault report, as jq reads them, and a long trace's memory.
# shellcheck source=tests/support/check.sh
. "$(dirname "$0")/../support/check.sh"

json_is() { assert [ "$(jq -c "$1" "${3:-$OUT}")" = "$2" ]; }

check 'a traced result is one JSON document'
run vmm --vendor=amd --cpl=3 --trace --format=json --asm "mov al, 0x22; out 0xe9, al; mov al, 0x5c; out 0xe9, al; sysenter"
status_is 132
json_is '[.format_version, .outcome, .console]' '[1,"#UD","\"\\"]'
json_is '[.trace[] | select(.event != "stops") | .name]' '["io","io","sysenter","io"]'
json_is '[.trace[] | .details // empty][0]' '"write 0x22 '\''\"'\'' to port 0xe9 (console)"'
json_is '(.trace_summary.exits | map_values(.count)) == .exits' true
json_is '[.trace[].start_ns] | . == sort' true
json_is '.trace_summary.kvm_counters.exits > 0' true

check "Perfetto's file has named tracks, and slices that do not overlap on one"
run vmm --vendor=intel --step --perfetto=trace.json "$GUESTS/debug_target.elf"
status_is 7
json_is '[.traceEvents[] | select(.name == "syscall") | .args.symbol]' '["make_syscall"]' trace.json
json_is '[.traceEvents[] | select(.ph == "X") | .tid] - [.traceEvents[] | select(.ph == "M") | .tid]' '[]' trace.json
# shellcheck disable=SC2016 # jq's variables
json_is '[.traceEvents[] | select(.ph == "X")] | group_by(.tid) |
    all(. as $s | all(range(1; length); $s[. - 1].ts + $s[. - 1].dur <= $s[.].ts + 0.0005))' true trace.json

check 'a fault report has the registers and the code as they were at the fault'
run vmm --format=json --cpl=3 --asm 'push 5; hlt; nop'
json_is '.at_fault.registers | [.rip, .cs, .rsp]' '["0x100002","0x33","0x3fffff8"]'
json_is '.at_fault | [.stack, [.code[] | [.text, .current]]]' '[["0x5"],[["push 0x05",false],["hlt",true],["nop",false]]]'
run vmm --format=json --vendor=amd "$GUESTS/debug_target.elf"
json_is '[.symbol, .at_fault.idt.limit, [.faults[].vector]]' '["lose_the_idt+0x8","0x0",[6,13,13,8,13]]'
run vmm --format=json --code 90
json_is '[.symbol, .at_fault, .trace]' '[null,null,null]'

check 'a symbol stays text, whatever it holds'
objcopy --redefine-sym "lose_the_idt=$(printf 'a"\\\033[2J\377')" "$GUESTS/debug_target.elf" odd.elf
run vmm --vendor=amd --trace --perfetto=trace.json odd.elf
stderr_has '<a"\\x1b[2J\xff+0x8>'
stderr_lacks "$(printf '\033')"
json_is '[.traceEvents[] | select(.cat == "delivery") | .args.symbol][-1]' '"a\"\\\\x1b[2J\\xff+0x8"' trace.json

# The high-water mark of a traced guest that has made this many exits, and then waits.
peak_after() {
    rm -f ready
    vmm --trace --timeout=50 --perfetto=/dev/null \
        --asm "mov ecx, $1; 1: out 0x80, al; loop 1b; out 0xe9, al; jmp \$" >ready 2>/dev/null &
    while [ ! -s ready ] && kill -0 $! 2>/dev/null; do sleep 0.1; done
    awk '/^VmHWM/ { print $2 }' /proc/$!/status
    kill $!
}

check 'memory does not grow with the length of a trace'
short=$(peak_after 2000)
assert [ "$(peak_after 300000)" -le $((short + 1024)) ]

finish
