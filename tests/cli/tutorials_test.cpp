// Runs the commands of the tutorials in docs/, and verifies the results that they document.
#include <QDir>
#include <QProcess>

#include <cmath>
#include <memory>

#include "tests/cli/program.h"

namespace laglens::test {

class TutorialsTest : public QObject {
    Q_OBJECT

private slots:
    void init() {
        if (!QFile::exists(QCoreApplication::applicationDirPath() + "/liblaglens_figures.so"))
            QSKIP("built without the window");
        if (!QFile::exists(LAGLENS_DOCS)) QSKIP("the docs are absent");
        m_scratch = std::make_unique<ScratchDirectory>();
    }

    void everyTutorialHasTest() {
        const QStringList pages = QDir(LAGLENS_DOCS).entryList({"*-tutorial.md"});
        QVERIFY(!pages.isEmpty());
        for (const QString& page : pages) {
            const QByteArray slot = page.section('-', 0, 0).toUtf8() + "TutorialGivesDocumentedResults()";
            QVERIFY2(metaObject()->indexOfSlot(slot) >= 0, slot);
        }
    }

    void seismicTutorialGivesDocumentedResults() {
        runTutorial("seismic-tutorial.md");
        const std::size_t eventCount = readCsvRows("network/network-events.csv").size();
        QCOMPARE(eventCount, 31);
        const std::vector<CsvRow> detections = readCsvRows("network/detections.csv");
        QCOMPARE(detections.size(), eventCount);
        LAGLENS_NEAR(parseCellNumber(detections[1]["score"]), 0.984, 0.001);
        LAGLENS_NEAR(parseCellNumber(detections[1]["amplitude_ratio"]), 0.342, 0.001);
        const QList<int> familySizes{8, 11, 12};
        QCOMPARE(listGroupSizes("network/network-truth.csv", "kernel"), familySizes);
        QCOMPARE(listGroupSizes("network/families.csv", "family"), familySizes);
        QCOMPARE(listGroupSizes("network/stacked.csv", "kernel"), familySizes);

        // The events of a fault patch are co-located, so their travel times are equal regardless of pick errors. Noise
        // causes an error of 0.1 sample, and about 0.5 sample at the lowest scores.
        const std::vector<CsvRow> times = readCsvRows("network/times.csv");
        QVERIFY(times.size() > 5 * eventCount);
        double sumOfSquares = 0;
        for (const CsvRow& row : times) {
            LAGLENS_NEAR(parseCellNumber(row["dt_s"]), 0, 0.01);
            sumOfSquares += std::pow(parseCellNumber(row["dt_s"]), 2);
        }
        LAGLENS_NEAR(std::sqrt(sumOfSquares / times.size()), 0, 0.0015);
        QVERIFY(readTextFile(m_scratch->path("network/dt.cc")).startsWith("# 1 "));
        QCOMPARE(readTextFile(m_scratch->path("network/dt.cc")).count('#'), 149);
    }

    void relocationTutorialGivesDocumentedResults() {
        runTutorial("relocation-tutorial.md");
        const auto eventCount = static_cast<qsizetype>(readCsvRows("fault/fault-hypocenters.csv").size());
        const auto countInFile = [&](const QString& name, const QString& text) {
            return readTextFile(m_scratch->path("fault/" + name)).count(text);
        };
        QCOMPARE(eventCount, 38);
        QCOMPARE(countInFile("detections.xml", "<event "), eventCount);
        QCOMPARE(countInFile("dt.cc", "#"), eventCount * (eventCount - 1) / 2);
        QCOMPARE(countInFile("dt.cc.events", "\n"), eventCount);
        QCOMPARE(countInFile("dt.cc.stations", "\n"), 8);
    }

    void discoverExampleFindsPlantedFamilies() {
        runTutorial("discover.md");
        const QList<int> sizes = listGroupSizes("occurrences.csv", "family");
        QCOMPARE(sizes.size(), 6);
        QCOMPARE(sizes, listGroupSizes("swarm/swarm-truth.csv", "kernel"));
    }

    void noiseTutorialGivesDocumentedResults() {
        runTutorial("noise-tutorial.md");
        QCOMPARE(readCsvRows("noise/stacks.npy.csv").size(), 10 * 15);
        QCOMPARE(readCsvRows("noise/dvv.csv").size(), 10 * 15);
        compareTables(readCsvRows("noise/mean.csv"), readCsvRows("noise/noise-truth.csv"), {{"dv_v", "dv_v", 2e-4}});
    }

    void audioTutorialGivesDocumentedResults() {
        runTutorial("audio-tutorial.md");
        QCOMPARE(readCsvRows("calls/found.csv").size(), 49);
        QCOMPARE(listGroupSizes("calls/found.csv", "kernel"), listGroupSizes("calls/calls-truth.csv", "kernel"));
        const CsvRow sync = readCsvRows("calls/sync.csv").at(0);
        LAGLENS_NEAR(parseCellNumber(sync["offset_s"]), 12.5, 0.3 / 16000);
        LAGLENS_NEAR(parseCellNumber(sync["drift_ppm"]), 150, 1);
        QCOMPARE(sync["verdict"], "match");

        const std::vector<CsvRow> unweightedDelays = readCsvRows("calls/plain.csv");
        QCOMPARE(unweightedDelays.size(), 6);
        for (const CsvRow& row : unweightedDelays) QCOMPARE(row["lag_samples"], "0");
        const std::vector<CsvRow> delays = readCsvRows("calls/delays.csv");
        for (int index = 0; const double milliseconds : {2.5, 6.0, -3.0}) {
            LAGLENS_NEAR(1000 * parseCellNumber(delays.at(index)["lag_s"]), milliseconds, 0.01);
            QCOMPARE(delays[index++]["worst_closure_samples"], "0");
        }
        const Samples response = readTraceSamples(m_scratch->path("calls/response.wav")).at(0);
        const QMap<Index, double> arrivals{{80, 0.8}, {320, -0.4}, {720, 0.2}};
        QCOMPARE(response.size(), 1601);
        for (Index lag = 0; lag < response.size(); ++lag) LAGLENS_NEAR(response[lag], arrivals.value(lag), 0.005);
    }

    void fibreTutorialGivesDocumentedResults() {
        runTutorial("fibre-arrays.md");
        const std::vector<CsvRow> events = readCsvRows("fibre/fibre-truth.csv");
        const std::vector<CsvRow> matches = readCsvRows("fibre/matches.csv");
        QCOMPARE(events.size(), 12);
        QCOMPARE(matches.size(), events.size());
        for (std::size_t index = 0; index < events.size(); ++index)
            QCOMPARE(matches[index]["sample"], events[index]["sample"]);
    }

    void surveyTutorialGivesDocumentedResults() {
        runTutorial("survey-tutorial.md");
        QCOMPARE(readCsvRows("survey/survey-truth.csv").size(), 197);
        const std::vector<CsvRow> matches = readCsvRows("survey/reviewed.csv");
        QCOMPARE(matches.size(), 218);
        QMap<QString, int> countByClass;
        for (const CsvRow& match : matches) {
            ++countByClass[match["class"]];
            QVERIFY(match["trace"].startsWith(match["site"] + '_') && match["utc"].startsWith("2024-05-04T0"));
        }
        QCOMPARE(countByClass, (QMap<QString, int>{{"trill", 64}, {"two-note", 79}, {"upsweep", 75}}));

        QMap<QString, double> thresholdByClass;
        for (const CsvRow& row : readCsvRows("survey/evaluation.csv"))
            thresholdByClass[row["class"]] = parseCellNumber(row["best_threshold"]);
        LAGLENS_NEAR(thresholdByClass["upsweep"], 0.68, 0.005);
        LAGLENS_NEAR(thresholdByClass["two-note"], 0.82, 0.005);
        LAGLENS_NEAR(thresholdByClass["trill"], 0.70, 0.005);

        // The class thresholds keep all 73 upsweeps, 58 of the 60 two-note calls and 63 of the 64 trills.
        QCOMPARE(listGroupSizes("survey/calibrated.csv", "class"), (QList<int>{58, 63, 73}));

        // There are three classes, three sites and four hours.
        QCOMPARE(readCsvRows("survey/counts.csv").size(), 36);
        QCOMPARE(QDir(m_scratch->path("survey/clips")).entryList({"*.wav"}).size(), 218);
    }

private:
    /// Runs the `sh` blocks of `page` as one script. Commands that cannot run here are in `text` blocks.
    void runTutorial(const QString& page) const {
        QString script = "PATH=\"$0:$PATH\"\n";
        for (const QString& block : readTextFile(LAGLENS_DOCS "/" + page).split("```sh\n").mid(1))
            script += block.section("```", 0, 0);
        QProcess shell;
        shell.setWorkingDirectory(m_scratch->path());
        shell.start("sh", {"-ec", script, QCoreApplication::applicationDirPath()});
        QVERIFY(shell.waitForFinished(120'000));
        QVERIFY2(shell.exitCode() == 0, shell.readAllStandardError());
    }

    std::vector<CsvRow> readCsvRows(const QString& name) const {
        return parseCsvRows(readTextFile(m_scratch->path(name)));
    }

    /// Returns how many rows of the table `name` share each value of `column`, in ascending order.
    QList<int> listGroupSizes(const QString& name, const QString& column) const {
        QMap<QString, int> sizesByGroup;
        for (const CsvRow& row : readCsvRows(name)) ++sizesByGroup[row[column]];
        QList<int> sizes = sizesByGroup.values();
        std::ranges::sort(sizes);
        return sizes;
    }

    std::unique_ptr<ScratchDirectory> m_scratch;  ///< An empty directory at the start of each test.
};

LAGLENS_TEST(TutorialsTest)

}  // namespace laglens::test

#include "tutorials_test.moc"
