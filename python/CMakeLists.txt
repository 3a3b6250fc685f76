# Puts the importable package together in python/laglens of the build directory.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)
set(package ${CMAKE_CURRENT_BINARY_DIR}/laglens)

laglens_sources(sources engine)
nanobind_add_module(laglens_python NOMINSIZE NB_SUPPRESS_WARNINGS ${sources})
set_target_properties(laglens_python PROPERTIES OUTPUT_NAME _engine LIBRARY_OUTPUT_DIRECTORY ${package})
target_link_libraries(laglens_python PRIVATE laglens_stages)
set_target_properties(nanobind-static PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
target_compile_options(nanobind-static PRIVATE -w)

file(GLOB files CONFIGURE_DEPENDS laglens/*.py laglens/py.typed)
foreach(file IN LISTS files)
    cmake_path(GET file FILENAME name)
    file(MAKE_DIRECTORY ${package})
    file(CREATE_LINK ${file} ${package}/${name} SYMBOLIC)
endforeach()

set(written ${package}/_engine.pyi ${package}/parameters.py)
add_custom_command(OUTPUT ${written} DEPENDS laglens_python write_types.py
                   COMMAND ${Python_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/write_types.py ${package})
add_custom_target(python ALL DEPENDS ${written})

if(LAGLENS_CUDA)
    file(CREATE_LINK ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/laglens-cuda.so ${package}/laglens-cuda.so SYMBOLIC)
endif()
if(SKBUILD)
    # The libraries may be those of a conda environment, where the system does not look.
    set(modules laglens_python)
    if(LAGLENS_CUDA)
        list(APPEND modules laglens-cuda)
    endif()
    set_target_properties(${modules} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
    install(TARGETS ${modules} DESTINATION laglens COMPONENT python)
    install(FILES ${files} ${written} DESTINATION laglens COMPONENT python)
endif()
