# The Debian package: `cpack` in the build folder makes it.
set(CPACK_GENERATOR DEB)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_PACKAGE_NAME ringside)
set(CPACK_PACKAGE_CONTACT "The Ringside authors")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "KVM monitor that runs a guest as an Intel or an AMD processor")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
"The vmm command runs a kernel, a test guest or a single instruction with the
system call and interrupt behaviour of either vendor, whatever the host is.
The package also has the C library, a kit for writing test guests, and
ringside-lab, which runs vmm on an emulated processor where there is no KVM.")
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_CONFLICTS vmm) # a mail manager, with a command and a manual page of the same name
# For --asm, the guest kit and the svm lab.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS
    "binutils, gcc | clang, libc6-dev, cmake, make, qemu-system-x86, busybox-static, cpio, xz-utils, zstd")
# For --gdb, linking statically, the example suite and the vmx lab.
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "gdb, pkg-config, libzydis-dev, libelf-dev, libcmocka-dev, \
bochs, bochs-term, bochsbios, vgabios, isolinux, syslinux-common, xorriso")
include(CPack)
