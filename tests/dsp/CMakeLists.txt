laglens_test_suite(dsp laglens_compute laglens_reference)
# Qt would define away a name in the headers of TBB.
target_compile_definitions(test-dsp PRIVATE QT_NO_EMIT)
