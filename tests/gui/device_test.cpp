#include <QApplication>

#include "tests/gui/driver.h"

namespace laglens::test {

/// Uses the mock GPUs of failing_gpu.cpp.
class DeviceTest : public QObject {
    Q_OBJECT

private slots:
    void init() {
        qputenv("LAGLENS_CUDA_MODULE", QFile::encodeName(QApplication::applicationDirPath() + "/failing-gpu.so"));
    }

    void cleanup() {
        qunsetenv("LAGLENS_CUDA_MODULE");
        qunsetenv("LAGLENS_GPU_FAULT");
    }

    void gpuFailureKeepsResultAndOffersCpu() {
        Driver driver;
        driver.openChirpRecording();
        const std::vector<Index> matches = driver.getMatchPositions();
        setParameter(driver, "backend", "cuda");
        setParameter(driver, "device", "1");
        QCOMPARE(driver.session().result().backend, "Stand-in 1");

        qputenv("LAGLENS_GPU_FAULT", "error 1");
        setParameter(driver, "refine", "none");
        QVERIFY(driver.window().notices().text().contains("The GPU cannot be used: an illegal memory access"));
        QCOMPARE(driver.session().tableResult().get<ScanOutput>()->detections.size(), matches.size());
        project::Document expected = driver.session().document();
        expected.parameters.setText("backend", "cpu");
        driver.pressButton("Use the CPU");
        QVERIFY(driver.session().isUpToDate() && driver.session().document() == expected);
        QCOMPARE(driver.getMatchPositions(), matches);
        QVERIFY(!driver.window().notices().text().contains("GPU"));
    }

    void autoBackendFallsBackToCpu() {
        Driver driver;
        driver.openChirpRecording();
        setParameter(driver, "backend", "cuda");
        setParameter(driver, "backend", "auto");
        QCOMPARE(driver.session().result().backend, "Stand-in 0");
        qputenv("LAGLENS_GPU_FAULT", "error 1");
        setParameter(driver, "refine", "none");
        QVERIFY(driver.session().isUpToDate() && driver.session().result().backend.starts_with("CPU"));
        QCOMPARE(driver.getMatchPositions().size(), ChirpRecording::kChirpPositions.size());
    }

private:
    static void setParameter(Driver& driver, const char* key, const char* text) {
        driver.session().applyEdit(key, [&](project::Document& document) { document.parameters.setText(key, text); });
        driver.waitUntilIdle();
    }
};

LAGLENS_TEST(DeviceTest)

}  // namespace laglens::test

#include "device_test.moc"
