# shellcheck shell=sh disable=SC3045 # every sh that runs this has ulimit -n
# vmm run when its streams and files misbehave: a closed pipe, a full disk, signals and too few descriptors.
# shellcheck source=tests/support/check.sh
. "$(dirname "$0")/../support/check.sh"

print_once='b068 e6e9'
print_for_ever='b00a e6e9 ebfc'
# Waits for a byte on the serial port, and exits with it.
read_one='66bafd03 ec a801 74fb 66baf803 ec e6f4'
# Prints as kernels do, asking first whether the port is ready.
poll_and_print='66bafd03 ec 66baf803 b068 ee'

wait_for() {
    tries=0
    while [ ! -s "$1" ] && [ $((tries += 1)) -lt 300 ]; do sleep 0.1; done
}

check 'a closed pipe ends an endless guest with an error'
run sh -c "{ vmm --timeout=100 --code '$print_for_ever'; echo \$? >status; } | head -n 1"
stderr_has 'cannot write to standard output: Broken pipe'
assert [ "$(cat status)" = 125 ]
for format in text json; do
    run sh -c "{ vmm --timeout=100 --trace --format=$format --code 'e680 ebfc' 2>&1; echo \$? >status; } | head -n 1"
    assert [ "$(cat status)" = 125 ]
done

check 'a full disk or a closed stream is never success'
for options in '' --format=json '--format=json --trace'; do
    run sh -c "vmm $options --code '$print_once' >/dev/full"
    is_refused 'No space left on device'
done
run sh -c "vmm --code '$print_once' >&-"
is_refused 'cannot write to standard output'
run sh -c 'vmm --trace --code 90 2>/dev/full'
status_is 125
run vmm --perfetto=/dev/full --code 90
is_refused 'cannot write /dev/full: No space left on device'
run vmm --perfetto=missing/trace.json --code 90
is_refused 'cannot write missing/trace.json: No such file'

mkdir traces
check 'a trace file that cannot be finished leaves the old one as it was'
echo old >traces/t.json
run sh -c "ulimit -f 8; vmm --timeout=100 --perfetto=traces/t.json --code 'e680 ebfc'"
is_refused 'cannot write traces/t.json: File too large'
assert [ "$(cat traces/*)" = old ]
rm -f console
vmm --timeout=0 --perfetto=traces/t.json --code "$print_once ebfe" >console 2>verdict &
wait_for console
kill -KILL $!
run wait $!
tries=0
while [ "$(ls traces)" != t.json ] && [ $((tries += 1)) -lt 100 ]; do sleep 0.1; done
assert [ "$(cat traces/*)" = old ]
assert [ "$(ls traces)" = t.json ]

check 'a signal gives its status, a verdict, and whole results'
for signal in HUP:129 INT:130 TERM:143; do
    rm -f console
    vmm --timeout=0 --trace --perfetto=traces/t.json --code "$print_once ebfe" >console 2>verdict &
    wait_for console
    kill -"${signal%:*}" $!
    run wait $!
    status_is "${signal#*:}"
    assert grep -q "interrupted .*(status ${signal#*:})" verdict
    assert [ "$(tail -n 1 traces/t.json)" = ']}' ]
done

check 'a signal also ends a run whose reader has stalled'
mkfifo stalled
exec 8<>stalled
head -c 61440 /dev/zero >stalled # a page short of full
for options in '' --trace; do
    vmm --timeout=0 $options --code 'b900001000 be00002000 66bae900 f36e ebee' >stalled 2>&1 &
    tries=0
    while ! grep -q pipe /proc/$!/wchan && [ $((tries += 1)) -lt 100 ]; do sleep 0.1; done
    kill -TERM $!
    run wait $!
    status_is 143
done
exec 8<&-

check 'with too few descriptors it either runs or says so'
outcomes=''
for limit in 4 5 6 7 8 9 10 11 12 16; do
    rm -f traces/*
    run sh -c "ulimit -n $limit; exec $RINGSIDE_BUILD/vmm --perfetto=traces/t.json --code '$print_once'"
    outcomes="$outcomes $status"
    if [ "$status" -eq 0 ]; then
        stdout_is h
        assert [ "$(tail -n 1 traces/t.json)" = ']}' ]
    elif [ "$status" -ne 127 ]; then # the dynamic loader needs one too
        is_refused 'Too many open files'
        assert [ -z "$(ls traces)" ]
    fi
done
status_is 0
assert [ "${outcomes#*125}" != "$outcomes" ]

check 'standard input reaches the serial port, and what the guest does not read is left'
printf '*rest' >input
run sh -c "{ vmm --code '$read_one'; echo \$?; cat; } <input"
stdout_is "$(printf '42\nrest')"
run sh -c "{ sleep 0.3; cat input; } | { vmm --timeout=100 --code '$read_one'; echo \$?; cat; }"
stdout_is "$(printf '42\nrest')"
run sh -c "{ vmm --code '$poll_and_print'; cat; } <input"
stdout_is 'h*rest'

check 'input that never comes, or is closed, blocks nothing'
for input in '<>stalled' '</dev/null' '<&-'; do
    run sh -c "vmm --timeout=0.3 --code '$read_one' $input"
    status_is 124
done

finish
