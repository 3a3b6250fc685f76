include(${CMAKE_CURRENT_LIST_DIR}/EngineDependencies.cmake)

find_package(CLI11 REQUIRED)
pkg_check_modules(SNDFILE REQUIRED IMPORTED_TARGET sndfile>=1.1)
pkg_check_modules(MPG123 REQUIRED IMPORTED_TARGET libmpg123>=1.27)
pkg_check_modules(FFMPEG REQUIRED IMPORTED_TARGET libavformat>=59.27 libavcodec libavutil)
pkg_check_modules(LIBARCHIVE REQUIRED IMPORTED_TARGET libarchive>=3.6)
pkg_check_modules(ZLIB REQUIRED IMPORTED_TARGET zlib)

# FindHDF5 needs a C compiler, and not every distribution has a pkg-config file.
find_path(HDF5_INCLUDE_DIRECTORY hdf5.h PATH_SUFFIXES hdf5/serial REQUIRED)
find_library(HDF5_LIBRARY NAMES hdf5_serial hdf5 REQUIRED)
add_library(laglens_hdf5_library UNKNOWN IMPORTED)
set_target_properties(laglens_hdf5_library PROPERTIES IMPORTED_LOCATION ${HDF5_LIBRARY}
                      INTERFACE_INCLUDE_DIRECTORIES ${HDF5_INCLUDE_DIRECTORY})

find_package(Qt6 6.4 REQUIRED COMPONENTS Core Test)
if(LAGLENS_WINDOW)
    find_package(Qt6 6.4 REQUIRED COMPONENTS Widgets Charts Svg Multimedia)
endif()
