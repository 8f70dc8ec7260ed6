# The benchmark kernel is data in the program, so an installed vmm needs no file beside it.
target_sources(tools PRIVATE ${PROJECT_SOURCE_DIR}/guest/bench/kernel.S)
target_include_directories(tools PUBLIC ${PROJECT_SOURCE_DIR})
