# shellcheck shell=sh
# Files as the system's own tools make them: each boots, or is named with what to do about it.
# shellcheck source=tests/support/check.sh
. "$(dirname "$0")/../support/check.sh"

cat >guest.c <<'EOF'
volatile double side = 7;
void _start(void) { __asm__ volatile("outb %0, $0xf4" : : "a"((char)(side * 6))); }
EOF

check 'C that is compiled with the defaults, floating point and all, runs at any address'
for options in '' -Wl,-Ttext=0x100000 '-mcmodel=kernel -Wl,-Ttext=0xffffffff80100000' '-m32 -Wl,-Ttext-segment=0x100000'; do
    # shellcheck disable=SC2086
    cc -O2 -fno-pie -nostdlib -static $options guest.c -o guest.elf
    run vmm guest.elf
    status_is 42
done

check 'what is not yet a guest, or is no longer one, is named'
cc -c guest.c -o guest.o
cc -nostdlib -shared -fPIC guest.c -o guest.so
echo 'int main(void) { return 0; }' >program.c
cc program.c -o dynamic
cc -static program.c -o static
ar rc guest.a guest.o
gzip -k guest.elf
tar cf guest.tar -C "$GUESTS" multiboot1_32.elf
head -c 200 guest.elf >cut.elf
for case in 'guest.c:text, not machine code' 'guest.o:an object file' 'guest.so:a shared library' \
    'dynamic:a dynamically linked program' 'static:a Linux program' 'guest.a:a library of object files' \
    'guest.elf.gz:compressed with gzip' 'guest.tar:a tar archive' 'cut.elf:a truncated'; do
    run vmm "${case%%:*}"
    is_refused "${case%%:*} is ${case#*:}"
done

check 'an image that would overwrite the built-in tables is refused'
cc -fno-pie -nostdlib -static -Wl,-Ttext-segment=0x10000 guest.c -o low.elf
run vmm low.elf
is_refused 'link it at 1 MiB or above'

check 'a Multiboot kernel boots from a pipe, and a space in its name does not make an argument'
run sh -c "cat '$GUESTS/multiboot2_64_high.elf' | vmm -"
status_is 0
stdout_is standard_input

finish
