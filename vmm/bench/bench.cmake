# The benchmark kernel is data in the program, so an installed vmm needs no file beside it.
target_sources(tools PRIVATE ${PROJECT_SOURCE_DIR}/guest/bench/kernel.S)
target_include_directories(tools PUBLIC ${PROJECT_SOURCE_DIR})

# So is the report's style sheet, which the compiler does not list as a dependency.
set_source_files_properties(report/page_style.S PROPERTIES OBJECT_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/report/page.css)
