add_library(laglens_test_encoders STATIC encoders/encoded_audio.cpp encoders/encoders.cpp encoders/encoders.h
            encoders/recorder_files.cpp encoders/recorder_files.h encoders/catalog_files.cpp encoders/catalog_files.h
            encoders/das_files.cpp encoders/das_files.h)
target_link_libraries(laglens_test_encoders PUBLIC laglens_core laglens_hdf5_library
                      PRIVATE PkgConfig::SNDFILE PkgConfig::LIBARCHIVE)

laglens_test_suite(formats laglens_formats laglens_test_encoders PkgConfig::SNDFILE)
