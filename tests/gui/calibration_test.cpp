// Classes in the window, and calibration from annotations and verdicts.
#include <QDialog>
#include <QFile>
#include <QInputDialog>
#include <QMessageBox>
#include <QPushButton>

#include "app/gui/calibration_panel.h"
#include "app/project/export/output_writers.h"
#include "tests/gui/driver.h"

namespace laglens::test {

class CalibrationTest : public QObject {
    Q_OBJECT

    static constexpr auto kPositions = ChirpRecording::kChirpPositions;

    static QString writeLabelFile(const Driver& driver, const QString& name,
                                  const std::vector<std::pair<Index, QString>>& labels) {
        QFile file(driver.path(name));
        if (!file.open(QIODevice::WriteOnly)) return {};
        for (const auto& [position, label] : labels) {
            file.write(QString("%1\t%2\t%3\n")
                           .arg(position / ChirpRecording::kRate, 0, 'f', 6)
                           .arg((position + ChirpRecording::kChirpLength) / ChirpRecording::kRate, 0, 'f', 6)
                           .arg(label)
                           .toUtf8());
        }
        return file.fileName();
    }

    static void queueDefaultButton(Driver& driver, QString& text) {
        driver.queueDialogHandler([&text](QDialog& dialog) {
            QPushButton* button = qobject_cast<QMessageBox*>(&dialog)->defaultButton();
            text = button->text();
            button->click();
        });
    }

    static void clickPanelButton(Driver& driver, const char* name) {
        auto* button = driver.window().calibrationPanel().findChild<QPushButton*>(name);
        QVERIFY(button->isEnabled());
        button->click();
        driver.waitUntilIdle();
    }

    static void setVerdictAt(Driver& driver, Index position, project::Verdict verdict) {
        const std::vector<Index> positions = driver.getMatchPositions();
        const Index row = std::ranges::find(positions, position) - positions.begin();
        QVERIFY(row < std::ssize(positions));
        driver.session().applyEdit("Review", [&](project::Document& document) {
            project::setReview(document, driver.session().tableResult(), row, verdict, "a\tnote");
        });
        driver.waitUntilIdle();
    }

    static std::vector<Index> getSortedPositions(Driver& driver) {
        std::vector<Index> positions = driver.getMatchPositions();
        std::ranges::sort(positions);
        return positions;
    }

private slots:
    void annotationsSetAThresholdBelowThePresentOne() {
        Driver driver;
        driver.openChirpRecording();
        driver.typeText("threshold", "0.9999");
        QVERIFY(driver.getMatchPositions().empty());
        QString defaultButton;
        queueDefaultButton(driver, defaultButton);
        driver.dropFiles({writeLabelFile(
            driver, "labels.txt", {{kPositions[0], "chirp"}, {kPositions[1], "chirp"}, {kPositions[3], "chirp"}})});
        QCOMPARE(defaultButton, "Annotations");
        QVERIFY(driver.window().calibrationPanel().isVisible());

        auto* missed = driver.window().calibrationPanel().findChild<widgets::ItemList*>("missed");
        QCOMPARE(missed->model()->rowCount(), 3);
        missed->setCurrentIndex(missed->model()->index(1, 0));
        driver.waitUntilIdle();
        QVERIFY(std::abs(driver.session().getSelectedRange()->positions.begin - kPositions[1]) <= 1);
        QVERIFY(driver.session().timeline().zoom()->visibleRange().span() < 3);

        const project::Document before = driver.session().document();
        clickPanelButton(driver, "set-best");
        QCOMPARE(driver.getMatchPositions(), (std::vector{kPositions[0], kPositions[1], kPositions[3]}));
        QCOMPARE(missed->model()->rowCount(), 0);
        driver.triggerAction("Undo");
        QVERIFY(driver.session().document() == before);

        missed->setCurrentIndex(missed->model()->index(2, 0));
        clickPanelButton(driver, "missed-kernel");
        QCOMPARE(driver.session().result().kernels->entries.back().className, "chirp");
        QCOMPARE(missed->model()->rowCount(), 2);
    }

    void verdictsSetAThreshold() {
        Driver driver;
        driver.openChirpRecording();
        setVerdictAt(driver, kPositions[1], project::Verdict::Accepted);
        setVerdictAt(driver, kPositions[2], project::Verdict::Rejected);
        setVerdictAt(driver, kPositions[3], project::Verdict::Accepted);
        driver.typeText("threshold", "0.9999");
        driver.triggerAction("Calibrate the thresholds");
        clickPanelButton(driver, "set-all-best");
        QCOMPARE(driver.getMatchPositions(), (std::vector{kPositions[0], kPositions[1], kPositions[3]}));
    }

    void acceptedMatchesBecomeKernelsAndKeepTheirVerdicts() {
        Driver driver;
        driver.openChirpRecording();
        for (const Index position : {kPositions[1], kPositions[3]})
            setVerdictAt(driver, position, project::Verdict::Accepted);
        driver.triggerAction("Make kernels of the accepted matches");
        const project::Result& result = driver.session().tableResult();
        QCOMPARE(result.kernels->dictionary.size(), 3U);
        QCOMPARE(getSortedPositions(driver), std::vector(kPositions.begin(), kPositions.end()));
        QCOMPARE(result.reviewedRows.size(), 2U);
        driver.triggerAction("Make kernels of the accepted matches");
        QVERIFY(driver.window().notices().text().contains("kernel already"));

        for (int count = 0; count < 2; ++count) driver.triggerAction("Make a kernel of their mean");
        QCOMPARE(result.kernels->dictionary.size(), 4U);
        const KernelEntry& mean = result.kernels->entries.back();
        QCOMPARE(mean.id + '|' + mean.className, "chirp mean|chirp");
        QCOMPARE(mean.kernel.channels.size(), 1U);
        QCOMPARE(getSortedPositions(driver), std::vector(kPositions.begin(), kPositions.end()));
        QVERIFY(project::formatCommandLine(result.document).contains("--mean-of 'chirp mean' 2"));

        driver.session().worker().submit(
            project::Worker::Priority::Export,
            [result, path = driver.path("raven.txt")](const Job& job) {
                project::writeMatches(result, path, formats::AnnotationFormat::Raven, job);
            },
            [] {});
        driver.waitUntilIdle();
        QCOMPARE(readFileContents(driver.path("raven.txt")).count("\tchirp\taccepted\ta"), 2);
    }

    void labelsBecomeKernelsThatTheListGroupsByClass() {
        Driver driver;
        driver.dropFiles({writeAudioFile(driver.path("signal.wav"), {ChirpRecording::makeSignal()})});
        QString defaultButton;
        queueDefaultButton(driver, defaultButton);
        driver.dropFiles(
            {writeLabelFile(driver, "labels.txt", {{kPositions[0], "1"}, {kPositions[1], "2"}, {kPositions[3], "1"}})});
        QCOMPARE(defaultButton, "Kernels");
        const QAbstractItemModel* model = driver.window().findChild<widgets::ItemList*>("kernels")->model();
        const auto listNames = [model] {
            QStringList names;
            for (int row = 0; row < model->rowCount(); ++row)
                names << model->index(row, 0).data(Qt::EditRole).toString();
            return names.join('|');
        };
        QCOMPARE(listNames(), "1|1 2|2");
        driver.triggerAction("Next kernel");
        QCOMPARE(driver.session().context().currentKernelId, "1 2");
        driver.queueDialogHandler([](QDialog& dialog) {
            qobject_cast<QInputDialog*>(&dialog)->setTextValue("owl");
            dialog.accept();
        });
        driver.triggerAction("Set the class");
        QCOMPARE(driver.session().result().kernels->entries.back().className, "owl");
        QCOMPARE(listNames(), "1|2|1 2");
    }
};

LAGLENS_TEST(CalibrationTest)

}  // namespace laglens::test

#include "calibration_test.moc"
