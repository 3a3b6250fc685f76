#include <QLineEdit>

#include "app/gui/calibration_panel.h"
#include "tests/gui/driver.h"

namespace laglens::test {

class SwitchingTest : public QObject {
    Q_OBJECT

    using NoticeSeverity = widgets::NoticeBar::Severity;

    static QString getHintText(Driver& driver) { return driver.window().notices().text(NoticeSeverity::Information); }
    static QString getErrorText(Driver& driver) { return driver.window().notices().text(NoticeSeverity::Error); }

    static std::string getParameterText(Driver& driver, const char* key) {
        return toText(driver.session().document().parameters[key]);
    }

    static void openStereoRecording(Driver& driver) {
        std::vector<float> samples = ChirpRecording::makeSignal();
        samples.resize(30'000);
        driver.dropFiles({writeAudioFile(driver.path("stereo.wav"), {samples, samples})});
        driver.dropFiles({writeAudioFile(driver.path("chirp.wav"), {ChirpRecording::makeChirp()})},
                         &driver.window().kernelsPanel());
    }

private slots:
    void adaptsAndRestoresThreshold() {
        Driver driver;
        openStereoRecording(driver);
        driver.typeText("threshold", "9mad");
        driver.pressKeys({"3"});
        QVERIFY2(driver.session().isUpToDate(), qPrintable(driver.window().notices().text()));
        QVERIFY2(getHintText(driver).contains("“Threshold” is automatic (was 9mad)"), qPrintable(getHintText(driver)));
        driver.session().undo();
        driver.waitUntilIdle();
        QCOMPARE(driver.session().document().analysis, Analysis::Scan);
        QCOMPARE(getParameterText(driver, "threshold"), "9mad");
        QVERIFY(!getHintText(driver).contains("Threshold"));

        driver.pressKeys({"3"});
        driver.typeText("threshold", "5mad");
        QVERIFY2(getErrorText(driver).contains("MADs"), qPrintable(driver.window().notices().text()));
        driver.pressButton("Reset “Threshold”");
        QVERIFY(driver.session().isUpToDate());
        driver.pressKeys({"1"});
        QCOMPARE(getParameterText(driver, "threshold"), "9mad");
    }

    void formHidesParametersOfAbsentInputs() {
        Driver driver;
        openStereoRecording(driver);
        const auto isVisible = [&](const char* name) { return driver.window().findChild<QWidget*>(name)->isVisible(); };
        QVERIFY(isVisible("threshold") && !isVisible("length") && !isVisible("Network templates group"));
        driver.session().applyEdit({}, [](project::Document& document) {
            document.kernels.windows = {{"both", "stereo:0", 1.0, 0.1}, {"both", "stereo:1", 1.0, 0.1}};
        });
        driver.waitUntilIdle();
        QVERIFY(isVisible("Network templates group"));
        driver.typeText("marker", "t0");
        QVERIFY(isVisible("length"));
    }

    void remedyAppliesToOneAnalysis() {
        Driver driver;
        openStereoRecording(driver);
        driver.session().applyEdit({}, [](project::Document& document) { document.parameters.setText("atoms", "2"); });
        driver.pressKeys({"5"});
        QVERIFY(getHintText(driver).contains("takes one trace") && getErrorText(driver).isEmpty());
        driver.pressButton("Use only stereo:0");
        QVERIFY2(driver.session().isUpToDate(), qPrintable(driver.window().notices().text()));
        driver.pressKeys({"1"});
        QCOMPARE(driver.session().result().traces->size(), 2);
    }

    void conflictWithTheDataIsHint() {
        Driver driver;
        openStereoRecording(driver);
        driver.pressKeys({"3"});
        driver.session().applyEdit({}, [](project::Document& document) {
            document.parameters.setText("method", "phat");
            document.parameters.setText("band", "100 5000");
        });
        driver.pressKeys({"1"});
        QVERIFY2(getHintText(driver).contains("half the rate"), qPrintable(driver.window().notices().text()));
        QCOMPARE(getErrorText(driver), "");
        driver.pressButton("Reset “Band-pass”");
        QVERIFY(driver.session().isUpToDate());
        driver.pressKeys({"3"});
        QCOMPARE(getParameterText(driver, "band"), "100 5000");
    }

    void disabledWindowsAreOfferedAgain() {
        Driver driver;
        openStereoRecording(driver);
        driver.session().applyEdit({}, [](project::Document& document) {
            document.kernels = {.windows = {{"short", "stereo:0", 1.0, 0.1}, {"long", "stereo:0", 2.0, 0.2}}};
        });
        driver.window().calibrationPanel().show();
        driver.window().calibrationPanel().raise();
        driver.pressKeys({"4"});
        QVERIFY(!driver.window().findChild<gui::ParametersPanel*>()->visibleRegion().isEmpty());
        QVERIFY(getHintText(driver).contains("one length") && getErrorText(driver).isEmpty());
        driver.pressButton("Compare whole traces");
        QVERIFY(driver.session().isUpToDate());
        driver.pressKeys({"1"});
        driver.pressButton("Switch them on");
        QVERIFY(driver.session().isUpToDate());
        QCOMPARE(driver.session().result().kernels->dictionary.size(), 2);
    }

    void buttonsAddMissingInputs() {
        Driver driver;
        const QString chirpPath = writeAudioFile(driver.path("chirp.wav"), {ChirpRecording::makeChirp()});
        const QString copyPath = writeAudioFile(driver.path("copy.wav"), {ChirpRecording::makeChirp()});
        driver.dropFiles({chirpPath});
        QCOMPARE(driver.window().notices().text(), "");
        driver.pressKeys({"5"});
        driver.queueDialogButton("Cancel");
        driver.pressButton("Generate kernels…");
        for (const auto& [key, button] : {std::pair("2", "Add a library…"), std::pair("3", "Add recordings…")}) {
            driver.pressKeys({key});
            QVERIFY(!getHintText(driver).isEmpty() && getErrorText(driver).isEmpty());
            driver.queueDialogPath(copyPath);
            driver.pressButton(button);
            QVERIFY2(driver.session().isUpToDate(), qPrintable(driver.window().notices().text()));
        }
        QVERIFY(!driver.hasPendingDialogHandlers());
    }

    void buttonFocusesMissingValue() {
        Driver driver;
        std::vector<float> samples = ChirpRecording::makeChirp();
        samples.resize(300);
        driver.dropFiles({writeAudioFile(driver.path("short.wav"), {samples})});
        driver.pressKeys({"6"});
        QCOMPARE(getErrorText(driver), "");
        driver.pressButton("Set “Window length”");
        QCOMPARE(driver.window().focusWidget(), driver.window().findChild<QLineEdit*>("length"));
    }
};

LAGLENS_TEST(SwitchingTest)

}  // namespace laglens::test

#include "switching_test.moc"
