# shellcheck shell=sh
# Sweeps with awkward names and consoles, as read by other programs; their memory; and their progress.
# shellcheck source=tests/support/check.sh
. "$(dirname "$0")/../support/check.sh"

# Prints "<", ESC, NUL and 0xff, and then runs SYSENTER.
printf '\260\074\346\351\260\033\346\351\260\000\346\351\260\377\346\351\017\064' >noisy.bin
printf '\364' >hlt.bin
mkdir odd
for name in 'a # TODO b' 'c \# SKIP' '<&">]]>' "$(printf 'x\nok 9')" "$(printf '\377\001')" '=1+1,|' 'é'; do
    cp noisy.bin "odd/$name"
done
cp hlt.bin 'odd/fine # skip'
: >'odd/<empty>'

check 'prove counts every failure, and takes no name for a directive'
vmm sweep --format=tap odd/* >sweep.tap 2>"$ERR"
run prove --exec cat sweep.tap
status_is 1
stdout_has 'Tests: 9 Failed: 8'
for word in 'Parse errors' skipped TODO; do stdout_lacks "$word"; done

check 'an XML parser reads the JUnit, and gets the names back'
vmm sweep --format=junit odd/* >sweep.xml 2>"$ERR"
run xmllint --xpath 'concat(//testsuite/@tests, count(//testcase), count(//failure), count(//error))' sweep.xml
stdout_is 9971
run xmllint --xpath "count(//testcase[@name='odd/<&\">]]>' or @name='odd/é'])" sweep.xml
stdout_is 2

check 'jq reads the JSON'
vmm sweep --format=json odd/* >sweep.json 2>"$ERR"
run jq -c '[.kind, .summary.unexpected, .summary.errors, (.guests[] | select(.image == "odd/x\nok 9") |
    [.runs[].status], .divergence.entry.amd.outcome, .divergence.entry.amd.instruction.address)]' sweep.json
stdout_is '["sweep",7,1,[0,132],"#UD","0x100010"]'

check 'CSV and Markdown keep a guest to a row'
run vmm sweep --format=csv odd/*
assert [ "$(wc -l <"$OUT")" -eq 10 ]
run vmm sweep --format=markdown odd/*
assert [ "$(sed 's/\\.//g' "$OUT" | tr -cd '|\n' | uniq -c | xargs)" = '11 |||||||' ]

check 'progress shows on a terminal and nowhere else'
printf '\353\376' >hang.bin
run env TERM=xterm script -qec 'vmm sweep --timeout=0.3 hlt.bin hang.bin >/dev/null' /dev/null
stdout_has '1 of 2 run'
run vmm sweep --timeout=0.3 hlt.bin hang.bin
assert [ ! -s "$ERR" ]

# The most memory, in KiB, that a sweep has had by the time it reaches a last guest that hangs.
peak_memory() {
    ASAN_OPTIONS=quarantine_size_mb=0 vmm sweep --jobs=2 --timeout=0 "$@" hang.bin >result 2>"$ERR" &
    sweep=$!
    before=x
    while sleep 0.3 && now=$(grep syscr /proc/$sweep/io) && [ "$now" != "$before" ]; do before=$now; done
    sed -n 's/VmHWM:[^0-9]*\([0-9]*\).*/\1/p' /proc/$sweep/status
    kill $sweep
    wait $sweep
}

check 'memory is flat over 10,000 images, in every format'
printf '\017\064' >sysenter.bin
for format in text json tap junit csv markdown; do
    # shellcheck disable=SC2046 # each name is a word
    few=$(peak_memory --format=$format $(yes sysenter.bin | head -n 500))
    # shellcheck disable=SC2046
    many=$(peak_memory --format=$format $(yes sysenter.bin | head -n 10000))
    assert [ "$(grep -c sysenter.bin result)" -eq 10000 ]
    assert [ "$many" -lt $((few + 6000)) ]
done

finish
