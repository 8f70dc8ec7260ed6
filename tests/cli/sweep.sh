# shellcheck shell=sh
# vmm sweep: verdicts, divergence, expectations, shards, and guests that misbehave.
# shellcheck source=tests/support/check.sh
. "$(dirname "$0")/../support/check.sh"

printf '\364' >hlt.bin
printf '\220\017\064' >sysenter.bin
printf '\017\013' >ud2.bin
printf '\353\376' >hang.bin
printf '\260\003\346\364' >exit3.bin
printf '\152\000\152\000\017\001\034\044\017\013' >triple.bin
printf '\260\101\346\351\353\372' >chatter.bin
# Prints an empty line, then the first letter of the vendor's name, and halts.
printf '\260\012\346\351\061\300\017\242\210\330\346\351\364' >vendor.bin
# Runs INT 0x80 if that letter is Intel's, and halts otherwise.
printf '\061\300\017\242\200\373\107\165\002\315\200\364' >branch.bin
: >empty.bin

row_is() { assert grep -q "^$1  *$2  *$3  *$4\$" "$OUT"; }

check 'with no expectations, a guest must end well and alike'
run vmm sweep hlt.bin vendor.bin
status_is 0
row_is ok hlt.bin halted halted
for image in sysenter.bin ud2.bin exit3.bin branch.bin; do
    run vmm sweep hlt.bin $image
    status_is 1
    stdout_has '1 of 2 as expected'
done

check 'the first entry instruction that differs is named, with its outcome under each vendor'
run vmm sweep --cpl=3 sysenter.bin
row_is FAIL sysenter.bin 'dispatched to SYSENTER_EIP' '#UD'
stdout_has 'diverges on sysenter at 0x100001, CPL 3, 64-bit mode'
assert grep -q 'Intel  *goes to 0x640c, CPL 0' "$OUT"

check 'so is one that comes after thousands that agree'
run vmm sweep --timeout=200 --format=json "$GUESTS/sweep_late.bin"
stdout_has '"kind": "outcome", "agreed": 4200'
stdout_has '"address": "0x100040"'

check 'timer interrupts are not taken for a divergence'
run vmm sweep --irqchip=on --timeout=100 "$GUESTS/sweep_ticks.bin"
stdout_has 'diverges on sysenter'

check 'a crash is traced back to the SYSRET that caused it'
run vmm sweep --timeout=100 "$GUESTS/dies_as_amd.elf"
status_is 1
assert grep -q 'diverges on sysretq .* <syscall_entry' "$OUT"
assert grep -q 'AMD .* SS 0x28' "$OUT"

check 'runs that branch on CPUID are said to take different paths'
run vmm sweep branch.bin
stdout_has 'takes different paths'
stdout_has 'int 0x80 at 0x100009'

check 'the first console line that differs is shown, and fails the guest only on request'
run vmm sweep --same-console hlt.bin vendor.bin
status_is 1
stdout_has 'console line 2 differs'
assert grep -q 'Intel  *G$' "$OUT"
assert grep -q 'AMD  *A$' "$OUT"

check 'no hang, crash or bad image stops the others, and the order is that of the names'
mkfifo pipe
run vmm sweep --jobs=3 --timeout=1 --format=csv hang.bin empty.bin triple.bin missing.bin chatter.bin pipe . hlt.bin
status_is 125
assert [ "$(cut -d, -f1-3 "$OUT" | xargs)" = "verdict,image,intel FAIL,hang.bin,timeout ERROR,empty.bin, \
FAIL,triple.bin,triple fault from #UD ERROR,missing.bin, FAIL,chatter.bin,timeout ERROR,pipe, ERROR,., ok,hlt.bin,halted" ]
stdout_lacks 'differs'
stderr_has '4 of 8 images could not be run'

check 'one guest leaves nothing behind for the next'
scribble=$GUESTS/leak_scribble.bin
run vmm sweep --jobs=1 "$scribble" "$scribble" sysenter.bin "$scribble" hlt.bin
stdout_has '4 of 5 as expected'
row_is FAIL sysenter.bin 'dispatched to SYSENTER_EIP' '#UD'

check '--vendor narrows the sweep to one'
run vmm sweep --vendor=intel sysenter.bin
status_is 0
stdout_lacks AMD
run vmm sweep --vendor=amd sysenter.bin
status_is 1

check 'expectations take statuses, outcomes and patterns, however the file was saved'
printf '\357\273\277# comment\r\n\r\n  sysenter.bin\tAMD = #ud,  Intel="dispatched"  #why\r\n./exit3.bin exit 0x3\r\n%s\r\n%s' \
    't*.bin triple-fault' 'ud2.bin 132' >expected
run vmm sweep --expect=expected "$PWD/sysenter.bin" exit3.bin triple.bin ./ud2.bin hlt.bin
status_is 0
assert [ ! -s "$ERR" ]

check 'an unexpected pass fails, as does a near miss, and a line that is never used is pointed out'
printf '%s\n' 'hlt.bin amd=#UD' 'exit3.bin exit 30' 'sysenter.bin intel=any' 'gone.bin 0' >expected
run vmm sweep --expect=expected hlt.bin exit3.bin sysenter.bin
status_is 1
stdout_has '0 of 3 as expected'
stdout_has 'as AMD, expected #UD but got halted'
stderr_has "expected:4: 'gone.bin' applies to none"

check 'a mistake in the expectations is refused, with its line'
for case in 'a.bin intel=haltd:is not an outcome' 'a.bin:no outcome' "'a.bin 0:quote" 'my kernel.bin 0:quotes' \
    'a.bin amd=0 amd=1:two outcomes' 'hlt.bin 1:contradicts line 1' 'a.bin 256:is not an outcome'; do
    printf 'hlt.bin 0\n%s\n' "${case%:*}" >expected
    run vmm sweep --expect=expected hlt.bin
    is_refused "${case#*:}"
    stderr_has 'expected:2:'
done
printf '\377\376a\000' >expected
run vmm sweep --expect=expected hlt.bin
is_refused UTF-16

check 'what --record writes reads back, whatever the names'
mkdir odd
for name in 'a b' "it's" '#x' '*' 'intel=0' 'back\slash' "$(printf 'new\nline')" "$(printf '\377\033')"; do
    cp sysenter.bin "odd/$name"
done
cp exit3.bin odd/other
(cd odd && vmm sweep --record -- * >../expected)
find odd -type f -print0 >list
run vmm sweep --expect=expected --files-from=list
status_is 0
stdout_has '9 of 9 as expected'
stdout_lacks "$(printf '\033')"
cp hlt.bin 'odd/*'
run vmm sweep --expect=expected --files-from=list
stdout_has '8 of 9 as expected'

check 'shards share the images out, each to one'
printf 'hlt.bin\r\n\r\n ud2.bin \r\nexit3.bin\r\nvendor.bin' >list
for shard in 1 2 3; do vmm sweep --format=csv --shard=$shard/3 --files-from=- <list | sed 1d | cut -d, -f2; done >got
assert [ "$(xargs <got)" = 'hlt.bin vendor.bin ud2.bin exit3.bin' ]
for shard in 0/3 4/3 1 1/0; do
    run vmm sweep --shard=$shard hlt.bin
    is_refused 'is not a shard'
done
run vmm sweep
is_refused 'no images'

check 'Ctrl-C stops a sweep at once, and the result says that it is incomplete'
vmm sweep --timeout=0 --format=tap hlt.bin hang.bin hang.bin hang.bin >interrupted 2>"$ERR" &
sweep=$!
tries=0
while ! grep -q '^ok 1' interrupted && [ $((tries += 1)) -lt 300 ]; do sleep 0.1; done
kill -INT $sweep
run wait $sweep
status_is 130
assert grep -q '^Bail out!' interrupted

check 'output that cannot be written is an error'
run sh -c 'vmm sweep hlt.bin >/dev/full'
is_refused 'cannot write'

finish
