# A library, so that the tests and the benchmark drive the real window.
laglens_sources(sources .)
list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
add_library(laglens_gui STATIC ${sources})
set_target_properties(laglens_gui PROPERTIES AUTOMOC ON)
target_link_libraries(laglens_gui PUBLIC laglens_scenes PRIVATE Qt6::Multimedia Qt6::Svg)
if(NOT CMAKE_UNITY_BUILD)
    target_precompile_headers(laglens_gui PRIVATE <QAction> <QBoxLayout> <QDialog> <QLabel> <QMainWindow> <QMenu> <QTimer>
                              <functional> <mutex> <variant>)
endif()

file(GLOB icons CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/resources/icons/*.svg)
qt_add_resources(laglens_gui icons PREFIX / BASE ${PROJECT_SOURCE_DIR}/resources FILES ${icons})

add_executable(laglens-gui main.cpp)
target_link_libraries(laglens-gui PRIVATE laglens_gui)
