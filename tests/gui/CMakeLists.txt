laglens_test_suite(gui laglens_gui laglens_test_encoders Qt6::Svg)
set_source_files_properties(thread_sanitizer.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
add_dependencies(test-gui failing-gpu)
