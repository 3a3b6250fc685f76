#pragma once

#include "compute/backend/open.h"
#include "compute/core/error.h"
#include "compute/core/job.h"
#include "tests/reference/random.h"
#include "tests/reference/reference.h"
#include "tests/support/test.h"

namespace laglens::test {

/// Base class of tests that run three times: on the CPU, on the GPU, and on the GPU with low memory limits and 1 MiB
/// tiles.
/// To add a test for all back ends, add a slot to a derived class and run the analysis with job().
class BackendFixture : public QObject {
    Q_OBJECT

protected:
    Job job() const { return {*m_backend}; }

private slots:
    void initTestCase_data();
    void init();
    void cleanupTestCase();

private:
    std::map<QString, std::unique_ptr<Backend>> m_backends;
    Backend* m_backend = nullptr;
};

/// Returns the message of the Error that `action` throws, or an empty string if it throws none.
QString captureError(const std::function<void()>& action);

}  // namespace laglens::test

/// Fails the test unless |actual - expected| <= tolerance. NaN matches only NaN.
#define LAGLENS_COMPARE_NEAR(actual, expected, tolerance)                                                           \
    do {                                                                                                            \
        const double actualValue = (actual);                                                                        \
        const double expectedValue = (expected);                                                                    \
        if (std::isnan(expectedValue) ? !std::isnan(actualValue)                                                    \
                                      : !(std::abs(actualValue - expectedValue) <= (tolerance))) {                  \
            QFAIL(qPrintable(                                                                                       \
                QString(#actual " is %1, expected %2").arg(actualValue, 0, 'g', 9).arg(expectedValue, 0, 'g', 9))); \
        }                                                                                                           \
    } while (false)
