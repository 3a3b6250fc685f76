#include <QDialog>
#include <QTableView>

#include "tests/gui/driver.h"

namespace laglens::test {

/// The views of match, pairs, matrix and decompose.
class ViewsTest : public QObject {
    Q_OBJECT

    /// Channel i contains the chirp delayed by 10 * i * i samples.
    static QString writeDelayedChirps(const QString& path, int channelCount) {
        std::vector<float> padded = ChirpRecording::makeChirp();
        padded.resize(padded.size() + 200);
        std::vector<std::vector<float>> channels(channelCount, padded);
        for (int channel = 0; channel < channelCount; ++channel)
            std::rotate(channels[channel].begin(), channels[channel].end() - 10 * channel * channel,
                        channels[channel].end());
        return writeAudioFile(path, channels);
    }

    static QString getFirstPaneTitle(widgets::PlotView& view) { return view.figure().rows.at(0).panes.at(0).title; }

    static QString getReadout(widgets::PlotView& view, const QString& paneName, QPointF value) {
        const widgets::PaneLayout& paneLayout = *view.figureLayout().findPane(paneName);
        return paneLayout.pane->layers.front()->formatReadout(value, paneLayout.geometry);
    }

    /// Cycles through the detail views while toggling the theme, then exports the figure as SVG.
    static void verifyDetailsAndExport(Driver& driver) {
        for (std::size_t index = 0; index < 2 * driver.session().scene().listDetails().size(); ++index) {
            driver.pressKeys({"D"});
            driver.pressKeys({"Ctrl+D"});
        }
        driver.queueDialogButton("Save…");
        driver.queueDialogPath(driver.path("view.svg"));
        driver.pressKeys({"Ctrl+P"});
        QVERIFY(readFileContents(driver.path("view.svg")).contains("</svg>"));
    }

private slots:
    void showsMatchResult() {
        Driver driver;
        driver.pressKeys({"2"});
        driver.dropFiles({writeDelayedChirps(driver.path("query.wav"), 1)});
        driver.dropFiles({writeDelayedChirps(driver.path("library.wav"), 4)}, &driver.window().kernelsPanel());
        QCOMPARE(getReadout(driver.plots(), "Surface", {90, 3}), "Score 1");
        driver.click(driver.plots(), "Surface", {1500, 2});
        QCOMPARE(getFirstPaneTitle(driver.detail()), "Score 1, shift 40");
        verifyDetailsAndExport(driver);
    }

    void showsPairsResult() {
        Driver driver;
        driver.dropFiles({writeDelayedChirps(driver.path("array.wav"), 4)});
        driver.pressKeys({"3"});
        driver.typeText("max-lag", "0.02");
        QCOMPARE(getReadout(driver.plots(), "Lag of the column after the row", {3, 1}), "Lag 0.01 s");
        QCOMPARE(getReadout(driver.plots(), "Lag of the column after the row", {1, 3}), "Lag −0.01 s");
        driver.click(driver.plots(), "Best score", {3, 1});
        QCOMPARE(getFirstPaneTitle(driver.detail()), "Score 1, lag 80 samples");
        QCOMPARE(driver.window().findChild<QTableView*>()->currentIndex().row(), 4);
        QCOMPARE(getReadout(driver.plots(), "Correlation functions", {30 / ChirpRecording::kRate, 2}), "Score 1");
        verifyDetailsAndExport(driver);
        driver.typeText("reference", "array:2");
        QCOMPARE(getFirstPaneTitle(driver.plots()), "Each against array:2");
    }

    void showsMatrixResult() {
        Driver driver;
        std::vector<float> inverted = ChirpRecording::makeChirp();
        for (float& value : inverted) value = -value;
        const std::vector<float> signal = ChirpRecording::makeSignal();
        const std::vector<float> noise(signal.begin(), signal.begin() + ChirpRecording::kChirpLength);
        driver.dropFiles(
            {writeAudioFile(driver.path("items.wav"), {ChirpRecording::makeChirp(), noise, inverted, noise})});
        driver.pressKeys({"4"});
        const QString pane = "Correlation at zero lag";
        QCOMPARE(getReadout(driver.plots(), pane, {2, 0}), "Score −1");
        driver.click(driver.plots(), pane, {3, 1});
        QCOMPARE(getFirstPaneTitle(driver.detail()), "Score 1");
        driver.pressButton("Order by similarity");
        const std::vector<Index>& order = driver.session().result().get<MatrixOutput>()->order;
        const double displayIndex = std::min(std::ranges::find(order, 1), std::ranges::find(order, 3)) - order.begin();
        QCOMPARE(getReadout(driver.plots(), pane, {displayIndex + 1, displayIndex}), "Score 1");
        verifyDetailsAndExport(driver);
    }

    void showsDecomposeResult() {
        Driver driver;
        driver.openChirpRecording();
        driver.pressKeys({"5"});
        driver.typeText("atoms", "4");
        driver.click(driver.plots(), "Atoms", {ChirpRecording::kChirpPositions[3] / ChirpRecording::kRate, 0});
        QCOMPARE(driver.session().scene().currentRow(), 2);
        driver.queueDialogPath(driver.path("residual.wav"));
        driver.triggerAction("Residual");
        QVERIFY(readFileContents(driver.path("residual.wav")).size() > 4 * ChirpRecording::kLength);
        verifyDetailsAndExport(driver);
    }

    void reportsInvalidInput() {
        Driver driver;
        driver.openChirpRecording();
        driver.dropFiles({driver.path("chirp.wav")});
        driver.pressKeys({"4"});
        QVERIFY2(driver.window().notices().text().contains("one length"), qPrintable(driver.window().notices().text()));
        driver.pressKeys(QKeySequence::Undo);
        QVERIFY(driver.session().isUpToDate() && !driver.window().notices().text().contains("one length"));
    }
};

LAGLENS_TEST(ViewsTest)

}  // namespace laglens::test

#include "views_test.moc"
