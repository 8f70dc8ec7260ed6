# shellcheck shell=sh
# The user's own code: it gets the right time or none.
# shellcheck source=tests/support/check.sh
. "$(dirname "$0")/../support/check.sh"
# shellcheck source=tests/support/bench.sh
. "$SOURCES/tests/support/bench.sh"

# CPUID is slow enough to be told from the loop on every host.
cpuid=0fa2

if [ "${RINGSIDE_LAB:-}" = vmx ]; then
    check 'a snippet of N instructions measures N, where the clock counts instructions'
    for case in 0:1 3:1 3:2 0:10 3:100 3:3000; do
        count=${case#*:}
        bench --cpl="${case%:*}" --setup-code=909090 --code "$(printf "%${count}s" '' | sed 's/ /90/g')"
        field_within snippet ticks_min "$((count - 1)).9" "$count.1"
        field_is snippet exits_per_iteration 0.0
    done
fi

check 'a snippet may clobber the stack pointer and every register of the frame'
for place in --cpl=0 --cpl=3 --mode=compat; do
    bench $place --code "31e4 31ed 31f6 31ff 31c0 $cpuid"
    snippet_ran
done

check 'what the set-up leaves in RAX and RDX is there in every iteration'
# mov eax, 5; mov edx, 7. Then: cmp eax, 5; jne bad; cmp edx, 7; je good; bad: ud2; good: out 0x10, al
bench --cpl=3 --setup-code 'b805000000 ba07000000' --code '83f805 7505 83fa07 7402 0f0b e610'
snippet_ran
if [ "$status" -eq 0 ]; then field_within snippet user_exits_per_iteration 1 99; fi

check 'SYSCALL and INT 0x80 have handlers that return'
for code in 0f05 cd80; do
    bench --cpl=3 --code $code
    snippet_ran
done

check 'a snippet that faults, ends the run or breaks the loop has no time, and gives status 1'
# The last is mov dword [0x160000], 1.
for case in '0f0b:#UD' '31c9f7f1:#DE' f4:halted 'b007e6f4:exit 7' '0f05:dispatched to LSTAR' 50:unbalanced \
    c704250000160001000000:unproven; do
    bench --code "${case%%:*}"
    status_is 1
    has_no_time snippet "${case#*:}"
done

check 'a set-up that faults, or that leaves the CPL, is named'
bench --setup-code 0f0b --code 90
has_no_time snippet '#UD'
stdout_has 'in the set-up'
# lea rcx, [rip + 9]; mov r11d, 2; sysretq. The frame then runs at CPL 3.
bench --setup-code '488d0d09000000 41bb02000000 480f07' --code 90
has_no_time snippet moved

check 'a snippet that hangs, at once or only later, times out'
bench --timeout=0.5 --code ebfe
has_no_time snippet timeout
# inc esi; cmp esi, 5; jae .
bench --timeout=0.5 --code 'ffc6 83fe05 73fe'
has_no_time snippet timeout

check 'code that would run into the frame is refused'
for code in b8 48 900f; do
    run vmm bench --code $code
    is_refused 'middle of an instruction'
done
run vmm bench --code 90 --code 90
is_refused 'given already'
run vmm bench --code 90 --mode=legacy
is_refused '64 or compat'

finish
