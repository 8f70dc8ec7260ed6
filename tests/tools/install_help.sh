# shellcheck shell=sh
# The manual page and the completion agree with --help.
# shellcheck source=tests/support/check.sh
. "$(dirname "$0")/../support/check.sh"

# offered WORD...: what Tab offers for the last word, on one line. Bash makes a word of each "=".
offered() {
    # shellcheck disable=SC2016 # for bash to expand
    run bash -c '. "$0"; COMP_WORDS=(vmm "$@"); COMP_CWORD=$#; _vmm vmm; echo "${COMPREPLY[*]}"' \
        "$SOURCES/packaging/completion.bash" "$@"
}

check 'the manual pages format without a warning'
for page in ringside-lab vmm; do
    run env MANWIDTH=400 LC_ALL=C man --warnings=w -l "$RINGSIDE_BUILD/packaging/$page.1.gz"
    status_is 0
    assert [ ! -s "$ERR" ]
done
cp "$OUT" manual

for name in run matrix sweep bench report host; do
    check "every option of $name is in the manual and is completed"
    offered ''
    stdout_has $name
    sed -n "/^   vmm $name\$/,/^ \{0,3\}[A-Za-z]/p" manual >section
    offered $name --
    stdout_has --help
    for option in $(vmm $name --help | awk '/^  --/ { print $1 }'); do
        assert grep -qF -e "$option" section
        stdout_has "${option%%[=,]*}"
    done
done

check 'values are completed, after "=" or a space'
offered --vendor =
stdout_is 'intel amd host'
offered run --vendor = a
stdout_is amd
offered --raw --loader multi
stdout_is 'multiboot multiboot2'
offered host --format =
stdout_is 'text json'

check 'an option that takes a value is completed up to its "="'
offered --vend
stdout_is --vendor=
offered --ra
stdout_is --raw

check 'the first word is a command or a file, and later ones are left to the shell'
touch 'home made.bin'
offered ho
stdout_is 'host home made.bin'
offered sweep ho
stdout_is ''

finish
