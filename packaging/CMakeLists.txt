# What `cmake --install` installs, and the .deb of it. The installed tree works wherever it is moved.
set(CMAKE_INSTALL_DOCDIR share/doc/ringside)
include(GNUInstallDirs)
set(data_folder ${CMAKE_INSTALL_DATADIR}/ringside)

include(library.cmake)

install(TARGETS vmm EXPORT Ringside)
install(PROGRAMS ../scripts/lab TYPE BIN RENAME ringside-lab)
install(PROGRAMS ../scripts/lab-init DESTINATION ${data_folder})
install(FILES ${PROJECT_BINARY_DIR}/guest.bin ${PROJECT_BINARY_DIR}/guest.elf DESTINATION ${data_folder})
install(DIRECTORY ../guest/kit DESTINATION ${data_folder})
install(DIRECTORY ../guest/examples/ DESTINATION ${data_folder}/examples/guests)
install(DIRECTORY ../examples/ DESTINATION ${data_folder}/examples/library)

file(GLOB pages CONFIGURE_DEPENDS ../README.md ../CHANGELOG.md)
install(FILES ${pages} ../LICENSE TYPE DOC)
install(FILES ../LICENSE TYPE DOC RENAME copyright)
install(DIRECTORY ../docs TYPE DOC)
install(FILES completion.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME vmm)

function(add_manual name program)
  add_custom_command(OUTPUT ${name}.1.gz DEPENDS make-manual ${name}.1.in ${program} VERBATIM
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/make-manual ${name} ${program} ${PROJECT_VERSION} ${name}.1.gz)
  add_custom_target(${name}-manual ALL DEPENDS ${name}.1.gz)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${name}.1.gz DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
endfunction()
add_manual(vmm $<TARGET_FILE:vmm>)
add_manual(ringside-lab ${PROJECT_SOURCE_DIR}/scripts/lab)

if(PROJECT_IS_TOP_LEVEL)
  include(deb.cmake)
endif()
