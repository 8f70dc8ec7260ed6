# shellcheck shell=sh
# The guest kit.
# shellcheck source=tests/support/check.sh
. "$(dirname "$0")/../support/check.sh"

check 'runs, handlers, strings and timing work as both vendors, from the flat image and from the ELF'
for image in kit_runtime.bin kit_runtime.elf; do
    for vendor in Intel AMD; do
        run vmm --timeout=120 --vendor=$vendor "$GUESTS/$image"
        status_is 0
        stdout_is "passed as $vendor"
    done
done

check 'printf prints what the C standard says'
run vmm --timeout=120 "$GUESTS/kit_printf.bin"
status_is 0
stdout_is '-1 -2147483648 4294967295 -9223372036854775808 18446744073709551615 4 -2 255
abc 0XABC 0 010 1777777777777777777777 0x1000
[  -42|42   |-0042|+42| 42|007||0x002a|1  ]
[  ab|ab  |ab|a| z|%]
22'

# ends NUMBER STATUS
ends() {
    cp "$GUESTS/kit_endings.bin" ending.bin
    offset=$(strings -t d ending.bin | awk '$2 == "ending=0" { print $1 + 7 }')
    printf %s "$1" | dd of=ending.bin bs=1 seek="$offset" conv=notrunc 2>/dev/null
    run vmm --timeout=120 ending.bin
    status_is "$2"
}

check 'what main returns is the status, and never wraps to 0'
ends 0 42
ends 8 255

check 'a failed assertion names its file and line'
ends 1 1
stdout_is 'kit_endings.c:14: ending != 1 is false'
ends 2 1
stdout_is 'kit_endings.c:15: ending == 2 ? 0x2a : 7 is 0x2a, not 0x7'

check 'the wrong error code, or no fault at all, fails an expected fault'
ends 3 1
stdout_has 'kit_endings.c:17: expected #GP(0x402), got #GP(0x40a) at 0x10'
ends 4 1
stdout_is 'kit_endings.c:19: expected #UD, got a return'

check 'an exception outside a run gets a full verdict from vmm'
ends 5 139
stderr_has '#PF(0x2)'
stderr_has 'mov [0x70000000], al'

check 'an entry that has no handler is a failure'
ends 6 1
stdout_is 'no handler for vector 0x80'

check 'a run inside a run is refused'
ends 7 1
stdout_has 'cannot be nested'

finish
