# shellcheck shell=sh
# vmm matrix: every cell on this host, the host's own deviations, the views and the filters.
# shellcheck source=tests/support/check.sh
. "$(dirname "$0")/../support/check.sh"

# Prints each cell that failed, by name and with its diagnosis, for ctest's output.
show_failed_cells() { grep -v '^ok ' "$1"; }

check 'every cell is as expected'
run vmm matrix --timeout=60 --format=tap
[ "$status" -eq 0 ] || show_failed_cells "$OUT"
status_is 0
assert [ "$(grep -c '^ok ' "$OUT")" -ge 500 ]
assert [ "1..$(grep -c '^ok ' "$OUT")" = "$(sed -n 2p "$OUT")" ]

check 'uncorrected, the host departs from the manuals, and a cell that fails can be found by name'
run vmm matrix --raw --timeout=60 --format=tap --instruction=sysenter,vmcall,vmmcall
status_is 1
show_failed_cells "$OUT" >failed
case ${RINGSIDE_LAB:-} in
vmx) assert grep -q '^not ok .* amd/64/cpl3/sysenter/plain$' failed ;;
svm) assert grep -q '^not ok .* intel/64/cpl3/sysenter/plain$' failed ;;
*) assert grep -q '^not ok .*/64/cpl3/sysenter/plain$' failed ;;
esac

check 'the command that is given for a failed cell reproduces it'
reproduce=$(sed -n 's/^# *reproduce *//p' failed | head -n 1)
observed=$(sed -n 's/^# *observed *//p' failed | head -n 1)
run sh -c "$reproduce"
status_is 1
stdout_has 'NOT as expected'
stdout_has "observed    $observed"

check 'the text lists the deviations, and credits none to the VMM'
run vmm matrix --raw --timeout=60 --instruction=sysenter
status_is 1
stdout_has 'Where this host departs from the manuals'
stdout_has 'vmm 0.'

check 'the four fast calls are as the vendors publish them, at CPL 0 and CPL 3'
run vmm matrix --format=csv --cpl=0,3 --condition=plain --instruction=sysenter,sysexit,syscall,sysret
status_is 0
while read -r instruction vendor wanted; do
    got=$(for mode in legacy compat 64; do
        grep "^$vendor/$mode/cpl./$instruction/" "$OUT" | cut -d, -f8 | sed 's/^to //; s/completed/ok/'
    done | xargs)
    assert [ "$instruction $vendor $got" = "$instruction $vendor $wanted" ]
done <<'END'
sysenter intel SYSENTER_EIP SYSENTER_EIP SYSENTER_EIP SYSENTER_EIP SYSENTER_EIP SYSENTER_EIP
sysenter amd SYSENTER_EIP SYSENTER_EIP #UD #UD #UD #UD
sysexit intel ok #GP(0) ok #GP(0) ok #GP(0)
sysexit amd ok #GP(0) #UD #UD #UD #UD
syscall intel #UD #UD #UD #UD LSTAR LSTAR
syscall amd STAR STAR CSTAR CSTAR LSTAR LSTAR
sysret intel #UD #UD #UD #UD ok #GP(0)
sysret amd ok #GP(0) ok #GP(0) ok #GP(0)
END

check 'the vendors stand side by side, and only their differences are starred'
run vmm matrix --instruction=sysretq --cpl=0
status_is 0
assert grep -q '^\* *sysretq/star-rpl0 .*ss=0x2b  *ss=0x28$' "$OUT"
assert grep -q '^\* *sysretq/noncanonical .*#GP(0)  *#GP(0) at CPL 3$' "$OUT"
assert grep -q '^  *sysretq/sce-off .*#UD  *#UD$' "$OUT"
stdout_lacks "$(printf '\033')"

check 'one cell in full has its code, its rule, its exits and its frame'
run vmm matrix --cell=AMD/64/cpl3/int/gate-dpl0
status_is 0
for part in 'int 0x80' '#GP(0x402)' 'DPL' 'decided by' 'io 1' 'frame.rflags' 'r15'; do stdout_has "$part"; done

check 'filters and patterns combine'
run vmm matrix --list --vendor=AuthenticAMD --mode='compat, legacy' --cpl=1 --cpl=2 '*/syscall/sce-*'
status_is 0
stdout_has '4 of 4 cells as expected'
stdout_has 'amd/legacy/cpl2/syscall/sce-off'

check 'a filter that is misspelt, or that leaves nothing, is refused'
run vmm matrix --instruction=syscall,sysentre
is_refused "no instruction is called 'sysentre'"
run vmm matrix --cell=amd/64/cpl4/syscall/plain
is_refused 'no cell is called'
run vmm matrix --instruction=sysretq --mode=legacy
is_refused 'no cell passes'
run vmm matrix --cpl=4
is_refused 'from 0 to 3'
run vmm matrix --condition=
is_refused 'empty'

check 'output that cannot be written is an error'
run sh -c 'vmm matrix --instruction=cpuid >/dev/full'
is_refused 'cannot write'

finish
