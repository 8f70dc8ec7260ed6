# shellcheck shell=sh
# The command line and modules reach a kernel, from vmm's options and from QEMU's.
# shellcheck source=tests/support/check.sh
. "$(dirname "$0")/../support/check.sh"

cp "$GUESTS/output_boot.bin" k
printf 1 >one
printf 2 >'my two'
printf 3 >a,b

check '--append and --module'
run vmm k --append='quiet x=1' --module='one -v 5' --module 'my two  z'
stdout_is 'k quiet x=1|one -v 5|1my two  z|2'

check "QEMU's spellings"
run vmm -enable-kvm -nographic -no-reboot -serial stdio -m 128 -kernel k -append -m -initrd 'one x,a,,b'
status_is 0
stdout_is 'k -m|one x|1a,b|3'
run vmm -kernel k -cpu EPYC
is_refused "-cpu is an option of QEMU's; use --vendor="
run vmm -kernel k -s -S
is_refused 'use --gdb=1234'

check 'what cannot be handed over is refused'
run vmm k --module='missing arg'
is_refused '--module: missing: No such file or directory'
run vmm k --module=.
is_refused 'must be a regular file'
run vmm --code 90 --append=quiet
is_refused Multiboot
run vmm --code 90 --module=one
is_refused Multiboot

finish
