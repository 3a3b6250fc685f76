# Modules that put faults under the real programs. Each file says how it is switched on.
add_library(failing-gpu MODULE failing_gpu.cpp)
target_link_libraries(failing-gpu PRIVATE laglens_compute)
add_library(failing-disk MODULE failing_disk.cpp)
target_link_libraries(failing-disk PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(failing-gpu failing-disk PROPERTIES PREFIX "")
