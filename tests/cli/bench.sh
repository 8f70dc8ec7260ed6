# shellcheck shell=sh
# The built-in arms: which are timed, who is said to have run them, and the formats.
# shellcheck source=tests/support/check.sh
. "$(dirname "$0")/../support/check.sh"
# shellcheck source=tests/support/bench.sh
. "$SOURCES/tests/support/bench.sh"

exits_to_kvm='exit-cpuid exit-vmcall exit-rdmsr' exits_to_vmm='exit-port-io exit-mmio exit-hlt'
without_exits='call syscall-sysret syscall-iret sysenter-sysexit int80-iret call-gate exception-iret
    compat-call compat-sysenter-sysexit compat-int80-iret compat-call-gate compat-exception-iret
    pti-off-boot pti-off-process pti-on tlb-off-boot tlb-off-process tlb-on
    cli-cpl0 sti-cpl0 popf-same-cpl0 popf-change-cpl0 cli-cpl3 sti-cpl3 popf-same-cpl3 popf-change-cpl3
    clock-shared-page clock-syscall'

check 'as Intel, every arm is timed but for those that Intel forbids'
bench --vendor=intel --working-set=8
status_is 0
for arm in $without_exits $exits_to_kvm $exits_to_vmm host-syscall-getpid host-libc-getpid \
    host-syscall-getppid host-vdso-clock host-syscall-clock; do
    is_timed "$arm"
done
for arm in compat-syscall-sysret compat-syscall-iret exit-vmmcall; do has_no_time $arm '#UD'; done
assert grep -qE '^pti-on-pcid,guest,pti,(ok|unavailable),' "$OUT"
assert grep -qE '^host-sysenter,host,host,SIG(ILL|SEGV),' "$OUT"

check 'a time is called the hardware'"'"'s only if nothing emulated, guided or corrected it'
for arm in $without_exits $exits_to_kvm $exits_to_vmm; do
    if [ -n "${RINGSIDE_LAB:-}" ] || [ "$(field "$arm" corrections_per_iteration)" != 0.0 ]; then
        field_is "$arm" hardware_time false
    fi
    if [ "$(field "$arm" hardware_time)" = false ]; then field_is "$arm" hardware_ratio false; fi
    if [ "$(field "$arm" decided_by)" = cpu ]; then
        field_within "$arm" user_exits_per_iteration 0 0
        field_within "$arm" emulated_per_iteration 0 0
    fi
done
for arm in $exits_to_vmm; do field_within "$arm" user_exits_per_iteration 1 1; done

if [ "${RINGSIDE_LAB:-}" = vmx ]; then
    check 'on kvm_intel a native arm makes no exit, and an exit arm exactly one'
    for arm in $without_exits pti-on-pcid tlb-on-pcid; do
        field_is "$arm" execution native
        field_is "$arm" exits_per_iteration 0.0
    done
    for arm in $exits_to_kvm $exits_to_vmm; do field_is "$arm" exits_per_iteration 1.0; done
    for arm in $exits_to_kvm; do field_is "$arm" execution kvm-exit; done
    for arm in $exits_to_vmm; do field_is "$arm" execution user-exit; done

    check 'where the clock counts instructions, an arm measures as its own and none of the loop'
    for case in call:3 syscall-sysret:3 sysenter-sysexit:3 int80-iret:3 call-gate:3 syscall-iret:10 cli-cpl3:1; do
        field_within "${case%:*}" ticks_min "$((${case#*:} - 1)).99" "${case#*:}.01"
    done
    field_within tlb-off-boot ticks_min 45 50 # 11 for getppid, 2, and 4 for each of 8 pages
fi

check 'as AMD, the other arms are forbidden'
bench --vendor=amd sysenter-sysexit compat-sysenter-sysexit compat-syscall exit-vmcall exit-vmmcall pti-on
for arm in sysenter-sysexit compat-sysenter-sysexit exit-vmcall; do has_no_time $arm '#UD'; done
for arm in compat-syscall-sysret compat-syscall-iret exit-vmmcall pti-on; do is_timed $arm; done
if [ "${RINGSIDE_LAB:-}" = vmx ]; then field_is pti-on execution corrected; fi

check '--raw corrects nothing'
bench --raw --vendor=amd sysenter-sysexit sti-cpl0
field_is sti-cpl0 corrections_per_iteration 0.0
if [ "${RINGSIDE_LAB:-}" = vmx ]; then is_timed sysenter-sysexit; else has_no_time sysenter-sysexit '#UD'; fi

check 'the table has a header, bars, ratios, reasons and the warning about ticks'
run vmm bench --attempts=9 --vendor=amd host-syscall-getpid host-libc-getpid sysenter-sysexit
for text in processor kernel 'back end' nesting mitigations 1.00x '#UD' 'legacy mode only' 'not core cycles'; do
    stdout_has "$text"
done
assert [ ! -s "$ERR" ]
if [ -n "${RINGSIDE_LAB:-}" ]; then
    stdout_has '*1.00x'
    stdout_has ░
    stdout_lacks █
else
    stdout_has █
fi

check 'JSON and Markdown'
run vmm bench --attempts=9 --format=json host-syscall-getpid
for text in '"format_version": 1' '"mitigations": {' '"where": "host"' '"decided_by": "cpu"' '"ticks_min": '; do
    stdout_has "$text"
done
run vmm bench --attempts=9 --format=markdown host-syscall-getpid
stdout_has '|---|---:|'
stdout_has '| host-syscall-getpid | '

check 'a filter is a name, a group, a pattern or a part of a name'
for case in call:1 CLOCK:2 'exit-vm*:2' getpid:3 'call, host:8' guest:39; do
    run vmm bench --list --filter "${case%:*}"
    assert [ "$(($(wc -l <"$OUT") - 1))" -eq "${case#*:}" ]
done

check 'mistakes are refused'
for case in 'nothing:no arm or group matches' '--filter=:is empty' '--attempts=8:from 9' '--working-set=0:from 1' \
    '--pin=1023:cannot run on CPU 1023' '--cpl=3:for your own code' '--setup-code=90:for your own code' \
    '--format=tap:csv'; do
    run vmm bench "${case%%:*}"
    is_refused "${case#*:}"
done

check 'a full disk is an error'
run sh -c 'vmm bench --attempts=9 host-vdso-clock >/dev/full'
is_refused 'No space left'

if [ -n "${RINGSIDE_LAB:-}" ]; then
    check "without KVM the host's arms are still timed"
    run su nobody -c 'vmm bench --attempts=9 --format=csv call host-int80-getpid'
    status_is 0
    has_no_time call unavailable
    is_timed host-int80-getpid
    run su nobody -c 'vmm bench call'
    is_refused /dev/kvm
fi

finish
