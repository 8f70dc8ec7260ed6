# shellcheck shell=sh
# Input as people type it works, and bad input gets one line and status 125.
# shellcheck source=tests/support/check.sh
. "$(dirname "$0")/../support/check.sh"

printf '\017\064' >sysenter.bin

check 'vendors are known by their ordinary spellings'
for vendor in amd AMD Amd AuthenticAMD authenticamd ' amd '; do
    run vmm --vendor "$vendor" sysenter.bin
    status_is 132
done
run vmm sysenter.bin --vendor=GenuineIntel
status_is 0

check 'hex is read in its ordinary spellings'
for hex in 0f34 '0F 34' 0x0f,0x34 '\x0f\x34' '{ 0x0F, 0x34 }' 0x0f34 '0xf 0x34' '0Fh, 34h' 'b"\x0f\x34"'; do
    run vmm --vendor=amd --code "$hex"
    stderr_has 'sysenter (0f 34)'
done

check 'an image can come from a pipe'
for name in - /dev/stdin; do
    run sh -c "cat sysenter.bin | vmm --vendor=amd $name"
    status_is 132
done

check 'an image that cannot be used is refused, with the cause'
: >empty.bin
mkdir folder
dd if=/dev/zero of=big.bin bs=1048576 seek=70 count=0 2>/dev/null
dd if=/dev/zero of=huge.bin bs=1048576 seek=3000 count=0 2>/dev/null
run vmm missing.bin
is_refused 'missing.bin: No such file or directory; check the path'
run vmm empty.bin
is_refused 'empty.bin is empty'
run vmm folder
is_refused 'Is a directory; name an image file'
run vmm big.bin
is_refused 'use --mem=72M or more'
run vmm huge.bin
is_refused 'larger than the 2 GiB limit'
run vmm "$(printf 'a\033[2Jb\nc')"
is_refused 'a\x1b[2Jb\x0ac'

check 'a mistake in the options is refused, with the fix'
while IFS='|' read -r option message; do
    run vmm sysenter.bin "$option"
    is_refused "$message"
done <<'CASES'
--vendor=via|use intel, amd or host
--frobnicate|unknown or ambiguous option --frobnicate
--vendor|--vendor needs a value
--raw=yes|takes no value
--cpl=4|from 0 to 3
--mode=real|use 64, compat or legacy
--mode=32|use compat
--mem=lots|write it like 64M
--mem=1M|give from 2M to 64G
--timeout=-1|give seconds
--format=csv|use text or json
--code=0f3|odd number of hex digits
--code=sysenter|is not hex
--code=|no bytes were given
--code=90|stands in for an image
second.bin|use vmm sweep
CASES
run vmm
is_refused 'no guest was given'

check '--help and --version answer on standard output'
run vmm --help
status_is 0
stdout_has '--vendor=intel|amd|host'
run vmm --version
stdout_has 'vmm (Ringside) '

if [ -n "${RINGSIDE_LAB:-}" ]; then
    check 'an unreadable image, and a denied or missing /dev/kvm, are refused with the fix'
    chmod 755 .. .
    cp sysenter.bin secret.bin
    chmod 600 secret.bin
    run su nobody -c "$RINGSIDE_BUILD/vmm secret.bin"
    is_refused 'check its permissions'
    run su nobody -c "$RINGSIDE_BUILD/vmm sysenter.bin"
    is_refused 'usermod -aG kvm'
    chmod 666 /dev/kvm
    run su nobody -c "$RINGSIDE_BUILD/vmm --vendor=amd sysenter.bin"
    status_is 132
    mv /dev/kvm /dev/kvm.away
    run vmm sysenter.bin
    is_refused 'scripts/lab svm'
    run vmm host
    status_is 125
    stderr_has 'load kvm_intel or kvm_amd'
    mv /dev/kvm.away /dev/kvm
fi

finish
