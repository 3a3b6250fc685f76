#include <QDialog>
#include <QLineEdit>

#include "tests/gui/driver.h"

namespace laglens::test {

/// Tests network templates and spectrogram templates.
class TemplatesTest : public QObject {
    Q_OBJECT

    using TestRecording = ChirpRecording;

    /// Verifies that all matches have the same offset from their chirps, within `tolerance` samples.
    static void verifyMatchSpacing(Driver& driver, Index tolerance) {
        const std::vector<Index> positions = driver.getMatchPositions();
        QCOMPARE(positions.size(), TestRecording::kChirpPositions.size());
        for (std::size_t index = 0; index < positions.size(); ++index) {
            QVERIFY(std::abs(positions[index] - TestRecording::kChirpPositions[index] -
                             (positions[0] - TestRecording::kChirpPositions[0])) <= tolerance);
        }
    }

    static void verifyAllDetailViews(Driver& driver) {
        driver.pressKeys({"Ctrl+E"});
        for (std::size_t index = 0; index < driver.session().scene().listDetails().size(); ++index) {
            driver.pressKeys({"D"});
            QVERIFY(!driver.detail().figure().rows.at(0).panes.at(0).layers.empty());
        }
    }

private slots:
    void dragAcrossTracesCreatesNetworkTemplate() {
        constexpr Index kMoveout = 4000;
        Driver driver;
        std::vector<float> delayed = TestRecording::makeSignal();
        std::rotate(delayed.begin(), delayed.end() - kMoveout, delayed.end());
        driver.dropFiles({writeAudioFile(driver.path("array.wav"),
                                         {TestRecording::makeSignal(), TestRecording::makeSignal(), delayed})});
        driver.typeText("threshold", "0.3");
        driver.pressKeys({"S"});
        driver.drag(driver.plots(), "Signal", {2.5, 0}, {2.75, 1});
        driver.pressKeys({"K"});
        driver.drag(driver.plots(), "Signal", {3, 2}, {3.25, 2});
        driver.pressKeys({"Shift+K"});

        const Kernel& kernel = driver.session().result().kernels->dictionary.at(0);
        QCOMPARE(kernel.channels.size(), 3);
        QVERIFY(std::abs(kernel.channels[2].offset - kMoveout / TestRecording::kRate) < 0.05);
        driver.session().applyEdit(
            {}, [](project::Document& document) { document.parameters.setText("polarity", "both"); });
        driver.waitUntilIdle();
        verifyMatchSpacing(driver, 0);

        driver.click(driver.plots(), "Surface", {driver.getMatchPositions()[1] / TestRecording::kRate, 0});
        QCOMPARE(driver.session().scene().currentRow(), 1);
        const widgets::Axis& channels = driver.detail().figure().rows.at(0).panes.at(0).y;
        QCOMPARE(channels.range.span(), 3.0);
        QVERIFY2(channels.getItemName(2).startsWith("array:2  0.9"), qPrintable(channels.getItemName(2)));
        verifyAllDetailViews(driver);
    }

    void kernelDialogSetsChannelWeight() {
        Driver driver;
        std::vector<float> partlySilent = TestRecording::makeSignal();
        std::fill(partlySilent.begin() + 50'000, partlySilent.end(), 0);
        driver.dropFiles({writeAudioFile(driver.path("pair.wav"), {TestRecording::makeSignal(), partlySilent})});
        driver.typeText("threshold", "0.2");
        driver.pressKeys({"S"});
        driver.drag(driver.plots(), "Signal", {2.5, 0}, {2.75, 1});
        driver.pressKeys({"K"});
        const auto getSecondScore = [&] {
            return driver.session().result().get<ScanOutput>()->detections.at(1).peak.score;
        };
        const float equalWeightScore = getSecondScore();
        driver.queueDialogHandler([](QDialog& dialog) {
            dialog.findChild<QLineEdit*>("pair:0")->setText("3");
            dialog.accept();
        });
        driver.pressKeys({"E"});
        // The silent channel scores 0, and its relative weight falls from 1/2 to 1/4.
        QCOMPARE_LT(std::abs(getSecondScore() - 1.5 * equalWeightScore), 1e-3);

        // The weight persists through a trim that empties the kernel, and through resetting that trim.
        for (const char* trim : {"9", "0"}) {
            driver.queueDialogHandler([trim](QDialog& dialog) {
                dialog.findChild<QLineEdit*>("Trim the start by")->setText(trim);
                dialog.accept();
            });
            driver.pressKeys({"E"});
        }
        const project::Document& document = driver.session().document();
        QVERIFY(project::formatCommandLine(document).contains(" pair:0 3"));
        project::saveDocument(document, driver.path("weighed.laglens"));
        QVERIFY(project::loadDocument(driver.path("weighed.laglens")).edits == document.edits);
    }

    void spectrogramSelectionFindsSimilarEvents() {
        Driver driver;
        driver.dropFiles({writeAudioFile(driver.path("signal.wav"), {TestRecording::makeSignal()})});
        // The weakest chirp scores about 0.4; the font metrics affect the selection's pixel bounds and so the score.
        driver.typeText("threshold", "0.3");
        driver.drag(driver.plots(), "Signal", {2.5, 500}, {2.75, 3000});
        driver.pressKeys({"K"});
        QCOMPARE(driver.session().document().parameters.text("features"), "spectrogram");
        verifyMatchSpacing(driver, 256);

        driver.click(driver.plots(), "Signal", {driver.getMatchPositions()[3] / TestRecording::kRate + 0.12, 1800});
        QCOMPARE(driver.session().scene().currentRow(), 3);
        const auto getUpperBandEdge = [&] { return driver.session().result().kernels->dictionary[0].band->second; };
        QVERIFY(std::abs(getUpperBandEdge() - 3000) < 50);
        driver.drag(driver.plots(), "Signal", {10, getUpperBandEdge()}, {10, 2000});
        QVERIFY(std::abs(getUpperBandEdge() - 2000) < 50);
        verifyAllDetailViews(driver);
    }
};

LAGLENS_TEST(TemplatesTest)

}  // namespace laglens::test

#include "templates_test.moc"
