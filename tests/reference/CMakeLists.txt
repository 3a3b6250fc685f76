laglens_sources(sources .)
add_library(laglens_reference STATIC ${sources})
target_compile_options(laglens_reference PRIVATE -O2)
target_link_libraries(laglens_reference PUBLIC laglens_core)
