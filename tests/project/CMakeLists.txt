laglens_test_suite(project laglens_project)
add_dependencies(test-project laglens)
target_compile_definitions(test-project PRIVATE LAGLENS_VERSION1_FILES="${CMAKE_CURRENT_SOURCE_DIR}/version1")
