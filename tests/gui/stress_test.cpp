#include <QTableView>

#include <random>

#include "app/gui/commands.h"
#include "app/project/runner/document_runner.h"
#include "compute/pipeline/backends.h"
#include "tests/gui/driver.h"

namespace laglens::test {

/// Run it under ThreadSanitizer too: see docs/architecture.md.
class StressTest : public QObject {
    Q_OBJECT

    /// Performs one random user action without waiting for its result.
    void performRandomAction(Driver& driver, const QString& secondPath) {
        gui::Session& session = driver.session();
        const auto randomIndex = [this](int count) -> int { return m_random() % count; };
        const auto setRandomValue = [&](const char* key, const std::vector<const char*>& texts) {
            session.applyEdit(key, [&](project::Document& document) {
                document.parameters.setText(key, texts[randomIndex(std::ssize(texts))]);
            });
        };
        const auto triggerRandomAction = [&](const QStringList& names) {
            driver.window().findAction(names[randomIndex(names.size())])->trigger();
        };
        const auto selectRandomRange = [&] {
            session.context().selection =
                widgets::Extent::fromCentre(0.5 + randomIndex(190) * 0.1, 0.02 + randomIndex(20) * 0.01);
        };
        switch (randomIndex(16)) {
            case 0: return setRandomValue("threshold", {"", "0.2", "0.5", "0.9", "7mad"});
            case 1: return setRandomValue("band", {"", "300 3000", "500 2000", "100 5000"});
            case 2:
                return randomIndex(2) ? setRandomValue("polarity", {"both", "positive", "negative"})
                                      : setRandomValue("report", {"lags", "families", "arrivals", "windowed", "sync"});
            case 3: return setRandomValue(randomIndex(2) ? "top" : "separation", {"", "1", "3"});
            case 4:
                return selectRandomRange(),
                       triggerRandomAction({"Make a kernel of the selection", "Set its channel to the selection"});
            case 5:
                return selectRandomRange(), triggerRandomAction({"Exclude the selection", "Include again",
                                                                 "Zoom to the selection or match"});
            case 6: return triggerRandomAction({"Delete", "Switch on or off", "Next kernel", "Previous kernel"});
            case 7: return triggerRandomAction({"Undo", "Redo"});
            case 8: return triggerRandomAction({"Cancel", "Cancel", "Resume"});
            case 9: return triggerRandomAction({"Next match", "Previous match", "Accept", "Reject", "Gallery"});
            case 10:
                return triggerRandomAction(
                    {"Zoom in", "Zoom out", "Zoom to all", "Pan right", "Spectrogram", "Next detail", "Next trace"});
            case 11:
                return triggerRandomAction(
                    {"Scan", "Scan", "Scan", "Scan", "Match", "Pairs", "Matrix", "Decompose", "Discover"});
            case 12: return driver.window().files().open({randomIndex(2) ? secondPath : driver.path("signal.wav")});
            case 13: return driver.window().files().closeFile(randomIndex(4) ? secondPath : driver.path("signal.wav"));
            case 14:
                return QTest::mouseClick(
                    &driver.plots(), Qt::LeftButton, {},
                    {1 + randomIndex(driver.plots().width() - 1), 1 + randomIndex(driver.plots().height() - 1)});
            default: break;
        }
        if (randomIndex(6) > 0) return QTest::qWait(randomIndex(30));
        const project::Document document = session.document();
        driver.restartWithoutWaiting();
        driver.session().reset(document);
    }

    std::mt19937 m_random{qEnvironmentVariableIntValue("LAGLENS_SEED") + 1U};

private slots:
    void resultIsCorrectAfterRandomActions() {
        Driver driver;
        driver.openChirpRecording();
        driver.session().applyEdit({}, [](project::Document& document) { document.parameters.set("atoms", 20.0); });
        std::vector<float> reversed = ChirpRecording::makeSignal();
        std::ranges::reverse(reversed);
        const QString secondPath = writeAudioFile(driver.path("reversed.wav"), {reversed});
        for (int round = 0; round < 4; ++round) {
            for (int step = 0; step < 250; ++step) {
                performRandomAction(driver, secondPath);
                QCoreApplication::processEvents();
            }
            driver.session().applyEdit({}, [&](project::Document& document) {
                document.analysis = Analysis::Scan;
                document.parameters.setText("band", "200 3900");
                // An already initialised GPU would be used, and round differently from the DocumentRunner below.
                document.parameters.setText("backend", "cpu");
                document.edits.erase("chirp");
                if (document.inputs.isEmpty()) document.inputs << driver.path("signal.wav");
            });
            if (driver.session().isCancelled()) driver.session().resume();
            driver.waitUntilIdle();
            QVERIFY2(driver.session().isUpToDate(), qPrintable(driver.session().failureMessage()));

            Backends backends;
            const ResultTable expected = project::makeResultTable(
                project::DocumentRunner(backends).run(driver.session().document(), {.skipInvalidInputs = true}));
            const widgets::TableData& actual =
                static_cast<widgets::TableModel*>(driver.window().findChild<QTableView*>()->model())->table();
            QCOMPARE(actual.rowCount, expected.rowCount);
            for (Index row = 0; row < expected.rowCount; ++row) {
                for (Index column = 0; column < std::ssize(expected.columns); ++column) {
                    QVERIFY(actual.cell(row, column) == expected.cell(row, column));
                }
            }
        }
    }
};

LAGLENS_TEST(StressTest)

}  // namespace laglens::test

#include "stress_test.moc"
