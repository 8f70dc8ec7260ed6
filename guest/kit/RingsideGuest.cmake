# ringside_add_guest(NAME SOURCE... [OUTPUT PATH])
#
# Builds C and assembly (.S) with the guest kit into NAME.bin, a flat image, and NAME.elf, the same with symbols.
# They go into the current build folder, or to PATH.bin and PATH.elf. The target NAME builds both, and the
# executable target NAME.elf takes options and definitions.
#
# find_package(Ringside) includes this file. It can also be included straight from a checkout.
enable_language(C ASM)

function(ringside_add_guest_kit)
  set(kit ${CMAKE_CURRENT_FUNCTION_LIST_DIR})
  if(NOT Ringside_INCLUDE_DIR)
    get_filename_component(Ringside_INCLUDE_DIR ${kit}/../../include ABSOLUTE)
  endif()
  file(GLOB sources ${kit}/*.[cS])
  add_library(ringside_guest_kit STATIC EXCLUDE_FROM_ALL ${sources})
  target_include_directories(ringside_guest_kit PUBLIC ${kit} ${Ringside_INCLUDE_DIR})
  # Some hosts emulate CPL 0, without SSE. The later options undo what a project or a distribution may turn on.
  target_compile_options(ringside_guest_kit PRIVATE -O2
    PUBLIC -g -ffreestanding -mgeneral-regs-only -mno-red-zone -fno-asynchronous-unwind-tables
           -fno-pic -fno-pie -fno-lto -fno-sanitize=all -fno-stack-protector -fno-stack-clash-protection
           -fcf-protection=none -march=x86-64)
  target_link_options(ringside_guest_kit INTERFACE -nostdlib -static -fno-sanitize=all -T${kit}/guest.ld
                      LINKER:--build-id=none,-z,max-page-size=4096,-z,noexecstack)
  target_link_libraries(ringside_guest_kit INTERFACE gcc)
  set_target_properties(ringside_guest_kit PROPERTIES INTERFACE_LINK_DEPENDS ${kit}/guest.ld
                        POSITION_INDEPENDENT_CODE OFF INTERPROCEDURAL_OPTIMIZATION OFF)
endfunction()

function(ringside_add_guest name)
  cmake_parse_arguments(PARSE_ARGV 1 guest "" OUTPUT "")
  if(NOT TARGET ringside_guest_kit)
    ringside_add_guest_kit()
  endif()
  if(NOT guest_OUTPUT)
    set(guest_OUTPUT ${name})
  endif()
  get_filename_component(output ${guest_OUTPUT} ABSOLUTE BASE_DIR ${CMAKE_CURRENT_BINARY_DIR})
  get_filename_component(folder ${output} DIRECTORY)
  get_filename_component(file ${output} NAME)

  add_executable(${name}.elf ${guest_UNPARSED_ARGUMENTS})
  set_target_properties(${name}.elf PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${folder} OUTPUT_NAME ${file}.elf LINKER_LANGUAGE C
                        POSITION_INDEPENDENT_CODE OFF INTERPROCEDURAL_OPTIMIZATION OFF)
  target_compile_options(${name}.elf PRIVATE -fmacro-prefix-map=${CMAKE_CURRENT_SOURCE_DIR}/=)
  target_link_libraries(${name}.elf PRIVATE ringside_guest_kit)
  add_custom_command(OUTPUT ${output}.bin DEPENDS ${name}.elf VERBATIM
                     COMMAND ${CMAKE_OBJCOPY} -O binary $<TARGET_FILE:${name}.elf> ${output}.bin)
  add_custom_target(${name} ALL DEPENDS ${output}.bin)
endfunction()
