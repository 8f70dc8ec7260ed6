# shellcheck shell=sh
# Guests with their own tables, written in every awkward way. Each says in its source what it must print.
# shellcheck source=tests/support/check.sh
. "$(dirname "$0")/../support/check.sh"

# The svm lab steps at any pace.
paces='fast guided stepped'
if [ "${RINGSIDE_LAB:-}" = svm ]; then paces=fast; fi

for source in "$SOURCES"/tests/guests/faithful_${1:-*}.S; do
    name=$(basename "$source" .S)
    options=$(sed -n 's|^// options: ||p' "$source")
    refusal=$(sed -n 's|^// a host that emulates the kernel may refuse: ||p' "$source")
    for vendor in intel amd; do
        check "$name as $vendor"
        for pace in $paces; do
            # Stepping a long loop would prove nothing more.
            if [ "$pace" = stepped ] && [ "$name" = faithful_idt_generated ]; then continue; fi
            run vmm --vendor=$vendor --pace="$pace" --timeout=120 ${options:+"$options"} "$GUESTS/$name.bin"
            if [ -n "$refusal" ] && [ "$status" -eq 125 ] && vmm host | grep -q 'KVM emulates'; then
                stderr_has "$refusal"
                continue
            fi
            status_is 0
            stdout_is "$(sed -n -E "s,^// ($vendor|both): ,,p" "$source") "
        done
    done
done

finish
