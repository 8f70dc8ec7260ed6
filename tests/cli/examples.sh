# shellcheck shell=sh
# The example guests.
# shellcheck source=tests/support/check.sh
. "$(dirname "$0")/../support/check.sh"

check 'STAR with RPL 0 works as Intel'
run vmm --vendor=intel "$GUESTS/dies_as_amd.bin"
status_is 0
stdout_has 'kernel: interrupt from CS 0x33, SS 0x2b'
stdout_has 'user: back from an interrupt'

check 'as AMD it dies on the IRETQ back from an interrupt'
run vmm --vendor=amd "$GUESTS/dies_as_amd.bin"
status_is 139
stdout_has 'kernel: interrupt from CS 0x33, SS 0x28'
stdout_lacks 'user: back from an interrupt'
stderr_has '#GP(0x28) as AMD'
stderr_has 'iretq (48 cf)'

check 'SYSCALL from compatibility mode works as AMD'
run vmm --vendor=amd "$GUESTS/dies_as_intel.bin"
status_is 0
stdout_has 'kernel: system call 20 from a 32-bit process'

check 'as Intel it dies with #UD'
run vmm --vendor=intel "$GUESTS/dies_as_intel.bin"
status_is 132
stdout_lacks 'system call'
stderr_has 'syscall (0f 05)'
stderr_has 'CPL 3, compatibility mode'

check 'the ten-line test passes as both vendors'
for vendor in GenuineIntel AuthenticAMD; do
    run vmm --vendor=$vendor "$GUESTS/sysenter_test.bin"
    status_is 0
    stdout_is "SYSENTER is right for $vendor"
done

check 'uncorrected, it fails as one of them'
failures=0
for vendor in intel amd; do
    run vmm --raw --vendor=$vendor "$GUESTS/sysenter_test.bin"
    [ "$status" -eq 0 ] && continue
    failures=$((failures + 1))
    status_is 1
    stdout_has 'sysenter_test.c:7: expected'
done
assert [ $failures -eq 1 ]

finish
