# A module that is opened at run time, so that the programs build and start without CUDA.
find_package(CUDAToolkit REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cu *.cuh *.cpp *.h)
add_library(laglens-cuda MODULE ${sources})
# nvcc knows nothing later than C++20, so the headers that this directory includes must keep to it too.
set_target_properties(laglens-cuda PROPERTIES PREFIX "" CUDA_STANDARD 20 LINKER_LANGUAGE CXX BUILD_WITH_INSTALL_RPATH ON)
target_compile_options(laglens-cuda PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr;${LAGLENS_CUDA_CODE_OPTIONS}>")
if(LAGLENS_WERROR)
    target_compile_options(laglens-cuda PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:--Werror=all-warnings>")
endif()
target_link_libraries(laglens-cuda PRIVATE laglens_core CUDA::cudart_static ${CMAKE_DL_LIBS})

# It opens cuFFT and cuBLAS itself, when a job needs them.
get_filename_component(cuda_libraries ${CUDA_cufft_LIBRARY} DIRECTORY)
set_property(TARGET laglens-cuda APPEND PROPERTY INSTALL_RPATH ${cuda_libraries})

# Whoever uses the engine gets the module built.
add_dependencies(laglens_compute laglens-cuda)

# This gives two CUDA files, each of which takes about as long as the largest C++ target.
set_target_properties(laglens-cuda PROPERTIES UNITY_BUILD_BATCH_SIZE 17)
