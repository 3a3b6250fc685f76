// Reviewing correlation picks and differential times, and the plots and exports of a catalogue.
#include <QAction>

#include "app/project/examples/examples.h"
#include "app/project/export/catalog_outputs.h"
#include "compute/core/utc.h"
#include "tests/gui/driver.h"

namespace laglens::test {

class CatalogReviewTest : public QObject {
    Q_OBJECT

    static constexpr Index kChannelCount = 16;

    static void openFaultExample(Driver& driver) {
        driver.dropFiles({project::writeExample("fault", driver.path("fault"))});
        QVERIFY2(driver.session().isUpToDate(), qPrintable(driver.session().failureMessage()));
    }

    static const widgets::Pane& getDetailPane(Driver& driver, const QString& name) {
        return *driver.detail().figureLayout().findPane(name)->pane;
    }

    /// Returns the picks of the second event.
    static std::vector<Pick> listReviewedPicks(Driver& driver) {
        std::vector<Pick> picks = project::makeReviewedCatalog(driver.session().result()).catalog.picks;
        std::erase_if(picks, [](const Pick& pick) { return pick.event != "2"; });
        return picks;
    }

    static void verifyDocumentRoundTrip(Driver& driver) {
        project::saveDocument(driver.session().document(), driver.path("saved.laglens"));
        const project::Document loaded = project::loadDocument(driver.path("saved.laglens"));
        QVERIFY(loaded.reviews == driver.session().document().reviews);
        QVERIFY(loaded.timeReviews == driver.session().document().timeReviews);
    }

    static bool isExportOffered(Driver& driver, const QString& label) {
        return driver.window().findAction(label)->isVisible();
    }

    static QByteArray exportFile(Driver& driver, const QString& action, const QString& name) {
        driver.queueDialogPath(driver.path(name));
        driver.triggerAction(action);
        return readFileContents(driver.path(name));
    }

private slots:
    void showsEveryChannelAtLegibleHeight() {
        Driver driver;
        openFaultExample(driver);
        const auto countLegibleLanes = [&] {
            std::size_t count = 0;
            for (const widgets::PaneLayout& pane : driver.detail().figureLayout().panes) {
                if (pane.geometry.area.height() / pane.geometry.y.span() >= driver.detail().fontMetrics().height())
                    count += pane.yTicks.size();
            }
            return count;
        };
        QVERIFY(countLegibleLanes() > 1);
        for (int step = 1; step < kChannelCount; ++step) driver.pressKeys({"C"});
        const widgets::Axis& lanes = driver.detail().figure().rows.at(0).panes.back().y;
        QVERIFY(lanes.range.contains(lanes.currentItem.value()));
        QVERIFY(lanes.getItemName(*lanes.currentItem).startsWith("XX.FL8..HHZ S"));
        driver.pressKeys({"Shift+D"});
        QCOMPARE(countLegibleLanes(), kChannelCount);
    }

    void dragsAndRejectsPicks() {
        Driver driver;
        openFaultExample(driver);
        driver.pressKeys({"Shift+D"});
        driver.session().setCurrentRow(1);
        driver.waitUntilIdle();
        const std::vector<Pick> measured = listReviewedPicks(driver);
        QCOMPARE(measured.size(), kChannelCount);

        const double seconds = getDetailPane(driver, "Match").handles.at(2).value;
        driver.drag(driver.detail(), "Match", {seconds, 2}, {seconds + 0.3, 2});
        std::vector<Pick> picks = listReviewedPicks(driver);
        QVERIFY(std::abs(secondsBetween(std::get<UtcTime>(measured[2].time), std::get<UtcTime>(picks[2].time)) - 0.3) <
                0.01);
        QVERIFY(!picks[2].score && picks[1] == measured[1] && picks[3] == measured[3]);

        driver.click(driver.detail(), "Match", {0.8, 0});
        driver.pressKeys({"Shift+R"});
        driver.pressKeys({"A"});
        picks.erase(picks.begin());
        QVERIFY(listReviewedPicks(driver) == picks);
        verifyDocumentRoundTrip(driver);
        QCOMPARE(exportFile(driver, "Catalogue", "events.xml").count("<evaluationMode>manual"), 1);

        for (int step = 0; step < 3; ++step) driver.pressKeys(QKeySequence::Undo);
        QVERIFY(listReviewedPicks(driver) == measured);
    }

    void plotsMagnitudesOfEventsThatAreNotRejected() {
        Driver driver;
        openFaultExample(driver);
        const std::size_t eventCount = driver.getMatchPositions().size();
        for (std::size_t step = 1; step < driver.session().scene().listDetails().size(); ++step)
            driver.pressKeys({"D"});
        QCOMPARE(getDetailPane(driver, "Magnitude against time").title, QString::number(eventCount) + " events");
        driver.click(driver.detail(), "Magnitude against time", {driver.getMatchPositions()[0] / 100.0, 2});
        QCOMPARE(driver.session().scene().currentRow(), 0);
        driver.pressKeys({"R"});

        const widgets::PaneLayout& distribution =
            *driver.detail().figureLayout().findPane("Frequency-magnitude distribution");
        QVERIFY(distribution.geometry.x.high < 2);
        double maxCount = 0;
        distribution.pane->layers.front()->exportData(
            distribution.geometry,
            [&](const QString&, double, double y, double) { maxCount = std::max(maxCount, std::pow(10, y)); });
        QCOMPARE(std::llround(maxCount), eventCount - 1);
    }

    void offersExportsForKindOfData() {
        Driver driver;
        driver.openChirpRecording();
        QVERIFY(isExportOffered(driver, "Audacity labels") && !isExportOffered(driver, "Catalogue"));
        driver.restart();
        openFaultExample(driver);
        QVERIFY(!isExportOffered(driver, "Audacity labels") && isExportOffered(driver, "Catalogue"));
    }

    void dragsAndRejectsDifferentialTimes() {
        Driver driver;
        openFaultExample(driver);
        QVERIFY(!exportFile(driver, "Measure the catalogue's differential times", "events.xml").isEmpty());
        QVERIFY2(driver.session().result().get<DifferentialTimes>(), qPrintable(driver.session().failureMessage()));
        constexpr Index kRow = 4;  // P at FL3, whose correlation function has a positive peak 0.15 s after the highest.
        driver.session().setCurrentRow(kRow);
        driver.pressKeys({"D"});
        const auto getRow = [&] { return driver.session().result().get<DifferentialTimes>()->rows.at(kRow); };
        const DifferentialTimes::Row measured = getRow();
        const QByteArrayList lines = exportFile(driver, "dt.cc", "dt.cc").split('\n');
        QVERIFY(QFile::exists(driver.path("dt.cc.events")) && QFile::exists(driver.path("dt.cc.stations")));

        driver.drag(driver.detail(), "Correlation", {measured.seconds, 0}, {measured.seconds + 0.13, 0});
        QVERIFY2(std::abs(getRow().seconds - measured.seconds - 0.15) < 0.01,
                 qPrintable(QString::number(getRow().seconds)));
        QVERIFY(getRow().score < measured.score);
        const QByteArray movedLine = exportFile(driver, "dt.cc", "moved.cc").split('\n').at(1 + kRow).simplified();
        QVERIFY(std::abs(movedLine.split(' ').at(1).toDouble() - getRow().seconds) < 1e-5);

        driver.pressKeys({"R"});
        verifyDocumentRoundTrip(driver);
        QCOMPARE(exportFile(driver, "dt.cc", "rejected.cc").split('\n'), lines.first(1 + kRow) + lines.mid(2 + kRow));
        QVERIFY(std::get<std::string_view>(project::makeResultTable(driver.session().result()).cell(kRow, 8)) ==
                "rejected");
        driver.pressKeys({"R"});
        QCOMPARE(getRow().seconds, measured.seconds);
        driver.pressKeys(QKeySequence::Undo);
        QVERIFY(project::isTimeRejected(driver.session().result(), kRow));
    }
};

LAGLENS_TEST(CatalogReviewTest)

}  // namespace laglens::test

#include "catalog_review_test.moc"
