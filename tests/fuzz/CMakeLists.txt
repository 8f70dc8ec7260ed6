# Each targets/NAME.c is a libFuzzer target, which scripts/fuzz builds and runs. It starts from the files in
# seeds/NAME, of the sources and of the build, and uses seeds/NAME.dict if there is one.
file(GLOB targets CONFIGURE_DEPENDS targets/*.c)
add_library(fuzz_support STATIC fuzz.c without_kvm.c)
target_include_directories(fuzz_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(fuzz_support PUBLIC tools)

if(NOT RINGSIDE_FUZZ)
  # Compiled all the same, so that they keep up with the code.
  add_library(fuzzers OBJECT ${targets})
  target_link_libraries(fuzzers PRIVATE fuzz_support)
  return()
endif()

set(seeds ${CMAKE_CURRENT_BINARY_DIR}/seeds)
function(add_image_seed name)
  add_custom_command(OUTPUT ${seeds}/image/${name} DEPENDS seeds/image.S VERBATIM
    COMMAND ${CMAKE_COMMAND} -E make_directory ${seeds}/image
    COMMAND ${CMAKE_C_COMPILER} -nostdlib -static -Wl,-n,-Ttext=0x100000,--build-id=none,-z,noexecstack ${ARGN}
            ${CMAKE_CURRENT_SOURCE_DIR}/seeds/image.S -o ${seeds}/image/${name})
  target_sources(fuzzers PRIVATE ${seeds}/image/${name})
endfunction()

add_custom_target(fuzzers)
add_image_seed(elf32 -DFLAT=0 -m32)
add_image_seed(elf64 -DFLAT=0)
add_image_seed(high_half -DFLAT=0 -Wl,-Tdata=0xffffffff80200000)
add_image_seed(flat -DFLAT=1 -Wl,--oformat=binary)

foreach(source ${targets})
  get_filename_component(name ${source} NAME_WE)
  add_executable(fuzz_${name} ${source})
  target_link_libraries(fuzz_${name} PRIVATE fuzz_support -fsanitize=fuzzer)
  add_dependencies(fuzzers fuzz_${name})
endforeach()
