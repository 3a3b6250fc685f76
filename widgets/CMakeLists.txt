# Plots, tables and forms. They know no back end and no project.
laglens_sources(sources plot layers controls)
add_library(laglens_widgets STATIC ${sources})
set_target_properties(laglens_widgets PROPERTIES AUTOMOC ON)
target_link_libraries(laglens_widgets PUBLIC laglens_compute Qt6::Widgets PRIVATE Qt6::Charts Qt6::Svg)

# These files touch every sample or cell in view, so they are optimised in every preset but debug.
laglens_sources(sources surface)
add_library(laglens_surfaces OBJECT ${sources})
target_link_libraries(laglens_surfaces PRIVATE laglens_compute Qt6::Widgets)
target_compile_options(laglens_surfaces PRIVATE ${LAGLENS_HOT_OPTIMISATION} -fno-trapping-math -fopenmp-simd)
target_sources(laglens_widgets PRIVATE $<TARGET_OBJECTS:laglens_surfaces>)

if(NOT CMAKE_UNITY_BUILD)
    target_precompile_headers(laglens_widgets PRIVATE <QWidget> <QPainter>)
endif()
