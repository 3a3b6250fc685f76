#include "tests/compute/backend_fixture.h"

namespace laglens::test {

void BackendFixture::initTestCase_data() {
    QTest::addColumn<QString>("backend");
    for (const char* name : {"cpu", "cuda", "cuda-small"}) QTest::newRow(name) << QString(name);
}

void BackendFixture::init() {
    QFETCH_GLOBAL(QString, backend);
    constexpr DeviceLimits kSmallGpuLimits{
        .sharedMemoryBytes = 64 << 10, .memoryBytes = Index{2} << 30, .tileBytes = 1 << 20, .computeCapability = 75};
    std::unique_ptr<Backend>& instance = m_backends[backend];
    try {
        if (!instance) {
            instance = backend == "cpu" ? openCpuBackend()
                                        : openCudaBackend(backend == "cuda" ? DeviceLimits() : kSmallGpuLimits);
        }
    } catch (const DeviceError& error) {
        QSKIP(error.what());
    }
    m_backend = instance.get();
}

void BackendFixture::cleanupTestCase() { m_backends.clear(); }

QString captureError(const std::function<void()>& action) {
    try {
        action();
    } catch (const Error& error) {
        return error.what();
    }
    return {};
}

}  // namespace laglens::test
