# The core as a library that exports only rs_*, with its pkg-config and CMake package files.
include(CMakePackageConfigHelpers)

add_library(ringside_shared SHARED $<TARGET_OBJECTS:ringside>)
target_link_libraries(ringside_shared PRIVATE ringside) # for what that links
# It cannot be unloaded, since the handler of its timers' signal stays installed.
target_link_options(ringside_shared PRIVATE
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:-z,nodelete)
set_target_properties(ringside_shared PROPERTIES EXPORT_NAME ringside VERSION ${PROJECT_VERSION}
                      SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
                      LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

# One object, so that the core's own names cannot collide with a program's.
set(static_needs Zydis elf pthread)
add_custom_command(OUTPUT ringside.o DEPENDS ringside VERBATIM
  COMMAND ${CMAKE_LINKER} -r --whole-archive $<TARGET_FILE:ringside> -o ringside.o
  COMMAND ${CMAKE_OBJCOPY} --wildcard --keep-global-symbol=rs_* ringside.o)
add_library(ringside_static STATIC ${CMAKE_CURRENT_BINARY_DIR}/ringside.o)
target_link_libraries(ringside_static INTERFACE ${static_needs})

foreach(library ringside_shared ringside_static)
  set_target_properties(${library} PROPERTIES OUTPUT_NAME ringside LINKER_LANGUAGE C
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
                        ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
  target_include_directories(${library} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
endforeach()
install(TARGETS ringside_shared ringside_static EXPORT Ringside INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY ../include/ringside TYPE INCLUDE)

# The same names as the package has, for a project that adds the checkout as a subdirectory.
add_library(Ringside::ringside ALIAS ringside_shared)
add_library(Ringside::ringside_static ALIAS ringside_static)
add_executable(Ringside::vmm ALIAS vmm)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/Ringside)
function(write_package_file folder include_folder kit_folder)
  configure_package_config_file(RingsideConfig.cmake.in ${folder}/RingsideConfig.cmake
                                INSTALL_DESTINATION ${package_folder} PATH_VARS include_folder kit_folder ${ARGN})
  write_basic_package_version_file(${folder}/RingsideConfigVersion.cmake COMPATIBILITY SameMinorVersion)
endfunction()

write_package_file(${CMAKE_CURRENT_BINARY_DIR}/installed ${CMAKE_INSTALL_INCLUDEDIR} ${data_folder}/kit)
install(DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/installed/ DESTINATION ${package_folder})
install(EXPORT Ringside NAMESPACE Ringside:: FILE RingsideTargets.cmake DESTINATION ${package_folder})

# The build folder is a package too.
set(package_folder ${PROJECT_BINARY_DIR})
write_package_file(${PROJECT_BINARY_DIR} ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/guest/kit
                   INSTALL_PREFIX ${PROJECT_BINARY_DIR})
export(EXPORT Ringside NAMESPACE Ringside:: FILE ${PROJECT_BINARY_DIR}/RingsideTargets.cmake)

file(RELATIVE_PATH include_from_lib ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(JOIN static_needs " -l" static_flags)
configure_file(ringside.pc.in ringside.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/ringside.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
