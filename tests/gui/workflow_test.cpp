#include <QApplication>
#include <QClipboard>
#include <QInputDialog>
#include <QLabel>
#include <QLineEdit>
#include <QTableView>

#include "app/gui/audio_clip.h"
#include "app/project/export/exports.h"
#include "app/project/runner/document_runner.h"
#include "compute/pipeline/backends.h"
#include "tests/gui/driver.h"

namespace laglens::test {

class WorkflowTest : public QObject {
    Q_OBJECT

    using TestRecording = ChirpRecording;
    static double toSeconds(Index position) { return position / TestRecording::kRate; }

private slots:
    void runsWorkflowFromOpenToExport() {
        Driver driver;
        // An already initialised GPU would be used, and round differently from the DocumentRunner below.
        driver.session().applyEdit({},
                                   [](project::Document& document) { document.parameters.setText("backend", "cpu"); });
        driver.queueDialogPath(writeAudioFile(driver.path("signal.wav"), {TestRecording::makeSignal()}));
        driver.pressKeys(QKeySequence::Open);
        QCOMPARE(driver.session().result().traces->size(), 1);

        driver.pressKeys({"S"});
        driver.drag(driver.plots(), "Signal", {2.5, 0}, {2.75, 0});
        driver.pressKeys({"K"});
        const Index selectionOffset =
            TestRecording::kChirpPositions[0] - driver.session().result().kernels->entries.at(0).positions.begin;
        std::vector<Index> expected(TestRecording::kChirpPositions.begin(), TestRecording::kChirpPositions.end());
        for (Index& position : expected) position -= selectionOffset;
        QCOMPARE(driver.getMatchPositions(), expected);

        // One drag is one undo step. The higher threshold removes the weak third chirp.
        const double threshold = *driver.session().result().get<ScanOutput>()->scans[0].kernels[0].threshold;
        driver.drag(driver.plots(), "Score", {5, threshold}, {5, 0.7});
        QCOMPARE(driver.getMatchPositions(), (std::vector{expected[0], expected[1], expected[3]}));
        driver.pressKeys(QKeySequence::Undo);
        QCOMPARE(driver.getMatchPositions(), expected);
        driver.pressKeys({"Ctrl+Shift+Z"});
        QCOMPARE(driver.getMatchPositions().size(), 3);

        driver.click(driver.plots(), "Surface", {toSeconds(expected[0]), 0});
        driver.pressKeys({"N"});
        driver.queueDialogHandler([](QDialog& dialog) {
            static_cast<QInputDialog&>(dialog).setTextValue("=clear, near");
            dialog.accept();
        });
        driver.pressKeys({"M"});
        driver.pressKeys({"A"});
        driver.pressKeys({"R"});
        driver.typeText("band", "300-3500");
        QCOMPARE(project::findReview(driver.session().result(), 1)->verdict, project::Verdict::Accepted);
        QCOMPARE(project::findReview(driver.session().result(), 2)->verdict, project::Verdict::Rejected);

        driver.queueDialogPath(driver.path("work"));
        driver.pressKeys(QKeySequence::Save);
        QVERIFY(!driver.window().isWindowModified());
        const project::Document saved = driver.session().document();
        driver.restart();
        driver.pressButton("work");
        QVERIFY(driver.session().document() == saved);

        driver.queueDialogPath(driver.path("window.csv"));
        driver.pressKeys({"Ctrl+T"});
        const QByteArray table = readFileContents(driver.path("window.csv"));
        QVERIFY2(table.contains(",accepted,\"'=clear, near\"\n") && table.count('\n') == 4, table.constData());
        Backends backends;
        const project::Result result =
            project::DocumentRunner(backends).run(project::loadDocument(driver.path("work.laglens")));
        backends.run({}, [&](const Job& job) { project::exportTable(result, driver.path("run.csv"), job); });
        QCOMPARE(table, readFileContents(driver.path("run.csv")));

        driver.pressKeys({"Ctrl+Shift+C"});
        QVERIFY(QApplication::clipboard()->text().contains("--band 300 3500"));
        QVERIFY(!driver.hasPendingDialogHandlers());
    }

    void zoomsAtPointerAndShowsScoreReadout() {
        Driver driver;
        driver.openChirpRecording();
        const double peakTime = toSeconds(TestRecording::kChirpPositions[1]);
        const std::vector<Index> matches = driver.getMatchPositions();
        const QPoint pointer = Driver::getPaneGeometry(driver.plots(), "Surface").mapToPainter({peakTime, 0}).toPoint();
        const double pointerTime = Driver::getPaneGeometry(driver.plots(), "Surface").mapToData(pointer).x();
        driver.scrollWheel(driver.plots(), pointer, 6);
        QVERIFY(std::abs(Driver::getPaneGeometry(driver.plots(), "Signal").mapX(pointerTime) - pointer.x()) < 1e-3);
        const widgets::Extent zoomed = driver.session().timeline().zoom()->visibleRange();
        QVERIFY(zoomed.span() < 5);
        driver.scrollWheel(driver.plots(), pointer, -1, Qt::ShiftModifier);
        QVERIFY(driver.session().timeline().zoom()->visibleRange().low > zoomed.low);

        driver.session().timeline().zoom()->setVisibleRange(widgets::Extent::fromCentre(peakTime, 0));
        driver.session().notifyViewChanged();
        driver.waitUntilIdle();
        const QPointF peakPoint = Driver::getPaneGeometry(driver.plots(), "Surface").mapToPainter({peakTime, 0});
        QMouseEvent hover(QEvent::MouseMove, peakPoint, peakPoint, Qt::NoButton, Qt::NoButton, {});
        QApplication::sendEvent(&driver.plots(), &hover);
        const QString readout = driver.window().findChild<QLabel*>("readout")->text();
        QVERIFY2(
            readout.contains("Score " + widgets::formatDisplayNumber(
                                            driver.session().result().get<ScanOutput>()->detections[1].peak.score, 3)),
            qPrintable(readout));
        QCOMPARE(driver.getMatchPositions(), matches);
        driver.pressKeys({"Ctrl+F"});
        QCOMPARE(driver.session().timeline().zoom()->visibleRange().span(), toSeconds(TestRecording::kLength));
    }

    void dragsBandHistogramKernelAndSlider() {
        Driver driver;
        driver.openChirpRecording();
        const auto getParameters = [&]() -> const Parameters& { return driver.session().result().document.parameters; };
        driver.drag(driver.plots(), "Histogram", {0.5, -0.3}, {0.5, -0.7});
        QVERIFY(std::abs(getParameters().threshold("threshold").value - 0.7) < 0.03);

        driver.pressKeys({"D"});
        driver.drag(driver.detail(), "Kernel", {0, 0}, {0.05, 0});
        QVERIFY(std::abs(driver.session().result().kernels->dictionary[0].length() - 1600) < 10);
        QVERIFY(std::abs(driver.getMatchPositions().at(0) - TestRecording::kChirpPositions[0] - 400) < 10);

        driver.pressKeys({"D"});
        driver.drag(driver.detail(), "Band", {std::log10(4), -1}, {std::log10(200), -1});
        const widgets::Geometry spectrum = Driver::getPaneGeometry(driver.detail(), "Band");
        QVERIFY(std::abs(spectrum.mapX(std::log10(getParameters().interval("band")->low)) -
                         spectrum.mapX(std::log10(200))) <= 1);
        driver.pressKeys({"S"});
        driver.drag(driver.plots(), "Signal", {10, getParameters().interval("band")->high}, {10, 3000});
        QVERIFY(std::abs(getParameters().interval("band")->high - 3000) < 50);

        auto* slider = driver.window().findChild<QWidget*>("threshold slider");
        driver.drag(*slider, slider->rect().center(), {slider->width(), 0});
        QCOMPARE(getParameters().threshold("threshold").value, 1.0);
        QVERIFY(driver.window().notices().text().contains("The best score was"));
    }

    void editsDictionary() {
        Driver driver;
        driver.openChirpRecording();
        driver.queueDialogHandler([](QDialog& dialog) {
            dialog.findChild<QLineEdit*>("Name")->setText("<b>call</b>");
            dialog.findChild<QLineEdit*>("Own threshold")->setText("0.95");
            dialog.accept();
        });
        driver.pressKeys({"E"});
        QCOMPARE(driver.getMatchPositions(), std::vector{TestRecording::kChirpPositions[0]});
        QCOMPARE(driver.window().findChild<QTableView*>()->model()->index(0, 0).data(), "<b>call</b>");

        driver.queueDialogHandler([](QDialog& dialog) {
            dialog.findChild<QLineEdit*>("Count")->setText("5");
            dialog.accept();
        });
        driver.pressKeys({"Ctrl+G"});
        const auto countEnabledKernels = [&] { return driver.session().result().kernels->dictionary.size(); };
        QCOMPARE(countEnabledKernels(), 6);
        driver.pressKeys({"J"});
        driver.pressKeys(QKeySequence::Delete);
        driver.pressKeys({"J"});
        driver.pressKeys({"Shift+E"});
        QCOMPARE(countEnabledKernels(), 4);
        QCOMPARE(driver.session().result().kernels->entries.size(), 5);

        driver.queueDialogPath(driver.path("kernels.json"));
        driver.triggerAction("Save the dictionary");
        driver.queueDialogButton("Discard");
        driver.pressKeys(QKeySequence::New);
        driver.dropFiles({driver.path("signal.wav"), driver.path("kernels.json")});
        QCOMPARE(countEnabledKernels(), 4);
        QCOMPARE(driver.session().result().kernels->dictionary[0].name, "<b>call</b>");
    }

    void colorRangeDialogAcceptsKeyboardInput() {
        Driver driver;
        driver.openChirpRecording();
        const auto enterColorRange = [&](const QStringList& fields) {
            driver.queueDialogHandler([fields](QDialog& dialog) {
                for (const QString& text : fields) QTest::keyClicks(dialog.focusWidget(), text + '\t');
                dialog.accept();
            });
            driver.triggerAction("Colour range");
            return driver.plots().figureLayout().findPane("Surface")->pane->sidePane->y.zoom->visibleRange();
        };
        QVERIFY(enterColorRange({"0.25"}) == (widgets::Extent{-0.25, 0.25}));
        driver.session().applyEdit(
            {}, [](project::Document& document) { document.parameters.setText("polarity", "positive"); });
        driver.waitUntilIdle();
        QVERIFY(enterColorRange({"0.25", "0.75"}) == (widgets::Extent{0.25, 0.75}));
    }

    void excludesSortsAndFilters() {
        Driver driver;
        driver.openChirpRecording();
        driver.drag(driver.plots(), "Signal", {2, 0}, {3, 0});
        driver.pressKeys({"X"});
        QCOMPARE(driver.getMatchPositions().size(), 3);
        driver.pressKeys({"I"});
        auto* table = driver.window().findChild<QTableView*>();
        table->sortByColumn(5, Qt::AscendingOrder);
        driver.typeText("filter", "score<0.9");
        QCOMPARE(driver.window().findChild<QLabel*>("count")->text(), "2 of 4 matches");
        QTest::mouseClick(table->viewport(), Qt::LeftButton, {},
                          table->visualRect(table->model()->index(0, 0)).center());
        QCOMPARE(driver.session().scene().currentRow(), 3);
        driver.pressKeys({"N"});
        QCOMPARE(driver.session().scene().currentRow(), 2);
    }

    void playbackStartsOrReportsError() {
        Driver driver;
        driver.openChirpRecording();
        bool started = false;
        connect(&driver.window().player(), &gui::Player::started, [&started] { started = true; });
        driver.pressKeys({Qt::Key_Space});
        QVERIFY(started || !driver.window().notices().text().isEmpty());
        QVERIFY(driver.session().isUpToDate());
    }

    void seismicTracesAreSpedUpAndGapsAreSilent() {
        std::vector<double> values(4000);
        for (std::size_t index = 0; index < values.size(); ++index)
            values[index] = 1e9 + std::sin(index * 2 * M_PI / 20);
        const Trace trace{.rate = 100, .segments = {{0, Samples(values)}, {6000, Samples(values)}}};
        const gui::AudioClip clip = gui::AudioClip::fromTrace(trace, {0, 10000}, 48000);
        QCOMPARE(clip.speed, 50.0);
        QVERIFY(std::abs(std::ssize(clip.samples) - 96000) <= 10);
        QVERIFY(std::abs(clip.samples[48000]) < 1e-3);
        QVERIFY(std::abs(clip.samples[19200 + 48] - 0.8) < 1e-2);
    }
};

LAGLENS_TEST(WorkflowTest)

}  // namespace laglens::test

#include "workflow_test.moc"
