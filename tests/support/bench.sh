# shellcheck shell=sh
# Reading the CSV of vmm bench. It goes after check.sh.

# Runs the benchmark briefly, for CSV.
bench() { run vmm bench --attempts=9 --timeout=60 --format=csv "$@"; }

# field ARM COLUMN: prints one cell of the last run. The columns that can hold commas come last.
field() {
    awk -F, -v arm="$1" -v name="$2" '
        NR == 1 { for (i = 1; i <= NF; i++) if ($i == name) column = i }
        column && $1 == arm { print $column }' "$OUT"
}

field_is() { assert [ "$1: $(field "$1" "$2")" = "$1: $3" ]; }

# field_within ARM COLUMN LEAST MOST
field_within() {
    assert awk -v arm="$1" -v value="$(field "$1" "$2")" -v least="$3" -v most="$4" \
        'BEGIN { exit !(value != "" && value + 0 >= least + 0 && value + 0 <= most + 0) }'
}

is_timed() {
    field_is "$1" outcome ok
    field_within "$1" ticks_min 0 "$(field "$1" ticks_median)"
    field_within "$1" attempts 9 10000
}

# The snippet ran to its end and proved it. In the svm lab the loop is stepped, and noise may hide the snippet's cost.
snippet_ran() {
    if [ "${RINGSIDE_LAB:-}" = svm ] && [ "$(field snippet outcome)" = unresolved ]; then
        status_is 1
    else
        status_is 0
        is_timed snippet
    fi
}

# has_no_time ARM OUTCOME
has_no_time() {
    field_is "$1" outcome "$2"
    field_is "$1" ticks_min ''
    field_is "$1" ticks_median ''
    field_is "$1" ratio ''
}
