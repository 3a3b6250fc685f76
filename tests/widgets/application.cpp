#include <QApplication>

#include "tests/support/test.h"

namespace laglens::test {

const bool kWidgetsApplicationRegistered =
    registerApplication([](int& argc, char** argv) { return std::make_unique<QApplication>(argc, argv); });

}  // namespace laglens::test
