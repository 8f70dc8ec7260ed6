# Each NAME.S here is a whole flat guest, built as NAME.bin. Each folder builds its own into the same place.
file(GLOB sources CONFIGURE_DEPENDS *.S)
file(GLOB headers CONFIGURE_DEPENDS *.h ${PROJECT_SOURCE_DIR}/include/ringside/*.h)
foreach(source ${sources})
  get_filename_component(name ${source} NAME_WE)
  add_custom_command(OUTPUT ${name}.bin DEPENDS ${source} ${headers}
    COMMAND ${CMAKE_C_COMPILER} -nostdlib -static -Wl,-Ttext=0x100000,--oformat=binary,--build-id=none
            -I${PROJECT_SOURCE_DIR}/include ${source} -o ${name}.bin)
  list(APPEND images ${name}.bin)
endforeach()
add_custom_target(flat_test_guests ALL DEPENDS ${images})

file(GLOB folders CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(folder ${folders})
  get_filename_component(folder ${folder} DIRECTORY)
  add_subdirectory(${folder})
endforeach()
