# unit/   CMocka, with no KVM           kvm/    CMocka, on each of the three hosts
# cli/    sh, on each of the three hosts  tools/  sh, on this host only: they need programs that a lab lacks
# lab/    CMocka, in the labs only: random guests, and counts that need hardware virtualization
# guests/ what those run                 support/ what they share
find_package(PkgConfig REQUIRED)
pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

set(guests ${CMAKE_CURRENT_BINARY_DIR}/guests)
add_subdirectory(guests)

file(GLOB support CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${support})
target_include_directories(test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(test_support PUBLIC GUESTS="${guests}" TEST_SOURCES="${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(test_support PUBLIC tools PkgConfig::CMOCKA)

# Without a usable /dev/kvm, ctest lists this as skipped; the labs still run the same test.
function(add_host_test name)
  add_test(NAME ${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/support/on-host here ${PROJECT_BINARY_DIR} ${ARGN})
  set_tests_properties(${name} PROPERTIES LABELS here SKIP_RETURN_CODE 77 TIMEOUT 600)
endfunction()

function(add_lab_tests name)
  if(NOT RINGSIDE_SANITIZE)
    foreach(lab vmx svm)
      add_test(NAME ${name}.${lab} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/support/on-host ${lab} ${PROJECT_BINARY_DIR} ${ARGN})
      set_tests_properties(${name}.${lab} PROPERTIES LABELS ${lab} TIMEOUT 1500)
    endforeach()
  endif()
endfunction()

file(GLOB tests CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} unit/*.c kvm/*.c lab/*.c cli/*.sh tools/*.sh)
foreach(file ${tests})
  string(REGEX MATCH "^([a-z]+)/(.*)\\.(c|sh)$" ignored ${file})
  set(kind ${CMAKE_MATCH_1})
  set(name ${CMAKE_MATCH_1}.${CMAKE_MATCH_2})
  if(CMAKE_MATCH_3 STREQUAL c)
    add_executable(${name} ${file})
    target_link_libraries(${name} PRIVATE test_support)
    set(command $<TARGET_FILE:${name}>)
  else()
    set(command sh ${CMAKE_CURRENT_SOURCE_DIR}/${file})
  endif()

  if(kind STREQUAL unit)
    add_test(NAME ${name} COMMAND ${command})
    set_tests_properties(${name} PROPERTIES LABELS unit)
  elseif(kind STREQUAL tools)
    add_host_test(${name} ${command})
  elseif(kind STREQUAL lab)
    add_lab_tests(${name} ${command})
  else()
    add_host_test(${name} ${command})
    add_lab_tests(${name} ${command})
  endif()
endforeach()

# What scripts/speed measures with. No test is ever timed.
add_executable(bare speed/bare.c)
target_include_directories(bare PRIVATE ${PROJECT_SOURCE_DIR}/include)
if(NOT RINGSIDE_SANITIZE)
  target_link_options(bare PRIVATE -static)
endif()
add_executable(race speed/race.c)
target_link_libraries(race PRIVATE ringside)
ringside_add_guest(kernel_work speed/kernel_work.c)
target_compile_options(kernel_work.elf PRIVATE -O2)
