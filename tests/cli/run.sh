# shellcheck shell=sh
# The main job: bare instructions, consoles, exit statuses and the verdict.
# shellcheck source=tests/support/check.sh
. "$(dirname "$0")/../support/check.sh"

printf '\017\064' >sysenter.bin
printf '\017\005' >syscall.bin

check 'SYSENTER dispatches as Intel and is #UD as AMD, at both CPLs and in both long modes'
for cpl in 0 3; do
    for mode in 64 compat; do
        run vmm --vendor=amd --cpl=$cpl --mode=$mode sysenter.bin
        status_is 132
        run vmm --vendor=intel --cpl=$cpl --mode=$mode sysenter.bin
        status_is 0
        stderr_has 'dispatched to SYSENTER_EIP'
        stderr_has "sysenter (0f 34) at 0x100000, CPL $cpl"
    done
done

check 'SYSCALL in compatibility mode does the opposite'
for cpl in 0 3; do
    run vmm --vendor=intel --cpl=$cpl --mode=compat syscall.bin
    status_is 132
    run vmm --vendor=amd --cpl=$cpl --mode=compat syscall.bin
    status_is 0
    stderr_has 'dispatched to CSTAR'
done

check 'in legacy mode both run SYSENTER, and only AMD runs SYSCALL'
run vmm --vendor=amd --mode=legacy --cpl=3 sysenter.bin
status_is 0
run vmm --vendor=amd --mode=legacy --cpl=3 syscall.bin
stderr_has 'dispatched to STAR'
run vmm --vendor=intel --mode=legacy --cpl=3 syscall.bin
status_is 132

check 'the verdict names the instruction, the rule, who decided and the exits'
run vmm run --vendor=amd --cpl=3 --code '90 90 0f 34'
stdout_is ''
stderr_has '#UD as AMD (status 132)'
stderr_has 'sysenter (0f 34) at 0x100002, CPL 3, 64-bit mode'
stderr_has 'AMD runs SYSENTER in legacy mode only'
stderr_has 'decided by'
stderr_has 'io 1'

check 'an entry instruction is found even when the host ran it and saved no address'
run vmm --vendor=intel --cpl=3 --code '90 90 90 0f 34'
stderr_has 'sysenter (0f 34) at 0x100003, CPL 3, 64-bit mode'
run vmm --vendor=intel --cpl=3 --code '90 66 cd 80'
stderr_has 'int 0x80 (66 cd 80) at 0x100001, CPL 3'

check '--raw gives the same SYSENTER result for both vendors, and so is wrong for one'
run vmm --raw --vendor=intel --cpl=3 sysenter.bin
as_intel=$status
stderr_lacks 'decided by   vmm'
run vmm --raw --vendor=amd --cpl=3 sysenter.bin
status_is "$as_intel"
if [ "${RINGSIDE_LAB:-}" = vmx ]; then status_is 0; fi
if [ "${RINGSIDE_LAB:-}" = svm ]; then status_is 132; fi

check 'exceptions give the statuses that Linux would'
for case in 0f0b:132 cc:133 f1:133 31c9f7f1:136 cd81:139 f4:139 8a042500000000:139 660ffe042501002000:139; do
    run vmm --cpl=3 --code "${case%:*}"
    status_is "${case#*:}"
done

check 'a halt, an open gate, a return and the end of a snippet are success'
for code in f4 cd80 90 480f07 fa; do
    run vmm --code $code
    status_is 0
done

check 'the exit port takes any width, and never wraps to 0'
for case in b007e6f4:7 66b8000166e7f4:255 b800000100e7f4:255 b8ff000000e7f4:255 b800010000e6f4:0; do
    run vmm --cpl=3 --code "${case%:*}"
    status_is "${case#*:}"
done

print_hi='b068 e6e9 66baf803 b069 ee'
check 'both consoles print, at any CPL'
for cpl in 0 1 2 3; do
    run vmm --cpl=$cpl --code "$print_hi"
    stdout_is hi
done

check 'an endless loop times out, and what it printed is kept'
for cpl in 0 3; do
    run vmm --timeout=0.5 --cpl=$cpl --code "$print_hi ebfe"
    status_is 124
    stdout_is hi
done

check 'a triple fault is never success, names its first fault, and keeps what was printed'
for options in --vendor=intel --vendor=amd --raw; do
    run vmm $options --code "$print_hi 6a00 6a00 0f011c24 0f0b"
    status_is 134
    stdout_is hi
    stderr_has 'triple fault from #UD'
    stderr_has 'ud2 (0f 0b) at 0x100013'
done

check 'a guest with its own GDT and no IDT still gets its exception reported'
run vmm --vendor=amd --code '6800002000 66680001 0f011424 0f34'
status_is 132

check 'Ctrl-C stops an endless loop at once, with its output'
vmm --timeout=0 --code "$print_hi ebfe" >interrupted 2>verdict &
guest=$!
tries=0
while [ ! -s interrupted ] && [ $((tries += 1)) -lt 300 ]; do sleep 0.1; done
kill -INT $guest
run wait $guest
status_is 130
assert [ "$(cat interrupted)" = hi ]
assert grep -q interrupted verdict

check 'JSON has the version, the host, the result and the console'
run vmm --vendor=amd --format=json --code "$print_hi 0f34"
status_is 132
for field in '"format_version": 1' '"host": {' '"outcome": "#UD"' '"address": "0x10000b"' '"console": "hi"'; do
    stdout_has "$field"
done

check 'all of a large RAM can be used'
for cpl in 0 3; do
    run vmm --mem=5G --cpl=$cpl --code '48bbf8ffff3f01000000 c6032a 8a03 e6f4'
    status_is 42
done

check 'a jump outside RAM is put into words'
run vmm --code 'b80000d0fe ffe0'
status_is 125
stderr_has 'outside RAM'

check 'vmm host describes the host and what is corrected'
run vmm host
status_is 0
stdout_has 'back end      kvm_'
assert grep -q '^sysenter .*corrected' "$OUT"

finish
