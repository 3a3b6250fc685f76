laglens_test_suite(steps laglens_compute laglens_reference)
target_sources(test-steps PRIVATE ../compute/backend_fixture.cpp)
# Qt would define away a name in the headers of TBB.
target_compile_definitions(test-steps PRIVATE QT_NO_EMIT)
