# shellcheck shell=sh
# The guest kit in other people's builds: both compilers, each way of finding it, and flags that do not suit a guest.
# shellcheck source=tests/support/check.sh
. "$(dirname "$0")/../support/check.sh"
# shellcheck source=tests/support/outside.sh
. "$SOURCES/tests/support/outside.sh"

mkdir 'my guests'
cd 'my guests' || exit 1
write_first_guest "$SOURCES/docs/guests.md"
cp "$SOURCES/tests/guests/kit/kit_runtime.c" .
echo 'ringside_add_guest(runtime kit_runtime.c)' >>CMakeLists.txt

builds() {
    rm -rf build
    run cmake -S . -B build "$@"
    status_is 0
    run cmake --build build
    status_is 0
    stderr_lacks warning
}

guests_pass() {
    for image in gate.bin gate.elf runtime.bin; do
        for vendor in intel amd; do
            run vmm --vendor=$vendor build/$image
            status_is 0
            stdout_has 'passed as'
        done
    done
}

check 'from the build folder, without optimisation'
builds -DRingside_DIR="$RINGSIDE_BUILD" -DCMAKE_C_COMPILER=gcc
guests_pass

sed -i "s|^find_package.*|include(\"$SOURCES/guest/kit/RingsideGuest.cmake\")|" CMakeLists.txt

check 'from the checkout, with Clang'
builds -DCMAKE_C_COMPILER=clang -DCMAKE_BUILD_TYPE=Release -DCMAKE_C_FLAGS='-Wall -Wextra'
guests_pass

check 'with the flags of a hardened, sanitized or tuned host build'
builds -DCMAKE_C_COMPILER=gcc -DCMAKE_POSITION_INDEPENDENT_CODE=ON -DCMAKE_EXE_LINKER_FLAGS=-Wl,-z,relro,-z,now \
    -DCMAKE_C_FLAGS='-O3 -march=haswell -flto -fstack-protector-all -fcf-protection -fsanitize=address,undefined'
guests_pass

check 'a guest with its own _start can still print'
cat >start.S <<'END'
	.section .start, "ax"
	.globl _start
_start:
	mov $text, %edi
	call puts
	mov $3, %edi
	call exit
text:	.asciz "bare"
END
echo 'ringside_add_guest(bare start.S OUTPUT images/own)' >>CMakeLists.txt
builds
run vmm build/images/own.bin
status_is 3
stdout_is bare

check 'a _start that is not first, which a flat image would miss, is refused'
sed -i 's/^_start:/nop\n&/' start.S
run cmake --build build
assert [ "$status" -ne 0 ]
stderr_has 'put _start first'

finish
