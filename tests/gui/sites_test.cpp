#include <QDir>

#include "tests/gui/driver.h"

namespace laglens::test {

/// Tests a survey of dated recordings in subdirectories.
class SitesViewTest : public QObject {
    Q_OBJECT

    static QString getSummaryTitle(Driver& driver) { return driver.detail().figure().rows.at(0).panes.at(0).title; }

private slots:
    void summaryAndClipsOmitRejectedMatches() {
        Driver driver;
        for (const QString site : {"north", "south"}) {
            QVERIFY(QDir().mkpath(driver.path("survey/" + site)));
            writeAudioFile(driver.path("survey/" + site + "/20240501_055950.wav"), {ChirpRecording::makeSignal()});
        }
        const QString kernel = writeAudioFile(driver.path("chirp.wav"), {ChirpRecording::makeChirp()});
        driver.dropFiles({driver.path("survey")});
        driver.session().applyEdit({}, [&](project::Document& document) {
            document.kernels.files = {kernel};
            document.parameters.setText("threshold", "0.3");
        });
        driver.waitUntilIdle();
        QCOMPARE(driver.getMatchPositions().size(), 8);
        for (int step = 0; step < 12 && driver.detail().figure().extractPane("Matches by site").rows.empty(); ++step)
            driver.pressKeys({"D"});
        QCOMPARE(getSummaryTitle(driver), "chirp: 8 matches in 0.6667 min");

        driver.session().applyEdit({}, [&](project::Document& document) {
            project::setReview(document, driver.session().result(), 7, project::Verdict::Rejected, {});
        });
        driver.waitUntilIdle();
        driver.click(driver.detail(), "Matches by site", {1, 1});
        QCOMPARE(getSummaryTitle(driver), "chirp at south: 3 matches in 0.3333 min");

        driver.queueDialogPath(driver.path("counts.csv"));
        driver.triggerAction("Counts by class, site and time");
        QVERIFY(readFileContents(driver.path("counts.csv"))
                    .endsWith("chirp,south,2024-05-01T06:00:00.000000Z,2024-05-01,6,1,10,360\n"));
        QVERIFY(QDir().mkpath(driver.path("clips")));
        driver.queueDialogPath(driver.path("clips"));
        driver.triggerAction("Audio clips");
        QCOMPARE(QDir(driver.path("clips")).entryList(QDir::Files).size(), 7);
    }
};

LAGLENS_TEST(SitesViewTest)

}  // namespace laglens::test

#include "sites_test.moc"
