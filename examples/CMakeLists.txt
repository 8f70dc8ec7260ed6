# A project of its own, which uses an installed Ringside.
cmake_minimum_required(VERSION 3.22)
project(RingsideExample C)
find_package(Ringside REQUIRED)

add_executable(vendors vendors.c)
target_link_libraries(vendors PRIVATE Ringside::ringside cmocka)

enable_testing()
add_test(NAME vendors COMMAND vendors)
