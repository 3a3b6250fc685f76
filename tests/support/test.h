#pragma once

#include <QObject>
#include <QString>
#include <QTest>

#include <functional>
#include <memory>

namespace laglens::test {

/// Registers a Qt Test class under the stem of `file`: `scan` for scan_test.cpp. Use LAGLENS_TEST.
bool registerTest(const char* file, std::function<std::unique_ptr<QObject>()> create);

/// Replaces the QCoreApplication that a test program runs under, for suites that need widgets.
bool registerApplication(std::function<std::unique_ptr<QCoreApplication>(int&, char**)> create);

/// Resolves `relativePath` in the optional directory of real recordings: $LAGLENS_DATA, or else `shared` beside the
/// checkout. Returns an empty string if the path does not exist.
QString findSharedData(const QString& relativePath);

}  // namespace laglens::test

#define LAGLENS_TEST(Class) \
    const bool registered##Class = laglens::test::registerTest(__FILE__, [] { return std::make_unique<Class>(); });

/// Declares `variable` as findSharedData(relativePath), or skips the test if that path does not exist.
#define LAGLENS_SHARED_DATA(variable, relativePath)                       \
    const QString variable = laglens::test::findSharedData(relativePath); \
    if ((variable).isEmpty()) QSKIP("the directory of real recordings ($LAGLENS_DATA) is missing")
