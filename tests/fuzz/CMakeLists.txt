add_executable(fuzz-seeds EXCLUDE_FROM_ALL seeds.cpp)
target_link_libraries(fuzz-seeds PRIVATE laglens_test_encoders PkgConfig::SNDFILE)

# Only clang can link this; `run` in this directory sets that up.
add_executable(fuzz-readers EXCLUDE_FROM_ALL fuzzer.cpp)
target_link_libraries(fuzz-readers PRIVATE laglens_formats PkgConfig::FFMPEG)
target_link_options(fuzz-readers PRIVATE -fsanitize=fuzzer)
