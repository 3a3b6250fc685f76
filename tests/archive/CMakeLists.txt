laglens_sources(sources generator)
add_library(laglens_test_archive STATIC ${sources})
target_link_libraries(laglens_test_archive PUBLIC laglens_core Qt6::Core)
target_compile_definitions(laglens_test_archive PRIVATE QT_NO_KEYWORDS)
set_source_files_properties(generator/generated_archive.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS -O3)

add_executable(laglens-month month.cpp)
target_link_libraries(laglens-month PRIVATE laglens_test_archive)
add_dependencies(laglens-month laglens)
