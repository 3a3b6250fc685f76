// Opening catalogues, stations, Tribes and event files, and the views of picks, channels and positions.
#include <QDialog>
#include <QDir>
#include <QTableView>

#include <random>

#include "tests/formats/encoders/catalog_files.h"
#include "tests/gui/driver.h"
#include "widgets/layers/label_layer.h"

namespace laglens::test {

class CatalogOpeningTest : public QObject {
    Q_OBJECT

    static QString writeInputFile(const Driver& driver, const QString& name, const std::string& bytes) {
        QDir().mkpath(QFileInfo(driver.path(name)).path());
        QFile file(driver.path(name));
        return file.open(QIODevice::WriteOnly) && file.write(bytes.data(), std::ssize(bytes)) >= 0 ? file.fileName()
                                                                                                   : "";
    }

    /// A minute of noise within ±100, which is `gain` times as strong from 10 to 15 s.
    static std::vector<double> makeEventCounts(unsigned seed, int gain) {
        std::mt19937 random(seed);
        std::vector<double> counts(6000);
        for (std::size_t index = 0; index < counts.size(); ++index)
            counts[index] = (static_cast<int>(random() % 201) - 100) * (index >= 1000 && index < 1500 ? gain : 1);
        return counts;
    }

    /// The traces XX.A..HHZ, XX.B..HHE and XX.B..HHN, of which the second has only noise.
    static QString writeWaveformArchive(const Driver& driver) {
        NamedFiles files;
        for (const std::string id : {"XX.A..HHZ", "XX.B..HHE", "XX.B..HHN"})
            files.emplace_back(id, encodeSeedChannel(id, makeEventCounts(files.size(), files.size() == 1 ? 1 : 1000)));
        return writeInputFile(driver, "data.zip", encodeZip(files));
    }

    static void openEventWithStations(Driver& driver) {
        driver.dropFiles({writeInputFile(driver, "event.xml", wrapQuakeMl(kQuakeMlEvent)), writeWaveformArchive(driver),
                          writeInputFile(driver, "stations.xml.gz", encodeGzip(kStationXml))});
        QVERIFY2(driver.session().isUpToDate(), qPrintable(driver.window().notices().text()));
    }

    static widgets::Pane getPane(widgets::PlotView& view, const QString& name) {
        return *view.figureLayout().findPane(name)->pane;
    }

    static std::vector<widgets::PlotLabel> listLabels(const widgets::Pane& pane) {
        std::vector<widgets::PlotLabel> labels;
        for (const auto& layer : pane.layers) {
            if (const auto* labelLayer = dynamic_cast<const widgets::LabelLayer*>(layer.get()))
                labels.append_range(labelLayer->labels());
        }
        return labels;
    }

    static void showDetail(Driver& driver, const QString& paneName) {
        for (int count = 0; count < 10 && driver.detail().figureLayout().findPane(paneName) == nullptr; ++count)
            driver.pressKeys({"D"});
    }

private slots:
    void droppedFilesTakeTheirRoles() {
        Driver driver;
        openEventWithStations(driver);
        QCOMPARE(driver.session().result().kernels->dictionary.at(0).channels.size(), 2U);
        writeInputFile(driver, "REA/29-1200-08L.S202002", kNordicEvent);
        driver.dropFiles(
            {driver.path("REA"), writeInputFile(driver, "origins.csv", "event,origin_time\n7,2020-02-29T12:00:08\n")});
        const project::Document& document = driver.session().document();
        QCOMPARE(document.inputs, QStringList{driver.path("data.zip")});
        QCOMPARE(document.kernels.pickFiles, (QStringList{driver.path("event.xml"), driver.path("REA")}));
        QCOMPARE(document.eventFiles, QStringList{driver.path("origins.csv")});
        QCOMPARE(document.stationFiles, QStringList{driver.path("stations.xml.gz")});

        driver.dropFiles({writeInputFile(driver, "cut.xml", wrapQuakeMl(kQuakeMlEvent).substr(0, 1100))});
        QVERIFY2(driver.window().notices().text().contains("cut.xml, line "),
                 qPrintable(driver.window().notices().text()));
    }

    void tribeSetsTheFilter() {
        Driver driver;
        const std::vector<double> counts = makeEventCounts(5, 1);
        const auto waveform = std::span(counts).first(200);
        driver.dropFiles(
            {writeWaveformArchive(driver),
             writeInputFile(driver, "tribe.tgz", encodeGzip(encodeTar(makeTribeFiles(waveform, waveform))))});
        QCOMPARE(driver.session().result().kernels->dictionary.at(0).name, "quake");
        QVERIFY((driver.session().document().parameters.interval("band") == Interval{2, 15}));
    }

    void marksPicksAndOrdersTraces() {
        Driver driver;
        openEventWithStations(driver);
        const auto formatLabels = [&] {
            QStringList texts;
            for (const widgets::PlotLabel& label : listLabels(getPane(driver.plots(), "Signal")))
                texts
                    << QString("%1 %2 %3").arg(std::lround(label.position.y())).arg(label.position.x()).arg(label.text);
            return texts.join(", ");
        };
        QCOMPARE(formatLabels(), "0 10 P, 1 11.75 S, 2 11.75 S");
        driver.triggerAction("By distance from the template");
        QCOMPARE(formatLabels(), "0 0 5.56 km, 1 0 5.56 km, 2 0 11.1 km, 0 11.75 S, 1 11.75 S, 2 10 P");
        QCOMPARE(getPane(driver.plots(), "Signal").y.getItemName(2), "XX.A..HHZ");
        driver.triggerAction("By the template's moveout");
        QCOMPARE(getPane(driver.plots(), "Signal").y.getItemName(0), "XX.A..HHZ");

        // A selection is cut from the traces that its lanes show.
        driver.triggerAction("By distance from the template");
        driver.drag(driver.plots(), "Signal", {20, 1}, {22, 2});
        driver.pressKeys({"K"});
        const std::vector<Window>& windows = driver.session().document().kernels.windows;
        QCOMPARE(windows.at(0).trace + ' ' + windows.at(1).trace, "XX.B..HHN XX.A..HHZ");
    }

    void showsWhyChannelsWereDropped() {
        Driver driver;
        openEventWithStations(driver);
        driver.typeText("phase-channels", "P=Z,S=NE");
        QCOMPARE(driver.session().result().kernels->dictionary.at(0).channels.size(), 3U);
        driver.typeText("phase-channels", "P=Z,S=E");
        driver.typeText("min-snr", "3");
        showDetail(driver, "Kernel");
        const widgets::Pane pane = getPane(driver.detail(), "Kernel");
        QCOMPARE(pane.y.getItemName(1), "XX.B..HHE");
        QVERIFY(listLabels(pane).back().text.startsWith("S dropped: its SNR is "));
        QString channel;
        driver.queueDialogHandler([&](QDialog& dialog) {
            channel = dialog.findChild<QTableView*>()->model()->index(0, 1).data().toString();
            dialog.reject();
        });
        driver.triggerAction("List the dropped channels");
        QCOMPARE(channel, "XX.B..HHE");
    }

    void mapKeepsDistancesInProportion() {
        Driver driver;
        openEventWithStations(driver);
        showDetail(driver, "Map");
        const widgets::Geometry geometry = Driver::getPaneGeometry(driver.detail(), "Map");
        const double pixelRatio = (geometry.mapX(1) - geometry.mapX(0)) / (geometry.mapY(0) - geometry.mapY(1));
        QVERIFY(std::abs(pixelRatio - std::cos(geometry.y.centre() * std::numbers::pi / 180)) < 1e-6);
        const widgets::PlotLabel label = listLabels(getPane(driver.detail(), "Map")).at(0);
        QCOMPARE(label.text, "A");
        QCOMPARE(label.position, QPointF(-11.5, 48.35));
    }

    void gainRevealsNoiseBesideLargeEvent() {
        Driver driver;
        driver.dropFiles({writeInputFile(driver, "a.mseed", encodeSeedChannel("XX.A..HHZ", makeEventCounts(1, 1000)))});
        const auto getSpan = [&] { return getPane(driver.plots(), "Signal").y.range.span(); };
        const double fullSpan = getSpan();
        driver.pressKeys({"+"});
        QCOMPARE(getSpan(), fullSpan / 2);
        driver.pressKeys({"0"});
        driver.pressKeys({"G"});
        QVERIFY(getSpan() > 500 && getSpan() <= 600);
    }

    void eventFilesOpenOneEventAtATime() {
        constexpr double kEventSpacing = 5 * 86400;
        Driver driver;
        for (int event = 0; event < 4; ++event) {
            writeInputFile(driver, QString("events/%1.mseed").arg(event),
                           encodeSeedChannel("XX.A..HHZ", makeEventCounts(1, 10), event * kEventSpacing));
        }
        driver.dropFiles({driver.path("events")});
        const auto getView = [&] { return getPane(driver.plots(), "Signal").x.range; };
        QVERIFY((getView() == widgets::Extent{0, 60}));
        driver.pressKeys({"]"});
        QCOMPARE(getView().low, kEventSpacing);
        driver.click(driver.plots(), "Overview", {3, 0});
        QCOMPARE(getView().low, 3 * kEventSpacing);

        driver.drag(driver.plots(), "Signal", {3 * kEventSpacing + 10, 0}, {3 * kEventSpacing + 14, 0});
        driver.pressKeys({"K"});
        QCOMPARE(driver.getMatchPositions().size(), 4U);
        driver.session().setCurrentRow(2);
        driver.waitUntilIdle();
        QCOMPARE(getView().low, 2 * kEventSpacing);
    }
};

LAGLENS_TEST(CatalogOpeningTest)

}  // namespace laglens::test

#include "catalog_opening_test.moc"
