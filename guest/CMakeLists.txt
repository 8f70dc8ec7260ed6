# The demo and the example guests.
include(kit/RingsideGuest.cmake)

ringside_add_guest(demo demo/demo.c demo/attempts.S OUTPUT ${PROJECT_BINARY_DIR}/guest)
add_subdirectory(examples ${PROJECT_BINARY_DIR}/examples)
