#include <QFileDialog>

#include "tests/gui/driver.h"

namespace laglens::test {

/// The Driver aborts if a dialog opens that no handler was queued for.
class ExportChecksTest : public QObject {
    Q_OBJECT

    static void verifyExportError(Driver& driver, const char* actionName, const char* expectedReason) {
        QVERIFY2(driver.window().findAction(actionName)->isEnabled(), actionName);
        driver.triggerAction(actionName);
        const QString text = driver.window().notices().text(widgets::NoticeBar::Severity::Information);
        QVERIFY2(text.contains(expectedReason) && !text.contains("--"), qPrintable(actionName + (": " + text)));
    }

    static QStringList getOfferedFilters(Driver& driver, const char* actionName) {
        QStringList filters;
        driver.queueDialogHandler([&filters](QDialog& dialog) {
            filters = qobject_cast<QFileDialog*>(&dialog)->nameFilters();
            dialog.reject();
        });
        driver.triggerAction(actionName);
        return filters;
    }

    static void selectAnalysis(Driver& driver, Analysis analysis, const std::map<std::string, std::string>& settings) {
        driver.session().applyEdit({}, [&](project::Document& document) {
            document.analysis = analysis;
            for (const auto& [key, text] : settings) document.parameters.setText(key, text);
        });
        driver.waitUntilIdle();
        QVERIFY2(driver.session().isUpToDate(), qPrintable(driver.window().notices().text()));
    }

    /// Opens two recordings of independent noise, and a kernel.
    static void openNoiseRecordings(Driver& driver) {
        const std::vector<float> signal = ChirpRecording::makeSignal();
        driver.dropFiles({writeAudioFile(driver.path("a.wav"), {{signal.begin(), signal.begin() + 8000}}),
                          writeAudioFile(driver.path("b.wav"), {{signal.begin() + 8000, signal.begin() + 16'000}})});
        driver.dropFiles({writeAudioFile(driver.path("chirp.wav"), {ChirpRecording::makeChirp()})},
                         &driver.window().kernelsPanel());
    }

private slots:
    void refusesBeforeAskingForPath() {
        Driver driver;
        openNoiseRecordings(driver);
        verifyExportError(driver, "Audacity labels", "one recording");
        verifyExportError(driver, "Sonic Visualiser regions", "one recording");
        verifyExportError(driver, "Evaluation", "needs labels");
        driver.window().exporter().exportCatalogForDifferentialTimes();
        QVERIFY(driver.window().notices().text().contains("needs times in UTC"));
        selectAnalysis(driver, Analysis::Matrix, {{"top", "1"}});
        verifyExportError(driver, "Every score as NPY", "“Top N”");
        selectAnalysis(driver, Analysis::Pairs, {{"report", "families"}});
        verifyExportError(driver, "Family kernels", "No family has two members");
        selectAnalysis(driver, Analysis::Pairs, {{"report", "sync"}});
        verifyExportError(driver, "Aligned recordings", "nothing to align");
        verifyExportError(driver, "Every score as NPY", "no surface");
        selectAnalysis(driver, Analysis::Pairs, {{"report", "windowed"}, {"method", "deconvolve"}});
        verifyExportError(driver, "Responses", "report lags");
        selectAnalysis(driver, Analysis::Discover, {});
        for (const project::ExtraOutput& output : project::getExtraOutputs()) {
            if (output.analysis != Analysis::Discover || output.key != std::string_view("family-kernels")) continue;
            driver.window().exporter().exportExtra(output);
        }
        QVERIFY(driver.window().notices().text().contains("no family to make a kernel of"));
    }

    void offersOnlyWritableFormats() {
        Driver driver;
        openNoiseRecordings(driver);
        QCOMPARE(getOfferedFilters(driver, "Save the dictionary").size(), 3);
        driver.typeText("band", "100 2000");
        QCOMPARE(getOfferedFilters(driver, "Save the dictionary"), QStringList{"laglens dictionary (*.json)"});
        selectAnalysis(driver, Analysis::Pairs, {{"method", "deconvolve"}});
        QCOMPARE(getOfferedFilters(driver, "Responses").filter("*.wav").size(), 1);
        driver.typeText("resample", "6000.5");
        const QStringList filters = getOfferedFilters(driver, "Responses");
        QVERIFY(filters.filter("*.wav").isEmpty() && filters.size() == 3);
    }
};

LAGLENS_TEST(ExportChecksTest)

}  // namespace laglens::test

#include "export_checks_test.moc"
