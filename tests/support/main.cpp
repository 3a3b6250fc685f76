// test-SUITE [TEST [Qt Test arguments]]: runs one test class of the suite, or all of them.
#include <QCoreApplication>
#include <QFileInfo>

#include <map>

#include "tests/support/test.h"

namespace laglens::test {
namespace {

auto& getTestRegistry() {
    static std::map<QString, std::function<std::unique_ptr<QObject>()>> tests;
    return tests;
}

auto& getApplicationFactory() {
    static std::function<std::unique_ptr<QCoreApplication>(int&, char**)> create = [](int& argc, char** argv) {
        return std::make_unique<QCoreApplication>(argc, argv);
    };
    return create;
}

}  // namespace

bool registerTest(const char* file, std::function<std::unique_ptr<QObject>()> create) {
    getTestRegistry()[QFileInfo(file).baseName().chopped(QStringLiteral("_test").size())] = std::move(create);
    return true;
}

bool registerApplication(std::function<std::unique_ptr<QCoreApplication>(int&, char**)> create) {
    getApplicationFactory() = std::move(create);
    return true;
}

}  // namespace laglens::test

int main(int argc, char** argv) {
    using namespace laglens::test;
    const auto application = getApplicationFactory()(argc, argv);
    QStringList arguments = QCoreApplication::arguments();
    const QString requestedTest = arguments.size() > 1 ? arguments.takeAt(1) : QString();
    if (!requestedTest.isEmpty() && !getTestRegistry().contains(requestedTest))
        qFatal("no test is named %s", qPrintable(requestedTest));
    bool failed = false;
    for (const auto& [name, create] : getTestRegistry()) {
        if (requestedTest.isEmpty() || name == requestedTest) failed |= QTest::qExec(create().get(), arguments) != 0;
    }
    return failed ? 1 : 0;
}
