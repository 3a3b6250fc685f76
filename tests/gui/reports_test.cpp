#include <QDir>

#include <random>

#include "app/formats/common/output_file.h"
#include "app/project/export/exports.h"
#include "compute/core/utc.h"
#include "tests/gui/driver.h"

namespace laglens::test {

/// Tests the view of each pairs report on synthetic data with known lags.
class ReportsTest : public QObject {
    Q_OBJECT

    using TestRecording = ChirpRecording;

    static std::vector<float> delaySignal(std::vector<float> values, int delay) {
        values.resize(values.size() + 100);
        std::rotate(values.begin(), values.end() - delay, values.end());
        return values;
    }

    static std::vector<float> makeNoise(std::size_t length, unsigned seed) {
        std::mt19937 random(seed);
        std::vector<float> values(length);
        for (float& value : values) value = random() * 0x1p-32F - 0.5F;
        return values;
    }

    /// Returns the x coordinate of the maximum value in `layer` of the pane `paneName`.
    static double findPeakX(widgets::PlotView& view, const QString& paneName, std::size_t layer = 0) {
        const widgets::PaneLayout& paneLayout = *view.figureLayout().findPane(paneName);
        std::pair<double, double> best(-INFINITY, NAN);
        paneLayout.pane->layers.at(layer)->exportData(paneLayout.geometry,
                                                      [&](const QString&, double x, double y, double value) {
                                                          best = std::max(best, {std::isnan(value) ? y : value, x});
                                                      });
        return best.second;
    }

    static void verifyExport(Driver& driver, const QString& action, const QString& name, const QString& expectedFile) {
        driver.queueDialogPath(driver.path(name));
        driver.triggerAction(action);
        QVERIFY2(!readFileContents(driver.path(expectedFile)).isEmpty(), qPrintable(driver.window().notices().text()));
    }

private slots:
    void dragsDendrogramCutAndMakesFamilyKernel() {
        Driver driver;
        const std::vector<float> other = makeNoise(TestRecording::kChirpLength, 1);
        driver.dropFiles({writeAudioFile(driver.path("events.wav"),
                                         {delaySignal(TestRecording::makeChirp(), 0), delaySignal(other, 5),
                                          delaySignal(TestRecording::makeChirp(), 30), delaySignal(other, 50)})});
        driver.triggerAction("Families");
        const auto getTreeTitle = [&] { return driver.plots().figureLayout().findPane("Tree")->pane->title; };
        QCOMPARE(getTreeTitle(), "2 families, 0 alone");
        driver.drag(driver.plots(), "Tree", {0.5, 1.5}, {1.02, 1.5});
        QCOMPARE(getTreeTitle(), "1 family, 0 alone");
        driver.pressKeys(QKeySequence::Undo);

        driver.session().setCurrentRow(3);
        driver.pressKeys({"K"});
        QCOMPARE(driver.session().document().analysis, Analysis::Scan);
        QCOMPARE(driver.session().context().findCurrentKernelEntry()->id, "family events:1");
        const ScanOutput& scan = *driver.session().result().get<ScanOutput>();
        QVERIFY(scan.scans[1].kernels[0].bestPeak->score > 0.999);

        QVERIFY(QDir().mkpath(driver.path("saved")));
        driver.queueDialogPath(driver.path("saved/families.laglens"));
        driver.triggerAction("Save");
        const QFileInfo kernels(project::loadDocument(driver.path("saved/families.laglens")).kernels.files.at(0));
        QVERIFY(kernels.exists() && kernels.dir() == QDir(driver.path("saved")));
        QVERIFY(!driver.window().files().isModified());
        QCOMPARE(driver.session().context().findCurrentKernelEntry()->id, "family events:1");
    }

    void deleteRemovesItemOfCurrentRow() {
        Driver driver;
        driver.dropFiles({writeAudioFile(driver.path("signal.wav"), {TestRecording::makeSignal()})});
        for (const double start : {2.5, 7.6, 12.5}) {
            driver.session().context().selectTimeRange({start, start + 0.25});
            driver.pressKeys({"K"});
        }
        driver.triggerAction("Families");
        driver.session().setCurrentRow(1);
        driver.pressKeys(QKeySequence::Delete);
        QCOMPARE(driver.session().result().get<PairsOutput>()->items->names,
                 (std::vector<std::string>{"selection 1", "selection 3"}));
    }

    void timeRangeAppliesToEachEvent() {
        Driver driver;
        QStringList paths;
        for (const char* day : {"2024-01-01", "2024-02-01"}) {
            Trace trace =
                Trace::of(std::string("XX.S") + day[6] + "..HHZ", Samples(makeNoise(8000, 6)), TestRecording::kRate);
            trace.start = parseUtc(day);
            paths << driver.path(day + QString(".sac"));
            project::exportTrace({}, trace, paths.back());
        }
        driver.dropFiles(paths);
        driver.triggerAction("Pairs");
        driver.session().context().selectTimeRange({0.25, 0.5});
        driver.session().notifyViewChanged();
        driver.pressKeys({"O"});
        QVERIFY2(driver.session().isUpToDate(), qPrintable(driver.session().failureMessage()));
        for (const PairItem& item : driver.session().result().get<PairsOutput>()->items->samples)
            QCOMPARE(item.samples.size(), 2000);
    }

    void arrivalsAlignRecordSection() {
        Driver driver;
        driver.dropFiles({writeAudioFile(driver.path("array.wav"), {delaySignal(TestRecording::makeChirp(), 0),
                                                                    delaySignal(TestRecording::makeChirp(), 30),
                                                                    delaySignal(TestRecording::makeChirp(), 90)})});
        driver.triggerAction("Arrival times");
        driver.pressKeys({"Ctrl+1"});
        const auto measurePeakDelay = [&](const QString& pane) {
            return (findPeakX(driver.plots(), pane, 2) - findPeakX(driver.plots(), pane, 0)) * TestRecording::kRate;
        };
        QVERIFY(std::abs(measurePeakDelay("As cut") - 90) < 0.1);
        QVERIFY(std::abs(measurePeakDelay("Aligned")) < 0.1);
    }

    void syncAlignsRecordingsAndFlagsUnrelatedOne() {
        Driver driver;
        std::vector<float> reference = makeNoise(40000, 2);
        reference[20000] = 5;
        driver.dropFiles(
            {writeAudioFile(driver.path("a.wav"), {reference}),
             writeAudioFile(driver.path("b.wav"), {{reference.begin() + 12345, reference.begin() + 30000}}),
             writeAudioFile(driver.path("c.wav"), {makeNoise(16000, 3)})});
        driver.triggerAction("Sync recordings");
        QVERIFY(std::abs(findPeakX(driver.plots(), "Recordings", 1) * TestRecording::kRate - 20000) < 0.1);
        driver.pressKeys({"N"});
        QCOMPARE(driver.detail().figure().rows.at(0).panes.at(0).title, "No convincing match");
        verifyExport(driver, "Aligned recordings", "aligned.wav", "aligned.b.wav");
    }

    void movingWindowsAndStackPeakAtDelay() {
        Driver driver;
        driver.dropFiles({writeAudioFile(driver.path("noise.wav"),
                                         {delaySignal(makeNoise(40000, 4), 0), delaySignal(makeNoise(40000, 4), 24)})});
        driver.triggerAction("Moving windows");
        driver.typeText("max-lag", "0.01");
        for (const char* pane : {"Windows", "Stack"})
            QVERIFY(std::abs(findPeakX(driver.plots(), pane) * TestRecording::kRate - 24) < 0.1);
        verifyExport(driver, "Stacks", "stack.sac", "stack.sac");
    }

    void movingWindowsIncludeSubsampleStartOffset() {
        Driver driver;
        QStringList paths;
        for (const auto& [name, start] :
             {std::pair("XX.A..HHZ", "2024-01-01T00:00:00"), std::pair("XX.B..HHZ", "2024-01-01T00:00:00.003")}) {
            Trace trace = Trace::of(name, Samples(makeNoise(8000, 7)), 100);
            trace.start = parseUtc(start);
            paths << driver.path(name + QString(".sac"));
            project::exportTrace({}, trace, paths.back());
        }
        driver.dropFiles(paths);
        driver.triggerAction("Moving windows");
        for (const char* pane : {"Windows", "Stack"})
            QCOMPARE_LT(std::abs(findPeakX(driver.plots(), pane) - 0.003), 1e-6);
    }

    void phatPlotShowsWeightedCorrelation() {
        Driver driver;
        driver.dropFiles({writeAudioFile(driver.path("mics.wav"),
                                         {delaySignal(makeNoise(4000, 5), 0), delaySignal(makeNoise(4000, 5), 24)})});
        driver.session().applyEdit({},
                                   [](project::Document& document) { document.parameters.setText("method", "phat"); });
        driver.triggerAction("Lags of pairs");
        driver.typeText("max-lag", "0.01");
        QVERIFY(std::abs(findPeakX(driver.plots(), "Correlation function") * TestRecording::kRate - 24) < 0.1);
    }

    void computesDifferentialTimesFromEventsAndPicks() {
        Driver driver;
        Trace trace = Trace::of("XX.STA..HHZ", Samples(TestRecording::makeSignal()), TestRecording::kRate);
        trace.start = parseUtc("2024-01-01");
        project::exportTrace({}, trace, driver.path("station.sac"));
        driver.dropFiles({driver.path("station.sac")});
        driver.triggerAction("Differential times");
        formats::writeFile(driver.path("events.csv"),
                           "event,origin_time\n1,2024-01-01T00:00:02\n2,2024-01-01T00:00:07\n");
        formats::writeFile(driver.path("picks.csv"),
                           "event,channel,phase,time\n1,XX.STA..HHZ,P,2.5\n2,XX.STA..HHZ,P,7.65\n");
        for (const QString table : {"events", "picks"}) {
            driver.queueDialogPath(driver.path(table + ".csv"));
            driver.triggerAction("Add a table of " + table);
        }
        QVERIFY2(driver.session().isUpToDate(), qPrintable(driver.session().failureMessage()));
        const double expected =
            (TestRecording::kChirpPositions[0] - TestRecording::kChirpPositions[1]) / TestRecording::kRate + 5;
        QVERIFY(std::abs(findPeakX(driver.plots(), "Times by score") - expected) < 2e-5);
        QVERIFY(driver.detail().figure().rows.at(0).panes.at(0).title.startsWith("P, score 0."));
        verifyExport(driver, "dt.cc", "dt.cc", "dt.cc");
    }
};

LAGLENS_TEST(ReportsTest)

}  // namespace laglens::test

#include "reports_test.moc"
