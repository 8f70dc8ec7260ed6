# shellcheck shell=sh
# Every command that runs a guest is under the seccomp filter by the time the guest runs.
# shellcheck source=tests/support/check.sh
. "$(dirname "$0")/../support/check.sh"

# mov al, '.'; out 0xe9, al; sti; jmp $
printf '\260.\346\351\373\353\376' >spins.bin

holds_a_vcpu() {
    for descriptor in /proc/"$1"/fd/*; do
        case $(readlink "$descriptor") in *kvm-vcpu*) return 0 ;; esac
    done
    return 1
}

check 'run is confined when its guest first prints'
vmm --timeout=0 spins.bin >printed 2>/dev/null &
guest=$!
tries=0
while [ ! -s printed ] && [ $((tries += 1)) -lt 600 ]; do sleep 0.1; done
run cat /proc/$guest/status
kill $guest
assert grep -qE '^Seccomp:\s+2' "$OUT"
assert grep -qE '^NoNewPrivs:\s+1' "$OUT"

check 'every thread of sweep is confined while its guest runs'
vmm sweep --timeout=0 spins.bin >/dev/null 2>&1 &
guest=$!
tries=0
while ! holds_a_vcpu $guest && [ $((tries += 1)) -lt 600 ]; do sleep 0.1; done
sleep 1
run sh -c "grep -h '^Seccomp:' /proc/$guest/task/*/status | sort -u | tr -d ' \t'"
kill $guest
stdout_is Seccomp:2

wait
finish
