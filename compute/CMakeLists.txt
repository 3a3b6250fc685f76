# First, so that it is optimised like the programs: it holds no hot loops, and compiles slowly.
add_subdirectory(pipeline)

# The engine: no Qt and no files. Its loops are optimised in full in every preset but debug.
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:${LAGLENS_HOT_OPTIMISATION};-fno-math-errno;-fno-trapping-math;-fopenmp-simd;-fno-semantic-interposition>")

laglens_sources(sources core data parameters)
add_library(laglens_core STATIC ${sources})
target_include_directories(laglens_core PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
target_compile_features(laglens_core PUBLIC $<INSTALL_INTERFACE:cxx_std_20>)
target_link_libraries(laglens_core PUBLIC TBB::tbb Threads::Threads PRIVATE ${CMAKE_DL_LIBS})
target_compile_definitions(laglens_core PUBLIC LAGLENS_VERSION="${PROJECT_VERSION}")

laglens_sources(sources dsp dsp/vector_math correlation correlation/* analyses/* backend backend/cpu)
add_library(laglens_compute STATIC ${sources})
target_link_libraries(laglens_compute PUBLIC laglens_core
                      PRIVATE PkgConfig::FFTW PkgConfig::SOXR $<BUILD_LOCAL_INTERFACE:Eigen3::Eigen> ${CMAKE_DL_LIBS})

# Eigen takes long to compile, so it stays out of the unity files.
find_package(Eigen3 REQUIRED NO_MODULE)
set_source_files_properties(analyses/pairs/principal_components.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

add_subdirectory(dsp/simd)

if(LAGLENS_CUDA)
    add_subdirectory(backend/cuda)
endif()
