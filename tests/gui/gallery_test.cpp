#include <QComboBox>
#include <QLabel>
#include <QTableView>

#include <ranges>

#include "app/formats/common/output_file.h"
#include "app/gui/audio_clip.h"
#include "app/gui/gallery_panel.h"
#include "app/gui/thumbnail_cache.h"
#include "app/project/examples/examples.h"
#include "tests/gui/driver.h"

namespace laglens::test {

/// Tests the gallery, verdicts, and the defaults for audio.
class GalleryTest : public QObject {
    Q_OBJECT

    static widgets::ThumbnailGrid& getGrid(Driver& driver) { return driver.window().gallery().getGrid(); }
    static const std::vector<int>& getRows(Driver& driver) { return driver.window().gallery().getRows(); }

    /// Returns a letter for each row of the table: a for accepted, r for rejected and - for neither.
    static QString formatVerdicts(Driver& driver) {
        QString letters;
        for (Index row = 0; row < std::ssize(driver.getMatchPositions()); ++row) {
            const project::Review* review = project::findReview(driver.session().result(), row);
            letters += "-ar"[review ? static_cast<int>(review->verdict) : 0];
        }
        return letters;
    }

    static void clickCell(Driver& driver, int cell, Qt::KeyboardModifiers modifiers = {}) {
        widgets::ThumbnailGrid& grid = getGrid(driver);
        QTest::mouseClick(grid.viewport(), Qt::LeftButton, modifiers,
                          grid.visualRect(grid.model()->index(cell, 0)).center());
        driver.waitUntilIdle();
    }

    static void selectFilter(Driver& driver, const QString& objectName, const QString& textPrefix) {
        auto* choice = driver.window().findChild<QComboBox*>(objectName);
        const int index = choice->findText(textPrefix, Qt::MatchStartsWith);
        QVERIFY(index >= 0);
        choice->setCurrentIndex(index);
        emit choice->activated(index);
        driver.waitUntilIdle();
    }

    static QImage grabThumbnail(Driver& driver, int cell) {
        widgets::ThumbnailGrid& grid = getGrid(driver);
        const QPoint origin = grid.visualRect(grid.model()->index(cell, 0)).topLeft() + QPoint(4, 4);
        return grid.viewport()->grab(QRect(origin, grid.getThumbnailSize())).toImage();
    }

    /// Returns the height of the darkest pixel in the column at `x`. Both are fractions of the image's size.
    static double findDarkestHeight(const QImage& image, double x) {
        const auto getLightness = [&](int row) { return qGray(image.pixel(x * image.width(), row)); };
        return 1 - (std::ranges::min(std::views::iota(1, image.height() - 1), {}, getLightness) + 0.5) / image.height();
    }

    static void editParameter(Driver& driver, const char* key, const char* text) {
        driver.session().applyEdit({}, [=](project::Document& document) { document.parameters.setText(key, text); });
        driver.waitUntilIdle();
    }

private slots:
    void ordersByScoreAndAdvancesAfterVerdict() {
        Driver driver;
        driver.openChirpRecording();
        driver.pressKeys({"V"});
        // The gains are 0.9, 0.3, 0.07 and -0.2.
        QCOMPARE(getRows(driver), (std::vector{0, 1, 3, 2}));
        for (const char* key : {"A", "R", "A"}) driver.pressKeys({key});
        QCOMPARE(formatVerdicts(driver), "ar-a");
        QCOMPARE(driver.session().scene().currentRow(), 2);
        driver.pressKeys({"P"});
        driver.pressKeys({"A"});
        QCOMPARE(formatVerdicts(driver), "ar-a");
        driver.pressKeys({Qt::Key_Left});
        driver.pressKeys({Qt::Key_Backspace});
        QCOMPARE(formatVerdicts(driver), "ar--");

        driver.pressKeys({Qt::Key_Return});
        QVERIFY(driver.plots().isVisible() && !driver.window().findAction("Gallery")->isChecked());
        const widgets::Extent view = driver.session().timeline().zoom()->visibleRange();
        QVERIFY(view.span() < 1 && view.contains(ChirpRecording::kChirpPositions[2] / ChirpRecording::kRate));
    }

    void reviewsSelectionInOneUndoStepAndKeepsNotes() {
        Driver driver;
        driver.openChirpRecording();
        driver.session().applyEdit({}, [&](project::Document& document) {
            project::setReview(document, driver.session().result(), 3, project::Verdict::Accepted, "faint");
        });
        driver.pressKeys({"V"});
        clickCell(driver, 1);
        clickCell(driver, 3, Qt::ShiftModifier);
        QCOMPARE(driver.window().findChild<QLabel*>("gallery count")->text(), "3 of 4 selected");
        driver.pressKeys({"R"});
        QCOMPARE(formatVerdicts(driver), "-rrr");
        QCOMPARE(project::findReview(driver.session().result(), 3)->note, "faint");
        QCOMPARE(driver.session().document().reviews.size(), 3);
        driver.pressKeys(QKeySequence::Undo);
        QCOMPARE(formatVerdicts(driver), "---a");

        clickCell(driver, 0);
        driver.pressKeys({"Shift+Right"});
        driver.pressKeys({"R"});
        QCOMPARE(formatVerdicts(driver), "rr-a");
        driver.pressKeys(QKeySequence::SelectAll);
        driver.pressKeys({"A"});
        QCOMPARE(formatVerdicts(driver), "aaaa");
    }

    void keepsVerdictsThatPrecedeTheirResults() {
        Driver driver;
        driver.openChirpRecording();
        driver.pressKeys({"V"});
        selectFilter(driver, "gallery verdict", "Unreviewed");
        for (const char* action : {"Reject", "Accept", "Reject"}) driver.window().findAction(action)->trigger();
        QCOMPARE(getRows(driver), std::vector{2});
        driver.waitUntilIdle();
        QCOMPARE(formatVerdicts(driver), "ra-r");
        QCOMPARE(getRows(driver), std::vector{2});
        driver.pressKeys(QKeySequence::Undo);
        QCOMPARE(getRows(driver), (std::vector{3, 2}));
        selectFilter(driver, "gallery verdict", "Accepted");
        QCOMPARE(getRows(driver), std::vector{1});
    }

    void tableAdvancesInDisplayOrder() {
        Driver driver;
        driver.openChirpRecording();
        auto* table = driver.window().plots().findChild<QTableView*>();
        table->sortByColumn(2, Qt::DescendingOrder);
        driver.session().setCurrentRow(3);
        for (const char* action : {"Reject", "Accept", "Accept"}) driver.window().findAction(action)->trigger();
        driver.waitUntilIdle();
        QCOMPARE(formatVerdicts(driver), "-aar");
        QCOMPARE(driver.session().scene().currentRow(), 0);
    }

    void filtersByClassAndKernel() {
        Driver driver;
        driver.dropFiles({writeAudioFile(driver.path("signal.wav"), {ChirpRecording::makeSignal()})});
        driver.session().applyEdit({}, [](project::Document& document) {
            document.kernels.windows = {{.name = "start", .start = 2.5, .length = 0.12, .className = "chirp"},
                                        {.name = "noise", .start = 1.0, .length = 0.12},
                                        {.name = "end", .start = 2.62, .length = 0.12, .className = "chirp"}};
            document.parameters.setText("threshold", "0.7");
        });
        driver.waitUntilIdle();
        driver.pressKeys({"V"});
        const auto countRowsByKernel = [&] {
            std::vector<int> counts(3);
            for (const int row : getRows(driver))
                ++counts[driver.session().result().get<ScanOutput>()->detections[row].kernel];
            return counts;
        };
        QCOMPARE(countRowsByKernel(), (std::vector{3, 1, 3}));
        selectFilter(driver, "gallery group", "Class chirp (6)");
        QCOMPARE(countRowsByKernel(), (std::vector{3, 0, 3}));
        selectFilter(driver, "gallery group", "noise");
        QCOMPARE(countRowsByKernel(), (std::vector{0, 1, 0}));
        editParameter(driver, "threshold", "0.99");
        QCOMPARE(countRowsByKernel(), (std::vector{0, 1, 0}));
        driver.pressKeys({"3"});
        QVERIFY(!driver.window().isGalleryVisible() && !driver.window().findAction("Gallery")->isEnabled());
    }

    void thumbnailsShowChirpAlsoFromLazyRecord() {
        Driver driver;
        driver.window().setTheme(widgets::Theme::Light);
        driver.openChirpRecording();
        driver.pressKeys({"V"});
        const QImage waveform = grabThumbnail(driver, 1);
        driver.pressKeys({"S"});
        const QImage spectrogram = grabThumbnail(driver, 1);
        QVERIFY(spectrogram != waveform);
        for (const double position : {500, 1000, 1500}) {
            // The margins are 0.15 kernel lengths, and the chirp's frequency is 0.3 + position / 1000 radians a sample.
            const double x = (0.15 + position / ChirpRecording::kChirpLength) / 1.3;
            QCOMPARE_LT(std::abs(findDarkestHeight(spectrogram, x) - (0.3 + position / 1000) / M_PI), 0.03);
        }

        editParameter(driver, "chunk", "1.5");
        QVERIFY(isLazy(*driver.session().result().traces));
        QCOMPARE_LT(std::abs(findDarkestHeight(grabThumbnail(driver, 1), 0.5) - 1.3 / M_PI), 0.03);
        QVERIFY(QFile::remove(driver.path("signal.wav")));
        driver.pressKeys({"+"});
        QVERIFY(driver.window().notices().text().contains("signal.wav"));
    }

    void rendersOnlyNearbyThumbnails() {
        Driver driver;
        driver.openChirpRecording();
        editParameter(driver, "separation", "0.001");
        editParameter(driver, "threshold", "0.01");
        driver.pressKeys({"V"});
        QVERIFY(getRows(driver).size() > 5000);
        driver.pressKeys({Qt::Key_End});
        QCOMPARE(getGrid(driver).getVisibleCells().end, std::ssize(getRows(driver)));
        QVERIFY(driver.window().gallery().getThumbnailCache().getByteCount() < 8 << 20);
        driver.pressKeys(QKeySequence::SelectAll);
        driver.pressKeys({"R"});
        QCOMPARE(formatVerdicts(driver), QString(std::ssize(getRows(driver)), 'r'));
        driver.pressKeys({"V"});
        QCOMPARE(driver.window().gallery().getThumbnailCache().getByteCount(), 0);
    }

    void networkItemsHaveLanesOfTheirTemplate() {
        Driver driver;
        driver.window().files().openExample("fault");
        driver.waitUntilIdle();
        const gui::GallerySource source = gui::makeGallerySource(driver.session().result());
        const widgets::ThumbnailContent reference = source.groups.at(0).getReference();
        // The best match is the template's own event.
        const widgets::ThumbnailContent item = gui::makeItemContent(source, source.rowsByScore.at(0));
        QVERIFY(reference.lanes.size() > 4);
        QCOMPARE(item.lanes.size(), reference.lanes.size());
        for (const auto& [itemLane, referenceLane] : std::views::zip(item.lanes, reference.lanes)) {
            QCOMPARE(itemLane.trace->samplesIn(itemLane.positions).toDoubles(),
                     referenceLane.trace->samplesIn(referenceLane.positions).toDoubles());
        }
    }

    /// Follows docs/survey-tutorial.md in the window.
    void surveyTutorialEndsWithEveryCallAccepted() {
        Driver driver;
        project::writeExample("survey", driver.path("survey"));
        driver.dropFiles({driver.path("survey/recordings")});
        driver.queueDialogButton("Kernels");
        driver.dropFiles({driver.path("survey/templates.txt")});
        driver.typeText("threshold", "0.5");
        driver.triggerAction("Gallery");
        QCOMPARE(getRows(driver).size(), 218);
        for (const auto& [choice, falseCount] : {std::pair("Class two-note", 19), std::pair("Class upsweep", 2)}) {
            selectFilter(driver, "gallery group", choice);
            driver.window().gallery().advanceCurrentItem(std::ssize(getRows(driver)) - falseCount);
            driver.pressKeys({"Shift+End"});
            driver.pressKeys({"R"});
        }
        selectFilter(driver, "gallery group", "All kernels");
        selectFilter(driver, "gallery verdict", "Unreviewed");
        driver.pressKeys(QKeySequence::SelectAll);
        driver.pressKeys({"A"});
        QVERIFY(getRows(driver).empty());

        // Each call has an accepted match of its class within 0.1 s, which exceeds the period of the trill.
        const project::Result& result = driver.session().result();
        const QList<QByteArray> calls =
            readFileContents(driver.path("survey/survey-truth.csv")).trimmed().split('\n').mid(1);
        for (const QByteArray& call : calls) {
            const QList<QByteArray> cells = call.split(',');
            const auto isAcceptedMatch = [&](const auto& rowAndReview) {
                const Detection& match = result.get<ScanOutput>()->detections[rowAndReview.first];
                return result.document.reviews[rowAndReview.second].verdict == project::Verdict::Accepted &&
                       result.kernels->entry(match.kernel).className == cells[0].toStdString() &&
                       std::abs(match.peak.position - cells[1].toInt()) < 1600;
            };
            QVERIFY2(std::ranges::any_of(result.reviewedRows, isAcceptedMatch), call.constData());
        }
        driver.queueDialogPath(driver.path("reviewed.csv"));
        driver.pressKeys({"Ctrl+T"});
        const QByteArray table = readFileContents(driver.path("reviewed.csv"));
        QCOMPARE(table.count(",accepted,"), calls.size());
        QCOMPARE(table.count(",rejected,"), 21);
    }

    void undoHistoryBoundsItsReviews() {
        gui::UndoHistory history;
        project::Document document;
        document.reviews.resize(50'000);
        for (int step = 0; step < 25; ++step) history.pushState(document, "Review");
        int undoCount = 0;
        for (; !history.undoText().isEmpty(); history.undo()) ++undoCount;
        QCOMPARE(undoCount, 19);
    }

    void audioOpensOnSpectrogramOnlyForSearches() {
        Driver driver;
        driver.dropFiles(
            {writeAudioFile(driver.path("pair.wav"), {ChirpRecording::makeSignal(), ChirpRecording::makeSignal()})});
        QCOMPARE(driver.plots().figureLayout().findPane("Signal")->pane->y.formatTitle(), "Frequency (kHz)");
        driver.pressKeys({"3"});
        QVERIFY(!driver.session().context().showsSpectrogram);
        QCOMPARE(driver.session().document().parameters.text("features"), "waveform");
        driver.pressKeys({"1"});
        driver.drag(driver.plots(), "Signal", {2.5, 1500}, {2.75, 1500});
        driver.pressKeys({"K"});
        QCOMPARE(driver.session().document().parameters.text("features"), "spectrogram");
    }

    void labelsWithBandsSelectSpectrogramFeatures() {
        Driver driver;
        driver.dropFiles({writeAudioFile(driver.path("signal.wav"), {ChirpRecording::makeSignal()})});
        const auto importLabels = [&](const QString& name, const std::string& text) {
            formats::writeFile(driver.path(name), text);
            driver.window().files().open({driver.path(name)}, gui::ProjectFiles::Role::Windows);
            driver.waitUntilIdle();
            return driver.session().result().document.parameters.text("features");
        };
        QCOMPARE(importLabels("ranges.txt", "2.5\t2.75\trange\n"), "waveform");
        QCOMPARE(importLabels("boxes.txt", "2.5\t2.75\tbox\n\\\t500\t3000\n"), "spectrogram");
        driver.pressKeys(QKeySequence::Undo);
        QCOMPARE(driver.session().document().parameters.text("features"), "waveform");
    }

    void ultrasoundIsSlowed() {
        std::vector<float> values(38'400);
        for (std::size_t index = 0; index < values.size(); ++index) values[index] = std::sin(index * 2 * M_PI / 8);
        const auto makeClip = [&](double rate, std::optional<widgets::Extent> band) {
            return gui::AudioClip::fromTrace(Trace::of({}, Samples(values), rate), {0, 38'400}, 48'000, band);
        };
        // A tenth of a second at 48 kHz becomes a second at 4.8 kHz, whose period is 10 samples.
        const gui::AudioClip clip = makeClip(384'000, {});
        QCOMPARE(clip.speed, 0.1);
        QVERIFY(std::abs(std::ssize(clip.samples) - 48'000) <= 10);
        QCOMPARE_LT(std::abs(clip.samples[24'002] - 0.8 * std::sin(0.4 * M_PI)), 0.01);
        QCOMPARE(makeClip(384'000, {{1000, 8000}}).speed, 1.0);
        QCOMPARE(makeClip(96'000, {}).speed, 1.0);
        QCOMPARE(makeClip(96'000, {{20'000, 40'000}}).speed, 0.1);
    }

    void frequencyAxesReadKilohertz() {
        const widgets::Axis axis = widgets::Axis::makeLinear({2000, 3100}, "Frequency", "Hz");
        QCOMPARE(widgets::computeTicks(axis, 3).at(1).label, "2.5");
        QCOMPARE(axis.formatValue(2341, 10), "2.34 kHz");
        QCOMPARE(widgets::Axis::makeLinear({0, 50}, "Frequency", "Hz").formatTitle(), "Frequency (Hz)");
    }
};

LAGLENS_TEST(GalleryTest)

}  // namespace laglens::test

#include "gallery_test.moc"
