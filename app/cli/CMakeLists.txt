laglens_sources(sources .)
add_executable(laglens ${sources})
target_link_libraries(laglens PRIVATE laglens_project CLI11::CLI11 ${CMAKE_DL_LIBS})

target_compile_options(laglens PRIVATE -fopenmp-simd)
target_compile_definitions(laglens PRIVATE QT_NO_KEYWORDS)

# CLI11 takes long to optimise and runs once.
set_source_files_properties(arguments.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS -O0)
