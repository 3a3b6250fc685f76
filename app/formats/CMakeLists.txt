laglens_sources(sources . *)
add_library(laglens_formats STATIC ${sources})
target_link_libraries(laglens_formats PUBLIC laglens_core Qt6::Core PRIVATE PkgConfig::SNDFILE PkgConfig::MPG123
                      PkgConfig::LIBARCHIVE PkgConfig::ZLIB)
target_compile_definitions(laglens_formats PRIVATE QT_NO_KEYWORDS)  # oneTBB has a function named emit

# For the decoding loops.
target_compile_options(laglens_formats PRIVATE ${LAGLENS_HOT_OPTIMISATION} -fno-trapping-math)

# Loaded by the first MP4, MOV or AAC file, because FFmpeg's libraries take longer to load than a small job.
add_library(laglens_media MODULE audio/ffmpeg/media_module.cpp)
target_include_directories(laglens_media PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(laglens_media PRIVATE PkgConfig::FFMPEG)
add_dependencies(laglens_formats laglens_media)

# Loaded by the first HDF5 file, because the library and its dependencies take longer to load than a small job.
add_library(laglens_hdf5 MODULE das/module/hdf5_module.cpp)
target_link_libraries(laglens_hdf5 PRIVATE laglens_core laglens_hdf5_library)
add_dependencies(laglens_formats laglens_hdf5)
