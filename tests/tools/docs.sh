# shellcheck shell=sh
# Runs every command of the docs' console blocks, and follows every link.
# shellcheck source=tests/support/check.sh
. "$(dirname "$0")/../support/check.sh"

# The commands are written for the build folder. What they write stays here.
for name in vmm guest.bin guest.elf examples tests; do ln -s "$RINGSIDE_BUILD/$name" .; done

# Numbers, and who decided, differ from host to host; the words of a line do not.
words() {
    sed -E 's/\b(cpu|kvm|vmm)\b//g; s/0x[0-9a-f]+|[0-9]+//g' | tr -cs 'A-Za-z#\n' ' ' | sed -E 's/^ | $//g; /^$/d'
}

for page in "$SOURCES"/README.md "$SOURCES"/docs/*.md; do
    name=${page#"$SOURCES"/}
    mkdir "$scratch/examples"
    awk -v into="$scratch/examples" '
        /^```/ { inside = $0 == "```console"; next }
        inside && /^\$ / { n = sprintf("%s/%03d", into, ++count); print substr($0, 3) >(n ".sh"); printf "" >(n ".txt"); next }
        inside { print >(n ".txt") }' "$page"

    for example in "$scratch"/examples/*.sh; do
        [ -f "$example" ] || continue
        shown=${example%.sh}.txt
        check "$name: $(cat "$example")"
        run sh -c ". '$example' 2>&1 </dev/null"
        if [ "$status" -ge 125 ] && [ "$status" -le 127 ]; then assert grep -qxF -f "$OUT" "$shown"; fi
        words <"$OUT" >"$scratch/printed"
        first=$(words <"$shown" | head -n 1)
        if [ -n "$first" ]; then assert grep -qxF -e "$first" "$scratch/printed"; else assert [ "$status" -lt 125 ]; fi
    done
    rm -r "$scratch/examples"

    check "$name: every link leads somewhere"
    assert [ -s "$page" ]
    grep -oE '\]\([^):]+\)' "$page" | sed -E 's/^..|.$//g' | sort -u >"$scratch/links"
    while IFS='#' read -r file anchor; do
        target=$(dirname "$page")/${file:-$(basename "$page")}
        assert [ -e "$target" ]
        if [ -n "$anchor" ]; then
            run sh -c "sed -n 's/^##* //p' '$target' | tr 'A-Z ' 'a-z-' | tr -cd 'a-z0-9_\n-'"
            assert grep -qxF -e "$anchor" "$OUT"
        fi
    done <"$scratch/links"
done

finish
