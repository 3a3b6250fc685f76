# Enables CUDA if there is a suitable nvcc, and says what it decided.
if(NOT LAGLENS_CUDA)
    message(STATUS "Building for the CPU only, since LAGLENS_CUDA is off")
    return()
endif()

# 12.0 lacks the half-precision maximum for compute capability 7.5, and 12.2 rejects parts of C++20.
set(min_cuda_version 12.4)
find_program(CMAKE_CUDA_COMPILER nvcc HINTS ENV CUDACXX PATHS /usr/local/cuda/bin)
if(NOT CMAKE_CUDA_COMPILER)
    message(STATUS "Building for the CPU only, since there is no nvcc")
    set(LAGLENS_CUDA OFF)
    return()
endif()
execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --version OUTPUT_VARIABLE nvcc_version)
string(REGEX REPLACE ".*release ([0-9]+\\.[0-9]+).*" "\\1" nvcc_version "${nvcc_version}")
if(nvcc_version VERSION_LESS min_cuda_version)
    message(WARNING "Building for the CPU only, since ${CMAKE_CUDA_COMPILER} is CUDA ${nvcc_version} and the CUDA module "
                    "needs ${min_cuda_version} or later. environment.yml provides one: see docs/install.md.")
    set(LAGLENS_CUDA OFF)
    unset(CMAKE_CUDA_COMPILER CACHE)
    return()
endif()

if(NOT CMAKE_CUDA_ARCHITECTURES AND DEFINED ENV{CUDAARCHS})
    set(CMAKE_CUDA_ARCHITECTURES $ENV{CUDAARCHS})
endif()
set(LAGLENS_CUDA_CODE_OPTIONS "")
if(CMAKE_CUDA_ARCHITECTURES AND NOT LAGLENS_ALL_GPUS)
    list(JOIN CMAKE_CUDA_ARCHITECTURES ", " description)
else()
    include(${CMAKE_CURRENT_LIST_DIR}/CudaArchitectures.cmake)
    execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --list-gpu-arch OUTPUT_VARIABLE supported)
    set(capabilities "")
    if(NOT LAGLENS_ALL_GPUS)
        execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader
                        OUTPUT_VARIABLE capabilities ERROR_QUIET OUTPUT_STRIP_TRAILING_WHITESPACE)
    endif()
    laglens_select_cuda_architectures(pairs "${capabilities}" "${supported}")
    if(NOT pairs)
        message(STATUS "Building for the CPU only, since no GPU here has compute capability 7.5 or later. "
                       "-DLAGLENS_ALL_GPUS=ON builds the CUDA module for other machines.")
        set(LAGLENS_CUDA OFF)
        return()
    endif()

    # CMAKE_CUDA_ARCHITECTURES cannot share a virtual architecture among real ones.
    set(CMAKE_CUDA_ARCHITECTURES OFF)
    list(TRANSFORM pairs REPLACE "(.+):(.+)" "--generate-code=arch=compute_\\1,code=sm_\\2"
         OUTPUT_VARIABLE LAGLENS_CUDA_CODE_OPTIONS)
    # The driver compiles the PTX of the last one for later GPUs.
    list(GET pairs -1 last)
    string(REGEX REPLACE "(.+):.+" "--generate-code=arch=compute_\\1,code=compute_\\1" ptx_option ${last})
    list(APPEND LAGLENS_CUDA_CODE_OPTIONS ${ptx_option} --threads=0)
    list(TRANSFORM pairs REPLACE ".+:" "" OUTPUT_VARIABLE description)
    list(JOIN description ", " description)
endif()

# nvcc refuses a GCC that is newer than itself, so its share of the host code may need an earlier one.
if(NOT CMAKE_CUDA_HOST_COMPILER AND NOT DEFINED ENV{CUDAHOSTCXX})
    function(nvcc_accepts result compiler)
        execute_process(COMMAND ${CMAKE_CUDA_COMPILER} -ccbin ${compiler} -std=c++20 -E -x cu /dev/null
                        RESULT_VARIABLE status OUTPUT_QUIET ERROR_QUIET)
        if(NOT status EQUAL 0)
            set(${result} FALSE PARENT_SCOPE)
        endif()
    endfunction()
    find_program(host_compiler NAMES ${CMAKE_CXX_COMPILER} g++-15 g++-14 g++-13 g++-12 g++ VALIDATOR nvcc_accepts NO_CACHE)
    if(NOT host_compiler)
        message(FATAL_ERROR "${CMAKE_CUDA_COMPILER} accepts no GCC that is installed. Install an earlier one too, such as "
                            "g++-14, name one in CUDAHOSTCXX, or build for the CPU only with -DLAGLENS_CUDA=OFF.")
    endif()
    set(CMAKE_CUDA_HOST_COMPILER ${host_compiler})
endif()
enable_language(CUDA)
message(STATUS "Building the CUDA module with CUDA ${nvcc_version} for compute capability ${description}")
