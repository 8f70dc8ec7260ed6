# shellcheck shell=sh
# What the shell tests share. They are POSIX sh, since a lab has only BusyBox. Each starts in an empty folder:
#
#     check 'what is claimed'
#     run vmm --code 0f0b
#     status_is 132
#     stderr_has '#UD'
#     ...
#     finish

# shellcheck disable=SC2034 # for the tests
{
    SOURCES=$(cd "$(dirname "$0")/../.." && pwd)
    GUESTS=$RINGSIDE_BUILD/tests/guests
    DEMO=$RINGSIDE_BUILD/guest.bin
}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
mkdir "$scratch/work"
cd "$scratch/work" || exit 1
OUT=$scratch/stdout
ERR=$scratch/stderr
passed=0 failed=0 claim='' assertions=0 broken=0 command='' status=0

close_check() {
    [ -n "$claim" ] || return 0
    [ "$assertions" -gt 0 ] || fail 'nothing was asserted'
    if [ "$broken" -eq 0 ]; then
        passed=$((passed + 1))
        echo "ok: $claim"
    else
        failed=$((failed + 1))
    fi
}

check() {
    close_check
    claim=$1 assertions=0 broken=0
}

# Runs a command, keeping $status, and its output in the files $OUT and $ERR.
run() {
    command=$*
    status=0
    "$@" >"$OUT" 2>"$ERR" || status=$?
}

fail() {
    broken=1
    printf 'FAILED: %s: %s\n  after: %s (status %s)\n' "$claim" "$1" "$command" "$status"
    head -n 40 "$OUT" 2>/dev/null | cut -c 1-300 | sed 's/^/  stdout: /'
    head -n 40 "$ERR" 2>/dev/null | cut -c 1-300 | sed 's/^/  stderr: /'
}

# assert COMMAND...: the command must succeed.
assert() {
    assertions=$((assertions + 1))
    "$@" || fail "not true: $*"
}

lacks() { ! grep -qF -e "$2" "$1"; }

status_is() { assert [ "$status" -eq "$1" ]; }
stdout_is() { assert [ "$(cat "$OUT")" = "$1" ]; }
stdout_has() { assert grep -qF -e "$1" "$OUT"; }
stderr_has() { assert grep -qF -e "$1" "$ERR"; }
stdout_lacks() { assert lacks "$OUT" "$1"; }
stderr_lacks() { assert lacks "$ERR" "$1"; }

# The command gave status 125, no output, and one line with this text.
is_refused() {
    status_is 125
    stderr_has "$1"
    assert [ "$(wc -l <"$ERR")" -eq 1 ]
    assert [ ! -s "$OUT" ]
}

finish() {
    close_check
    echo "$passed passed, $failed failed"
    [ "$failed" -eq 0 ] && [ "$passed" -gt 0 ]
}
