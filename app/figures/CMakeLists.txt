# Scenes turn results into figures, for the window and for --plot alike.
laglens_sources(sources .)
list(FILTER sources EXCLUDE REGEX "plot_module\\.cpp$")
add_library(laglens_scenes STATIC ${sources})
target_link_libraries(laglens_scenes PUBLIC laglens_widgets laglens_project)
if(NOT CMAKE_UNITY_BUILD)
    target_precompile_headers(laglens_scenes PRIVATE <QFont> <QImage> <QObject> <QPalette> <functional> <mutex> <variant>)
endif()

add_library(laglens_figures MODULE plot_module.cpp)
target_link_libraries(laglens_figures PRIVATE laglens_scenes)
