#include <QPushButton>

#include <set>

#include "app/gui/calibration_panel.h"
#include "app/project/examples/examples.h"
#include "app/project/export/exports.h"
#include "compute/analyses/discover/stage/discover_output.h"
#include "compute/analyses/windowed/stage/windowed_stage.h"
#include "compute/analyses/windowed/stretching.h"
#include "compute/pipeline/result_table.h"
#include "tests/gui/driver.h"

namespace laglens::test {

/// Tests the tasks of the welcome page, with their examples and with files that the user selects.
class TasksTest : public QObject {
    Q_OBJECT

    static void pressTaskButton(Driver& driver, const QString& task, const QString& text) {
        const auto buttons = driver.window().findChild<QWidget*>(task)->findChildren<QPushButton*>();
        QTest::mouseClick(*std::ranges::find(buttons, text, &QPushButton::text), Qt::LeftButton);
        driver.waitUntilIdle();
    }

    /// Starts `task` with the recordings of the example `key`, which are one file or one directory.
    static void startWithRecordings(Driver& driver, const QString& task, const char* key, const QString& recordings) {
        project::writeExample(key, driver.path("data"));
        const QString path = driver.path("data/" + recordings);
        driver.queueDialogPath(path);
        pressTaskButton(driver, task, QFileInfo(path).isDir() ? "Directory…" : "Open files…");
    }

    /// Reads the rows of a CSV file, without its header.
    static QList<QByteArrayList> readRows(const QString& path) {
        QList<QByteArrayList> rows;
        for (const QByteArray& line : readFileContents(path).trimmed().split('\n').mid(1)) rows << line.split(',');
        return rows;
    }

    static QString getExamplePath(const Driver& driver, const QString& name) {
        return driver.path(".data/laglens/laglens/examples/" + name);
    }

    template <class Value>
    static Value getCell(const ResultTable& table, Index row, const char* column) {
        return std::get<Value>(table.cell(row, std::ranges::find(table.columns, column) - table.columns.begin()));
    }

    static void verifyFamilies(Driver& driver, const QString& truthPath) {
        const QList<QByteArrayList> truth = readRows(truthPath);
        const Discovery& discovery = driver.session().result().get<DiscoverOutput>()->discovery;
        QCOMPARE(discovery.families.size(), 3);
        std::set<std::pair<Index, QByteArray>> familySources;
        for (const QByteArrayList& event : truth) {
            const auto occurrence = std::ranges::find_if(discovery.occurrences, [&](const Occurrence& candidate) {
                return std::abs(candidate.position - event[1].toLongLong()) < 200;
            });
            QVERIFY2(occurrence != discovery.occurrences.end(), event[1].constData());
            familySources.emplace(occurrence->family, event[0]);
        }
        QCOMPARE(familySources.size(), 3);
    }

    static void verifyDelays(Driver& driver, const QString& truthPath) {
        std::map<std::string, double, std::less<>> delays;
        for (const QByteArrayList& row : readRows(truthPath)) delays[row[0].toStdString()] = row[1].toDouble() / 16000;
        const ResultTable table = project::makeResultTable(driver.session().result());
        QCOMPARE(table.rowCount, 15);
        for (Index row = 0; row < table.rowCount; ++row) {
            const auto getDelay = [&](const char* column) {
                return delays.at(std::string(getCell<std::string_view>(table, row, column)));
            };
            QVERIFY(std::abs(getCell<double>(table, row, "lag_s") - (getDelay("second") - getDelay("first"))) < 1e-5);
        }
    }

private slots:
    void repeatsExampleFindsPlantedFamilies() {
        Driver driver;
        pressTaskButton(driver, "Discover repeats", "Example");
        verifyFamilies(driver, getExamplePath(driver, "repeats/repeats-truth.csv"));
        QCOMPARE(project::makeResultTable(driver.session().result()).rowCount,
                 readRows(getExamplePath(driver, "repeats/repeats-truth.csv")).size());
    }

    void delaysExampleFindsPlantedDelays() {
        Driver driver;
        pressTaskButton(driver, "Measure delays", "Example");
        verifyDelays(driver, getExamplePath(driver, "delays/delays-truth.csv"));
    }

    void syncExampleFindsPlantedClocks() {
        Driver driver;
        pressTaskButton(driver, "Sync recordings", "Example");
        const QList<QByteArrayList> clocks = readRows(getExamplePath(driver, "sync/sync-clocks.csv")).mid(1);
        const ResultTable table = project::makeResultTable(driver.session().result());
        QCOMPARE(table.rowCount, 3);
        for (Index row = 0; row < table.rowCount; ++row) {
            QCOMPARE(std::string(getCell<std::string_view>(table, row, "recording")), clocks[row][0].toStdString());
            QVERIFY(getCell<std::string_view>(table, row, "verdict") == "match");
            QVERIFY(std::abs(getCell<double>(table, row, "offset_s") - clocks[row][1].toDouble()) < 0.5 / 16000);
            QVERIFY(std::abs(getCell<float>(table, row, "drift_ppm") - clocks[row][2].toFloat()) < 2);
        }
    }

    void guideLastsUntilAnalysisChanges() {
        Driver driver;
        pressTaskButton(driver, "Measure delays", "Example");
        QCOMPARE(driver.window().notices().text(), project::getExample("delays").guide);
        driver.pressKeys({"4"});
        QVERIFY(!driver.window().notices().text().contains("claps"));
    }

    void recordingsReplaceExampleInItsTask() {
        Driver driver;
        pressTaskButton(driver, "Measure delays", "Example");
        const QString path =
            writeAudioFile(driver.path("pair.wav"), {ChirpRecording::makeChirp(), ChirpRecording::makeChirp()});
        driver.dropFiles({path});
        QCOMPARE(driver.session().document().inputs, QStringList{path});
        QCOMPARE(driver.session().document().parameters.text("method"), "phat");
        QCOMPARE(project::makeResultTable(driver.session().result()).rowCount, 1);
    }

    void calibrationDoesNotHideParametersOfNextTask() {
        Driver driver;
        driver.openChirpRecording();
        driver.pressKeys({"L"});
        QVERIFY(driver.window().calibrationPanel().isVisible());
        driver.queueDialogButton("Discard");
        driver.pressKeys(QKeySequence::New);
        pressTaskButton(driver, "Detect earthquakes", "Example");
        QVERIFY(!driver.window().calibrationPanel().isVisible());
        driver.pressKeys({"L"});
        driver.pressKeys({"4"});
        QVERIFY(!driver.window().calibrationPanel().isVisible());
    }

    void callTaskScansSpectrogram() {
        Driver driver;
        startWithRecordings(driver, "Find a call", "calls", "calls.wav");
        QVERIFY(driver.session().context().showsSpectrogram);
        QCOMPARE(driver.session().document().parameters.text("features"), "spectrogram");
        QVERIFY(driver.session().context().placeholderText.contains("press K"));
    }

    void earthquakeTaskAdaptsBandToRate_data() {
        QTest::addColumn<double>("rate");
        QTest::addColumn<double>("highHz");
        QTest::newRow("100 Hz") << 100.0 << 20.0;
        QTest::newRow("20 Hz") << 20.0 << 8.0;
    }

    void earthquakeTaskAdaptsBandToRate() {
        QFETCH(double, rate);
        QFETCH(double, highHz);
        Driver driver;
        project::exportTrace({}, Trace::of("XX.A..HHZ", Samples(ChirpRecording::makeSignal()), rate),
                             driver.path("a.sac"));
        driver.queueDialogPath(driver.path("a.sac"));
        pressTaskButton(driver, "Detect earthquakes", "Open files…");
        const Parameters& parameters = driver.session().document().parameters;
        QVERIFY(parameters.interval("band") == Interval(highHz / 10, highHz));
        QCOMPARE(parameters.text("polarity"), "positive");
        QCOMPARE(driver.session().failureMessage(), "");

        // The driver fails on a prompt for unsaved work.
        driver.pressKeys(QKeySequence::New);
        QVERIFY(driver.window().findChild<QWidget*>("Detect earthquakes")->isVisible());
    }

    void repeatsTaskFindsFamiliesInFiles() {
        Driver driver;
        startWithRecordings(driver, "Discover repeats", "repeats", "repeats.sac");
        verifyFamilies(driver, driver.path("data/repeats-truth.csv"));
    }

    void syncTaskAlignsFiles() {
        Driver driver;
        startWithRecordings(driver, "Sync recordings", "sync", "sync-recordings");
        const SyncOutput& output = *driver.session().result().get<SyncOutput>();
        QCOMPARE(output.rows.size(), 3);
        for (const SyncOutput::Row& row : output.rows) QVERIFY(row.sync.isSignificant);
    }

    void delaysTaskMeasuresFiles() {
        Driver driver;
        startWithRecordings(driver, "Measure delays", "delays", "delays-recordings");
        QCOMPARE(driver.session().document().parameters.text("method"), "phat");
        verifyDelays(driver, driver.path("data/delays-truth.csv"));
    }

    void velocityTaskFindsDropInFiles() {
        Driver driver;
        startWithRecordings(driver, "Monitor velocity", "noise", "noise-waveforms");
        const auto& means = driver.session().result().get<VelocityChanges>()->means;
        QCOMPARE(means.size(), 10);
        const double drop = means[4].value - means[3].value;
        QVERIFY2(std::abs(drop + 0.004) < 0.0008, qPrintable(QString::number(drop)));
    }

    void velocityTaskShortensPeriodsOfShortRecord() {
        Driver driver;
        const std::vector<float> signal = ChirpRecording::makeSignal();
        driver.queueDialogPath(writeAudioFile(driver.path("pair.wav"), {signal, signal}));
        pressTaskButton(driver, "Monitor velocity", "Open files…");
        QVERIFY2(driver.session().isUpToDate(), qPrintable(driver.session().failureMessage()));
        QCOMPARE(driver.session().result().get<VelocityChanges>()->means.size(), 4);
    }

    void cancelledDialogStartsNoTask() {
        Driver driver;
        driver.queueDialogButton("Cancel");
        pressTaskButton(driver, "Sync recordings", "Open files…");
        QVERIFY(driver.session().document() == project::Document());
    }
};

LAGLENS_TEST(TasksTest)

}  // namespace laglens::test

#include "tasks_test.moc"
