# Kernels as people link them. OFFSET is how far the virtual addresses are above the physical ones.
function(add_kernel name source bits offset)
  cmake_parse_arguments(PARSE_ARGV 4 kernel "" "SCRIPT" "OPTIONS")
  set(script ${CMAKE_CURRENT_SOURCE_DIR}/kernel.ld)
  set(layout -Wl,--defsym=OFFSET=${offset} -Wl,-n -T ${script})
  if(kernel_SCRIPT STREQUAL none)
    set(layout -Wl,-Ttext=${offset})
  endif()
  add_custom_command(OUTPUT ${guests}/${name} DEPENDS ${source} ${script} kernel.h
    COMMAND ${CMAKE_C_COMPILER} -m${bits} -nostdlib -static -Wl,--build-id=none,-z,noexecstack ${layout}
            -DOFFSET=${offset} ${kernel_OPTIONS} -I${PROJECT_SOURCE_DIR}/include
            ${CMAKE_CURRENT_SOURCE_DIR}/${source} -o ${guests}/${name})
  set(kernels ${kernels} ${guests}/${name} PARENT_SCOPE)
endfunction()

set(high32 0xc0000000)
set(high64 0xffffffff80000000)

add_kernel(elf64_low.elf segments.S 64 0)
add_kernel(elf64_moved.elf segments.S 64 0x345000)
add_kernel(elf64_high.elf segments.S 64 ${high64})
add_kernel(elf64_high_unplaced.elf segments.S 64 ${high64} SCRIPT none)
add_kernel(elf32_low.elf segments.S 32 0)
add_kernel(elf32_high.elf segments.S 32 ${high32})

foreach(version 1 2)
  set(multiboot -DMULTIBOOT=${version})
  add_kernel(multiboot${version}_32.elf greeting.S 32 0 OPTIONS ${multiboot})
  add_kernel(multiboot${version}_32_high.elf greeting.S 32 ${high32} OPTIONS ${multiboot})
  add_kernel(multiboot${version}_64_high.elf greeting.S 64 ${high64} OPTIONS ${multiboot})
  add_kernel(multiboot${version}.bin greeting.S 32 0 OPTIONS ${multiboot} -DADDRESSES -Wl,--oformat=binary)
  add_kernel(long_mode${version}.elf long_mode.S 64 ${high64} OPTIONS ${multiboot})
endforeach()
add_kernel(serial_echo.elf serial_echo.S 32 0 OPTIONS -DMULTIBOOT=1)

add_custom_target(test_kernels ALL DEPENDS ${kernels})
