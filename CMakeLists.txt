cmake_minimum_required(VERSION 3.22)
project(Ringside VERSION 0.1.0 LANGUAGES C ASM
        DESCRIPTION "A minimal KVM monitor that runs a guest as an Intel or an AMD processor")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "The kind of build" FORCE)
endif()
option(BUILD_TESTING "Build the tests" ON)
option(RINGSIDE_WERROR "Make warnings errors" OFF)
option(RINGSIDE_SANITIZE "Build the host code with ASan and UBSan" OFF)
option(RINGSIDE_FUZZ "The same, and build the libFuzzer targets; this needs Clang" OFF)

set(CMAKE_C_STANDARD 11)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_options(-Wall -Wextra $<$<BOOL:${RINGSIDE_WERROR}>:-Werror>)

add_subdirectory(guest)
add_subdirectory(vmm host) # build/vmm is the program
add_subdirectory(packaging)
if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()
if(BUILD_TESTING OR RINGSIDE_FUZZ)
  add_subdirectory(tests/fuzz)
endif()
