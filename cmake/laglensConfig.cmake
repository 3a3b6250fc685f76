# find_package(laglens) gives the static library laglens::engine.
include(${CMAKE_CURRENT_LIST_DIR}/EngineDependencies.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/laglensTargets.cmake)

# The engine looks for its CUDA module beside the program. This copies it there, if one is installed.
function(laglens_add_cuda_module program)
    set(module ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../../laglens/laglens-cuda.so)
    if(EXISTS ${module})
        add_custom_command(TARGET ${program} POST_BUILD VERBATIM
                           COMMAND ${CMAKE_COMMAND} -E copy_if_different ${module} $<TARGET_FILE_DIR:${program}>)
    endif()
endfunction()
