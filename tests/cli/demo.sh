# shellcheck shell=sh
# The demo guest, with its own tables and handlers.
# shellcheck source=tests/support/check.sh
. "$(dirname "$0")/../support/check.sh"

# shows VENDOR_STRING WHAT_SYSENTER_DID
shows() {
    status_is 0
    stdout_is "CPUID says $1. From ring 3, in 64-bit mode:
  SYSCALL                dispatched to LSTAR, at CPL 0
  INT 0x80 (DPL 3 gate)  dispatched to vector 0x80, at CPL 0
  INT 0x81 (DPL 0 gate)  faulted with #GP(0x40a)
  SYSENTER               $2"
}

check 'as AMD, SYSENTER is #UD'
run vmm --vendor=amd "$DEMO"
shows AuthenticAMD 'faulted with #UD'

check 'as Intel, SYSENTER is dispatched'
run vmm --vendor=intel "$DEMO"
shows GenuineIntel 'dispatched to SYSENTER_EIP, at CPL 0'

check 'uncorrected, the demo still ends, and the vendor changes nothing but CPUID'
run vmm --raw --vendor=intel "$DEMO"
status_is 0
as_intel=$(sed 's/GenuineIntel/AuthenticAMD/' "$OUT")
run vmm --raw --vendor=amd "$DEMO"
status_is 0
stdout_has SYSENTER
stdout_is "$as_intel"

finish
