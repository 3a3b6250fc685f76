#include "compute/data/lazy_samples.h"
#include "tests/gui/driver.h"

namespace laglens::test {

/// Tests the window on a lazily loaded record.
class LongRecordWindowTest : public QObject {
    Q_OBJECT

private slots:
    void scansDrawsAndExtractsKernelLazily() {
        Driver driver;
        driver.openChirpRecording();
        const std::vector<Index> expectedPositions = driver.getMatchPositions();
        driver.session().applyEdit("Chunks",
                                   [](project::Document& document) { document.parameters.set("chunk", 1.5); });
        driver.waitUntilIdle();
        QVERIFY(isLazy(*driver.session().result().traces));
        QCOMPARE(driver.getMatchPositions(), expectedPositions);

        // At this zoom the signal pane shows the individual samples.
        const double time = (ChirpRecording::kChirpPositions[1] + 1000) / ChirpRecording::kRate;
        driver.session().timeline().zoom()->setVisibleRange({time - 0.002, time + 0.002});
        driver.plots().refresh();
        driver.waitUntilIdle();
        const std::vector<float> signal = ChirpRecording::makeSignal();
        const widgets::PaneLayout& paneLayout = *driver.plots().figureLayout().findPane("Signal");
        Index pointCount = 0;
        paneLayout.pane->layers.front()->exportData(
            paneLayout.geometry, [&](const QString&, double x, double y, double) {
                QVERIFY(std::abs(y - signal.at(std::llround(x * ChirpRecording::kRate))) < 1e-4);
                ++pointCount;
            });
        QVERIFY(pointCount >= 30);

        driver.session().timeline().zoom()->setVisibleRange({time - 0.5, time + 0.5});
        driver.pressKeys({"S"});
        for (std::size_t index = 0; index < driver.session().scene().listDetails().size(); ++index)
            driver.pressKeys({"D"});
        driver.drag(driver.plots(), "Signal", {time - 0.12, 500}, {time + 0.12, 3000});
        driver.pressKeys({"K"});
        QCOMPARE(driver.session().result().kernels->dictionary.size(), 2U);
        QVERIFY(driver.session().result().isComplete);
    }

    void reportsDeletedFiles() {
        Driver driver;
        driver.openChirpRecording();
        driver.session().applyEdit("Chunks",
                                   [](project::Document& document) { document.parameters.set("chunk", 1.5); });
        driver.waitUntilIdle();
        driver.pressKeys({"Ctrl+E"});
        QVERIFY(QFile::remove(driver.path("signal.wav")));
        driver.pressKeys({"N"});
        QVERIFY(driver.window().notices().text().contains("signal.wav"));
        driver.pressKeys(QKeySequence::SelectAll);
        driver.pressKeys({"K"});
        QVERIFY(driver.window().notices().text().contains("signal.wav"));
        QCOMPARE(driver.getMatchPositions().size(), ChirpRecording::kChirpPositions.size());
    }
};

LAGLENS_TEST(LongRecordWindowTest)

}  // namespace laglens::test

#include "long_record_test.moc"
