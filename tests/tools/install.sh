# shellcheck shell=sh
# From a clone to an installed tree and a .deb, each used as the docs say once the clone is gone.
# A clone has only what is committed.
# shellcheck source=tests/support/check.sh
. "$(dirname "$0")/../support/check.sh"
# shellcheck source=tests/support/outside.sh
. "$SOURCES/tests/support/outside.sh"
top=$PWD

succeeds() {
    run "$@"
    status_is 0
}

check 'a clone builds as the docs say, installs, and makes a package'
if [ -e "$SOURCES/.git" ]; then
    succeeds git clone --quiet --depth=1 "file://$SOURCES" clone
else
    mkdir clone
    tar -C "$SOURCES" --exclude=./build -cf - . | tar -C clone -xf -
fi
cd clone || exit 1
succeeds sh -ec "$(block docs/install.md sh)"
succeeds cmake --install build --prefix "$top/first"
succeeds cmake --build build --target package
mv build/ringside_*.deb "$top/ringside.deb"
cd "$top" || exit 1
rm -rf clone
mv first moved
succeeds dpkg-deb --extract ringside.deb unpacked

check 'the package depends on what its programs link, and root owns its files'
succeeds dpkg-deb --field ringside.deb Depends
for library in $(objdump -p unpacked/usr/bin/vmm unpacked/usr/lib/libringside.so | awk '$1 == "NEEDED" { print $2 }'); do
    stdout_has "$(dpkg-query --search "*/x86_64-linux-gnu/$library" | sed 's/:.*//; q') ("
done
stdout_lacks -dev
succeeds dpkg-deb --contents ringside.deb
assert [ "$(awk '{ print $2 }' "$OUT" | sort -u)" = root/root ]

usual_path=$PATH
for prefix in "$top/moved" "$top/unpacked/usr"; do
    from=${prefix#"$top/"}
    docs=$prefix/share/doc/ringside/docs
    libraries=$(dirname "$(find "$prefix" -name libringside.so)")
    export PATH="$prefix/bin:${usual_path#"$RINGSIDE_BUILD:"}" PKG_CONFIG_PATH="$libraries/pkgconfig"
    cd "$(mktemp -d "$top/user.XXXX")" || exit 1

    check "$from: the main job runs"
    assert [ "$(command -v vmm)" = "$prefix/bin/vmm" ]
    succeeds vmm --vendor=amd "$prefix/share/ringside/guest.bin"
    assert grep -q 'SYSENTER .*#UD' "$OUT"
    succeeds vmm --vendor=intel "$prefix/share/ringside/guest.elf"
    assert grep -q 'SYSENTER .*dispatched' "$OUT"

    check "$from: the lab, the manual, the completion and the licence are there"
    succeeds env -u RINGSIDE_BUILD RINGSIDE_LAB_CACHE="$SOURCES/build/lab" ringside-lab svm -- \
        vmm --vendor=intel "$prefix/share/ringside/guest.bin"
    assert grep -q 'SYSENTER .*dispatched' "$OUT"
    succeeds env -u MANPATH man -w vmm ringside-lab
    stdout_has "$prefix/share/man/man1/vmm.1"
    assert [ -s "$prefix/share/bash-completion/completions/vmm" ]
    assert grep -q 'MIT License' "$docs/../copyright"

    check "$from: both libraries export what the headers declare, and nothing else"
    declared=$(cat "$prefix"/include/ringside/*.h | sed -n 's/^[a-z].*[ *]\(rs_[a-z_]*\)(.*/\1/p' | sort)
    assert [ "$(nm -D --defined-only -j "$libraries/libringside.so" | sort)" = "$declared" ]
    assert [ "$(nm -g --defined-only -j "$libraries/libringside.a" | sort)" = "$declared" ]

    check "$from: the library's first program builds with pkg-config, shared and static"
    block "$docs/library.md" c >ask.c
    succeeds env LD_LIBRARY_PATH="$libraries" sh -ec "$(block "$docs/library.md" sh)"
    stdout_is 'sysenter: #UD'
    assert sh -c 'objdump -p ask | grep -q "NEEDED *libringside.so.[0-9]"'
    # shellcheck disable=SC2046 # the flags are separate words
    succeeds cc ask.c $(pkg-config --static --cflags --libs ringside | sed 's/-lringside/-l:libringside.a/') -o ask
    succeeds ./ask
    stdout_is 'sysenter: #UD'

    check "$from: the example suite builds with CMake and passes, shared and static"
    cp -r "$prefix/share/ringside/examples/library" suite
    cat >>suite/CMakeLists.txt <<'END'
add_executable(static vendors.c)
target_link_libraries(static PRIVATE Ringside::ringside_static cmocka)
add_test(NAME static COMMAND static)
add_test(NAME program COMMAND Ringside::vmm --code 90)
END
    succeeds sh -ec 'cd suite; cmake -B build; cmake --build build; ctest --test-dir build'
    stdout_has '0 tests failed out of 3'

    check "$from: the guide's first guest builds and runs as both vendors"
    write_first_guest "$docs/guests.md"
    succeeds sh -ec "$(block "$docs/guests.md" sh)"
    stdout_has 'passed as GenuineIntel'
    stdout_has 'passed as AuthenticAMD'

    check "$from: the example guests build"
    succeeds cmake -S "$prefix/share/ringside/examples/guests" -B examples
    succeeds cmake --build examples
    run vmm --vendor=amd examples/dies_as_amd.elf
    status_is 139
done

finish
