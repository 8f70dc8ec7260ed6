find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_library(ZYDIS_LIBRARY Zydis REQUIRED)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
pkg_check_modules(ELF REQUIRED IMPORTED_TARGET libelf)
pkg_check_modules(SECCOMP REQUIRED IMPORTED_TARGET libseccomp)

# What all host code is built with, the tests' too.
add_library(host_options INTERFACE)
target_compile_definitions(host_options INTERFACE _GNU_SOURCE RINGSIDE_VERSION="${PROJECT_VERSION}")
target_include_directories(host_options INTERFACE ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
# The assembly is written for GNU as.
target_compile_options(host_options INTERFACE $<$<COMPILE_LANG_AND_ID:ASM,Clang>:-fno-integrated-as>)
if(RINGSIDE_FUZZ)
  target_compile_options(host_options INTERFACE -fsanitize=fuzzer-no-link)
endif()
if(RINGSIDE_SANITIZE OR RINGSIDE_FUZZ)
  set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
  target_compile_options(host_options INTERFACE ${sanitizers} -fno-omit-frame-pointer)
  target_link_options(host_options INTERFACE ${sanitizers})
endif()

function(sources_of result)
  list(TRANSFORM ARGN APPEND "/*.[cS]")
  file(GLOB found CONFIGURE_DEPENDS ${ARGN})
  set(${result} ${found} PARENT_SCOPE)
endfunction()

sources_of(core arch kvm persona machine)
add_library(ringside STATIC ${core})
set_target_properties(ringside PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_compile_options(ringside PRIVATE -fno-semantic-interposition)
target_link_libraries(ringside PUBLIC host_options ${ZYDIS_LIBRARY} PkgConfig::ELF Threads::Threads)

add_executable(compile_filters cli/filter/compile.c)
target_link_libraries(compile_filters PRIVATE host_options PkgConfig::SECCOMP)
add_custom_command(OUTPUT filters.c COMMAND compile_filters > filters.c DEPENDS compile_filters)

# The tools and the command line, as a library so that tests can link their parts.
sources_of(tools bench cli gdb matrix report sweep trace)
list(REMOVE_ITEM tools ${CMAKE_CURRENT_SOURCE_DIR}/cli/main.c)
add_library(tools STATIC ${tools} filters.c)
target_link_libraries(tools PUBLIC ringside PkgConfig::JANSSON m)
include(bench/bench.cmake)

add_executable(vmm cli/main.c)
set_target_properties(vmm PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} OUTPUT_NAME vmm)
target_link_libraries(vmm PRIVATE tools)
target_link_options(vmm PRIVATE -Wl,--as-needed)
