# Three components: programs, engine (for other C++ programs) and cuda. Nothing installed knows the prefix.

# Programs find their modules beside themselves, so all lie in one private directory, and bin/ holds links.
set(private lib/laglens)
set(programs laglens)
set(modules laglens_hdf5 laglens_media)
if(LAGLENS_WINDOW)
    list(APPEND programs laglens-gui)
    list(APPEND modules laglens_figures)
endif()
add_custom_target(programs)
add_dependencies(programs ${programs} ${modules})
# CMake otherwise pads the RPATH in the build directory with empty entries, which the loader resolves to the working
# directory.
set_target_properties(${programs} ${modules} PROPERTIES BUILD_WITH_INSTALL_RPATH ON)
install(TARGETS ${programs} ${modules} DESTINATION ${private} COMPONENT programs)
if(LAGLENS_CUDA)
    install(TARGETS laglens-cuda DESTINATION ${private} COMPONENT cuda)
endif()

# A GCC that is not the system's has a C++ library that other machines lack, so the programs take it along.
execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libstdc++.so.6 OUTPUT_VARIABLE cxx_library
                OUTPUT_STRIP_TRAILING_WHITESPACE)
file(REAL_PATH "${cxx_library}" cxx_library)
# Conda's stays in its environment, with all the other libraries.
if(EXISTS ${cxx_library} AND NOT cxx_library MATCHES "^(/usr)?/lib" AND NOT conda_compiler)
    install(FILES ${cxx_library} DESTINATION ${private} RENAME libstdc++.so.6 COMPONENT programs)
    set_property(TARGET ${programs} ${modules} APPEND PROPERTY INSTALL_RPATH $ORIGIN)
endif()

# The programs would load a module that an earlier configuration has left behind.
if(NOT LAGLENS_WINDOW)
    file(REMOVE ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/liblaglens_figures.so ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/laglens-gui)
endif()
if(NOT LAGLENS_CUDA)
    file(REMOVE ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/laglens-cuda.so)
endif()

set(staging ${PROJECT_BINARY_DIR}/staging)
file(MAKE_DIRECTORY ${staging})
foreach(program IN LISTS programs)
    file(CREATE_LINK ../${private}/${program} ${staging}/${program} SYMBOLIC)
    install(FILES ${staging}/${program} DESTINATION bin COMPONENT programs)
endforeach()

install(PROGRAMS resources/laglens-slurm DESTINATION bin COMPONENT programs)

# The command line writes its own manual and completion.
install(CODE "
    foreach(reference manual completion)
        execute_process(COMMAND \"$<TARGET_FILE:laglens>\" --\${reference} OUTPUT_FILE \"${staging}/\${reference}\"
                        COMMAND_ERROR_IS_FATAL ANY)
    endforeach()
    execute_process(COMMAND gzip -9nf \"${staging}/manual\" COMMAND_ERROR_IS_FATAL ANY)" COMPONENT programs)
foreach(program IN LISTS programs)
    install(FILES ${staging}/manual.gz DESTINATION share/man/man1 RENAME ${program}.1.gz COMPONENT programs)
endforeach()
install(FILES ${staging}/completion DESTINATION share/bash-completion/completions RENAME laglens COMPONENT programs)

install(FILES README.md CHANGELOG.md LICENSE resources/copyright DESTINATION share/doc/laglens COMPONENT programs)
install(DIRECTORY docs DESTINATION share/doc/laglens COMPONENT programs PATTERN regenerate EXCLUDE)
if(LAGLENS_WINDOW)
    install(FILES resources/laglens.desktop DESTINATION share/applications COMPONENT programs)
    install(FILES resources/laglens.xml DESTINATION share/mime/packages COMPONENT programs)
    install(FILES resources/icons/laglens.svg DESTINATION share/icons/hicolor/scalable/apps COMPONENT programs)
endif()

set_target_properties(laglens_core PROPERTIES EXPORT_NAME core)
set_target_properties(laglens_compute PROPERTIES EXPORT_NAME engine)
install(TARGETS laglens_core laglens_compute EXPORT laglensTargets
        ARCHIVE DESTINATION lib COMPONENT engine INCLUDES DESTINATION include/laglens)
install(DIRECTORY compute/core compute/data compute/parameters compute/dsp compute/correlation compute/analyses
                  compute/backend
        DESTINATION include/laglens/compute COMPONENT engine FILES_MATCHING PATTERN *.h
        REGEX "/(cpu|cuda|stage|lanes\\.h|butterflies\\.h|codes\\.h)$" EXCLUDE)
install(EXPORT laglensTargets NAMESPACE laglens:: DESTINATION lib/cmake/laglens COMPONENT engine)
include(CMakePackageConfigHelpers)
write_basic_package_version_file(${staging}/laglensConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/laglensConfig.cmake cmake/EngineDependencies.cmake ${staging}/laglensConfigVersion.cmake
        DESTINATION lib/cmake/laglens COMPONENT engine)
install(FILES resources/copyright DESTINATION share/doc/laglens-dev COMPONENT engine)

include(${CMAKE_CURRENT_LIST_DIR}/Package.cmake)
