string(REGEX MATCH "-conda-" conda_compiler "${CMAKE_CXX_COMPILER}")

# conda-forge's nvcc cannot be installed beside a GCC later than 15.
set(min_gcc_version 16)
if(SKBUILD)
    # pip builds only the engine and the Python module, often on a GPU machine whose compiler cannot be replaced.
    set(min_gcc_version 13)
elseif(conda_compiler)
    set(min_gcc_version 15)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS min_gcc_version)
    message(FATAL_ERROR "laglens needs GCC ${min_gcc_version}, and ${CMAKE_CXX_COMPILER} is ${CMAKE_CXX_COMPILER_VERSION}. "
                        "Name another in CXX and remove ${PROJECT_BINARY_DIR}, or use environment.yml: see docs/install.md.")
endif()

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
# There are no C++ modules, and looking for them would rule out unity builds.
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# A unity build has one file for each target, which parses the headers and instantiates the standard templates once. The
# grouping must not depend on the machine: a missing include or a repeated name would break only some users' builds.
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

# Modules lie beside the programs, which is where those look for them.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
# Installed programs keep finding libraries outside the system's directories, such as a conda environment's.
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)

add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wno-sign-compare;-Wno-missing-field-initializers>")
# For the directories with hot loops.
if(LAGLENS_SANITIZE)
    # Instrumented code takes very long to optimise further.
    set(LAGLENS_HOT_OPTIMISATION -O1)
else()
    set(LAGLENS_HOT_OPTIMISATION "$<IF:$<CONFIG:Debug>,-O0,-O3>")
endif()
if(LAGLENS_WERROR)
    add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-Werror>)
endif()
if(LAGLENS_SANITIZE)
    add_compile_options(-fsanitize=${LAGLENS_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
    add_link_options(-fsanitize=${LAGLENS_SANITIZE})
endif()

# Sets `variable` to the sources and headers in the given directories, which may have wildcards, so that
# a new file needs no entry anywhere.
function(laglens_sources variable)
    set(patterns "")
    foreach(directory IN LISTS ARGN)
        list(APPEND patterns ${directory}/*.cpp ${directory}/*.h)
    endforeach()
    file(GLOB files CONFIGURE_DEPENDS ${patterns})
    set(${variable} ${files} PARENT_SCOPE)
endfunction()
