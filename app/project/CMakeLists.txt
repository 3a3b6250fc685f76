laglens_sources(sources *)
add_library(laglens_project STATIC ${sources})
set_target_properties(laglens_project PROPERTIES AUTOMOC ON)
target_link_libraries(laglens_project PUBLIC laglens_formats laglens_stages Qt6::Core)

# oneTBB has a function named emit.
target_compile_definitions(laglens_project PRIVATE QT_NO_KEYWORDS)
