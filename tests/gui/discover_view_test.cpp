#include "app/gui/gallery_source.h"
#include "compute/analyses/discover/stage/discover_output.h"
#include "tests/gui/driver.h"

namespace laglens::test {

class DiscoverViewTest : public QObject {
    Q_OBJECT

    static const Discovery& getDiscovery(Driver& driver) {
        return driver.session().tableResult().get<DiscoverOutput>()->discovery;
    }

private slots:
    void goesFromRecordingToKernel() {
        Driver driver;
        driver.dropFiles({writeAudioFile(driver.path("signal.wav"), {ChirpRecording::makeSignal()})});
        QVERIFY(driver.session().context().placeholderText.contains("Press 6"));
        driver.pressKeys({"6"});
        QCOMPARE(driver.session().document().parameters.text("features"), "spectrogram");
        driver.typeText("length", "0.3");
        QCOMPARE(getDiscovery(driver).families.size(), 1);
        const std::vector<Occurrence> occurrences = getDiscovery(driver).occurrences;
        QVERIFY(occurrences.size() >= 3);
        for (const char* pane : {"Profile", "Self-similarity"}) QVERIFY(driver.plots().figureLayout().findPane(pane));

        driver.click(driver.plots(), "Families", {occurrences[1].position / ChirpRecording::kRate, 0});
        QCOMPARE(driver.session().scene().currentRow(), 1);
        QVERIFY(driver.detail().figure().rows.at(0).panes.at(0).title.startsWith("Family 1"));
        QCOMPARE(driver.detail().figure().rows.at(0).panes.size(), 2);
        for (const widgets::Pane& pane : driver.detail().figure().rows.at(0).panes) QCOMPARE(pane.y.name, "Frequency");
        const gui::GallerySource gallery = gui::makeGallerySource(driver.session().tableResult());
        QCOMPARE(gallery.items.size(), occurrences.size());
        QCOMPARE(gallery.groups.at(0).name, "family 1");

        driver.pressKeys({"K"});
        QCOMPARE(driver.session().document().analysis, Analysis::Scan);
        QCOMPARE(driver.session().result().kernels->dictionary.at(0).name, "family 1");
        const std::vector<Index> matches = driver.getMatchPositions();
        for (const Occurrence& occurrence : occurrences) QVERIFY(std::ranges::contains(matches, occurrence.position));
    }

    void followsOccurrenceToItsRecording() {
        Driver driver;
        const std::vector<float> signal = ChirpRecording::makeSignal();
        const auto middle = signal.begin() + 40'000;
        driver.dropFiles({writeAudioFile(driver.path("a.wav"), {{signal.begin(), middle}}),
                          writeAudioFile(driver.path("b.wav"), {{middle, signal.end()}})});
        driver.pressKeys({"6"});
        driver.typeText("length", "0.3");
        QCOMPARE(driver.session().context().currentTrace, 0);
        driver.session().setCurrentRow(1, 0);
        driver.waitUntilIdle();
        QCOMPARE(driver.session().context().currentTrace, 1);
        const Index start = driver.session().scene().getCurrentTraceRange()->positions.begin;
        QVERIFY(std::abs(start + 40'000 - ChirpRecording::kChirpPositions[1]) < ChirpRecording::kChirpLength);
    }
};

LAGLENS_TEST(DiscoverViewTest)

}  // namespace laglens::test

#include "discover_view_test.moc"
