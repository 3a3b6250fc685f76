laglens_sources(sources . inputs kernels ${PROJECT_SOURCE_DIR}/compute/analyses/*/stage)
add_library(laglens_stages STATIC ${sources})
target_link_libraries(laglens_stages PUBLIC laglens_compute)
