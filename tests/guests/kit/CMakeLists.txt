# Guests that test the guest kit, and the example guests, in the folder that the labs take along.
file(GLOB sources CONFIGURE_DEPENDS *.c ${PROJECT_SOURCE_DIR}/guest/examples/*.c)
foreach(source ${sources})
  get_filename_component(name ${source} NAME_WE)
  get_filename_component(folder ${source} DIRECTORY)
  ringside_add_guest(test_${name} ${source} OUTPUT ${guests}/${name})
  target_compile_options(test_${name}.elf PRIVATE -fmacro-prefix-map=${folder}/=)
endforeach()
