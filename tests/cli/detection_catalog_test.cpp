// scan --catalog, and the way from its file to dt.cc.
#include <QDir>
#include <QJsonArray>
#include <QJsonDocument>
#include <QJsonObject>
#include <QRegularExpression>

#include "compute/core/utc.h"
#include "compute/data/catalog.h"
#include "tests/cli/program.h"

namespace laglens::test {

class DetectionCatalogTest : public QObject {
    Q_OBJECT

    ScratchDirectory m_scratch;
    std::vector<CsvRow> m_planted;  ///< The events of the example `fault`.
    QMap<QString, CsvRow> m_stations;
    const QString m_scan =
        "scan fault/fault-waveforms --picks fault/fault-templates.xml --length 1 --band 2 12 --threshold 0.4 ";
    const QString m_pairs = "pairs fault/fault-waveforms --report differential-times --band 2 12 ";

    static double computeSeconds(const QString& from, const QString& to) {
        return secondsBetween(parseUtc(from.toStdString()).value(), parseUtc(to.toStdString()).value());
    }

    std::vector<CsvRow> readRows(const QString& name) const { return parseCsvRows(readTextFile(m_scratch.path(name))); }

    /// Returns the first row of each event.
    static std::vector<CsvRow> selectEventRows(std::vector<CsvRow> rows) {
        rows.erase(std::ranges::unique(rows, {}, [](const CsvRow& row) { return row["event"]; }).begin(), rows.end());
        return rows;
    }

    QStringList readLines(const QString& name) const {
        return readTextFile(m_scratch.path(name)).split('\n', Qt::SkipEmptyParts);
    }

    /// The travel time of a planted event in the example's half-space.
    double computeTravelTime(Index event, const QString& channel, const QString& phase) const {
        const auto getPosition = [](const CsvRow& row) {
            return toEarthCentred(
                {row["latitude"].toDouble(), row["longitude"].toDouble(), row["depth_km"].toDouble()});
        };
        const CartesianPosition source = getPosition(m_planted.at(event));
        const CartesianPosition station = getPosition(m_stations.value(channel.section('.', 1, 1)));
        return std::hypot(source[0] - station[0], source[1] - station[1], source[2] - station[2]) / 5.5 *
               (phase == "S" ? 1.73 : 1);
    }

    void compareCatalogs(const QString& name, const QString& expectedName) const {
        const std::vector<CsvRow> rows = readRows(name);
        const std::vector<CsvRow> expected = readRows(expectedName);
        compareTables(rows, expected, {{"event", "event", 0}, {"magnitude", "magnitude", 1e-4}});
        QCOMPARE(rows.size(), expected.size());
        for (std::size_t row = 0; row < rows.size(); ++row) {
            QCOMPARE(rows[row]["channel"], expected[row]["channel"]);
            LAGLENS_NEAR(computeSeconds(rows[row]["time"], expected[row]["time"]), 0, 1e-5);
            LAGLENS_NEAR(computeSeconds(rows[row]["origin_time"], expected[row]["origin_time"]), 0, 1e-5);
        }
    }

    /// Writes the picks of the first detection whose rows contain `pattern`, as the table of a template.
    void writeTemplateRows(const QString& name, const QString& pattern, bool withOrigin) const {
        QString text;
        const QStringList lines = readLines("self.csv");
        for (const QString& line :
             QStringList{lines.front()} + lines.mid(1).filter(QRegularExpression("^1,.*" + pattern)))
            text +=
                (withOrigin ? line.section(',', 0, 8) : line.section(',', 0, 0) + ',' + line.section(',', 6, 8)) + '\n';
        m_scratch.writeText(name, text.toUtf8());
    }

private slots:
    void initTestCase() {
        LAGLENS_SUCCEEDS(m_scratch.run("example fault --out fault"));
        m_planted = readRows("fault/fault-hypocenters.csv");
        for (const CsvRow& row : readRows("fault/fault-stations.csv")) m_stations[row["station"]] = row;
        QVERIFY(m_planted.size() > 30);
        LAGLENS_SUCCEEDS(m_scratch.run(m_scan + "--backend cpu --catalog self.csv --out table.csv"));
    }

    void matchesReference_data() {
        QTest::addColumn<QString>("backend");
        QTest::addColumn<QString>("suffix");
        for (const char* backend : {"cpu", "cuda"}) {
            for (const char* suffix : {"", "_uh"}) QTest::addRow("%s%s", backend, suffix) << backend << suffix;
        }
    }

    void matchesReference() {
        QFETCH(QString, suffix);
        LAGLENS_SHARED_DATA(directory, "cases/seismic/detection_catalog");
        LAGLENS_FETCH_BACKEND(QFETCH);
        const QDir waveforms(suffix.isEmpty() ? directory : directory + "/../network_template_matching");
        QString command = "scan";
        for (const QString& name : waveforms.entryList({"*.mseed"})) command += " \"" + waveforms.filePath(name) + '"';
        LAGLENS_SUCCEEDS(m_scratch.run(command + " --picks \"" + directory + "/templates" + suffix +
                                       ".xml\" --band 3 15 --length 4 --before 0.5 --best-per-event 4 --refine none "
                                       "--catalog case.csv --threshold " +
                                       (suffix.isEmpty() ? "0.44" : "0.33") + backend));
        const std::vector<CsvRow> picks = readRows("case.csv");
        const std::vector<CsvRow> events = selectEventRows(picks);
        const auto expectedEvents = parseCsvRows(readTextFile(directory + "/expected_events" + suffix + ".csv"));
        compareTables(events, expectedEvents, {{"score", "score", 1e-4}, {"magnitude", "magnitude", 1e-3}});
        QCOMPARE(events.size(), expectedEvents.size());
        QMap<QString, QString> idByDetection;
        for (std::size_t index = 0; const CsvRow& expected : expectedEvents) {
            const CsvRow& event = events[index++];
            QCOMPARE(event["template"], expected["template"]);
            LAGLENS_NEAR(computeSeconds(event["origin_time"], expected["origin_utc"]), 0, 1e-4);
            LAGLENS_NEAR(event["amplitude_ratio"].toDouble() / expected["amplitude_ratio"].toDouble(), 1, 1e-3);
            idByDetection[expected["detection_utc"]] = event["event"];
        }
        const auto expectedPicks = parseCsvRows(readTextFile(directory + "/expected_picks" + suffix + ".csv"));
        QCOMPARE(picks.size(), expectedPicks.size());
        for (const CsvRow& expected : expectedPicks) {
            const auto pick = std::ranges::find_if(picks, [&](const CsvRow& row) {
                return row["event"] == idByDetection[expected["detection_utc"]] &&
                       row["channel"] == expected["channel"];
            });
            QVERIFY(pick != picks.end());
            QCOMPARE(pick->value("phase"), expected["phase"]);
            LAGLENS_NEAR(computeSeconds(pick->value("time"), expected["pick_utc"]), 0, 1e-4);
            LAGLENS_NEAR(pick->value("pick_score").toDouble(), expected["score"].toDouble(), 1e-4);
        }
    }

    /// A pick keeps the error of its template's, so it is compared with the main shock's.
    void recoversPlantedArrivalsAndMagnitudes() {
        const std::vector<CsvRow> picks = readRows("self.csv");
        QCOMPARE(selectEventRows(picks).size(), m_planted.size());
        QCOMPARE(picks.size(), 16 * m_planted.size());
        QMap<QString, double> templateErrors;
        for (const CsvRow& pick : picks) {
            const Index event = pick["event"].toInt() - 1;
            const double error = computeSeconds(m_planted[event]["origin_time"], pick["time"]) -
                                 computeTravelTime(event, pick["channel"], pick["phase"]);
            if (event == 0) templateErrors[pick["channel"] + pick["phase"]] = error;
            LAGLENS_NEAR(error, templateErrors[pick["channel"] + pick["phase"]], 0.005);
            LAGLENS_NEAR(pick["magnitude"].toDouble(), m_planted[event]["magnitude"].toDouble(), 0.05);
        }
    }

    void chunksAndShardsGiveSameCatalog_data() { addBackendRows(); }
    void chunksAndShardsGiveSameCatalog() {
        LAGLENS_FETCH_BACKEND(QFETCH);
        const QString scan = m_scan + "--chunk 100" + backend;
        LAGLENS_SUCCEEDS(m_scratch.run(scan + " --catalog chunked.csv"));
        compareCatalogs("chunked.csv", "self.csv");
        LAGLENS_SUCCEEDS(m_scratch.run(scan + " --shard 0/2 --out 0.part"));
        LAGLENS_SUCCEEDS(m_scratch.run(scan + " --shard 1/2 --out 1.part"));
        LAGLENS_SUCCEEDS(m_scratch.run("merge 0.part 1.part --catalog merged.csv" + backend));
        compareCatalogs("merged.csv", "self.csv");
        QVERIFY(QFile::remove(m_scratch.path("0.part")) && QFile::remove(m_scratch.path("1.part")));

        // The search range exceeds the margin that a scan loads otherwise.
        LAGLENS_SUCCEEDS(m_scratch.run(scan + " --pick-lag 0.6 --catalog chunked.csv"));
        LAGLENS_SUCCEEDS(m_scratch.run(m_scan + "--pick-lag 0.6 --catalog whole.csv" + backend));
        compareCatalogs("chunked.csv", "whole.csv");
    }

    void savedDictionaryGivesSameCatalog() {
        LAGLENS_SUCCEEDS(
            m_scratch.run("dictionary fault/fault-waveforms --picks fault/fault-templates.xml --length 1 --band 2 12 "
                          "--out main.json"));
        LAGLENS_SUCCEEDS(m_scratch.run(
            "scan fault/fault-waveforms --kernels main.json --band 2 12 --threshold 0.4 --catalog saved.csv"));
        compareCatalogs("saved.csv", "self.csv");
    }

    void trimmedTemplateKeepsOriginTime() {
        LAGLENS_SUCCEEDS(m_scratch.run(m_scan + "--trim main 0.05 0.1 --refine none --catalog trimmed.csv"));
        LAGLENS_NEAR(computeSeconds(readRows("trimmed.csv").at(0)["origin_time"], m_planted[0]["origin_time"]), 0,
                     1e-6);
    }

    void pickOptionsLimitPicks() {
        LAGLENS_SUCCEEDS(m_scratch.run(m_scan + "--pick-threshold 0.9999 --catalog strict.csv"));
        const std::vector<CsvRow> rows = readRows("strict.csv");
        QCOMPARE(selectEventRows(rows).size(), m_planted.size());
        QVERIFY(std::ranges::any_of(rows, [](const CsvRow& row) { return row["time"].isEmpty(); }));
        for (const CsvRow& row : rows) {
            QCOMPARE(row["time"].isEmpty(), row["magnitude"].isEmpty());
            QVERIFY(!(parseCellNumber(row["pick_score"]) < 0.9999));
        }
        // With one sample to either side, only the lag 0 is not at the edge.
        LAGLENS_SUCCEEDS(m_scratch.run(m_scan + "--pick-lag 0.01 --catalog narrow.csv"));
        QVERIFY(readRows("narrow.csv").size() < 14 * m_planted.size());
    }

    void mergesDetectionsOfOneEarthquake() {
        const ProcessResult result = m_scratch.run(
            "scan fault/fault-waveforms --picks self.csv --length 1 --band 2 12 --threshold 0.4 --catalog all.csv");
        LAGLENS_SUCCEEDS(result);
        QVERIFY(result.parseRows().size() > 10 * m_planted.size());
        const std::vector<CsvRow> events = selectEventRows(readRows("all.csv"));
        QCOMPARE(events.size(), m_planted.size());
        for (const CsvRow& event : events) QCOMPARE(event["template"], event["event"]);
    }

    void leavesOutRejectedDetections() {
        QJsonObject project =
            QJsonDocument::fromJson(readTextFile(m_scratch.path("table.csv.laglens")).toUtf8()).object();
        const CsvRow match = readRows("table.csv").at(1);
        project["reviews"] = QJsonArray{QJsonObject{
            {"kernel", "main"}, {"trace", match["trace"]}, {"time", match["utc"]}, {"verdict", "rejected"}}};
        m_scratch.writeText("reviewed.laglens", QJsonDocument(project).toJson());
        LAGLENS_SUCCEEDS(m_scratch.run("run reviewed.laglens --catalog reviewed.csv"));
        const std::vector<CsvRow> events = selectEventRows(readRows("reviewed.csv"));
        QCOMPARE(events.size(), m_planted.size() - 1);
        LAGLENS_NEAR(computeSeconds(events[1]["origin_time"], m_planted[2]["origin_time"]), 0, 0.05);
    }

    void singleChannelTemplateCountsOnlyOnItsTrace() {
        writeTemplateRows("one.csv", "FL1..HHZ,S", true);
        for (const QString options : {"", " --chunk 100"}) {
            const ProcessResult result = m_scratch.run(
                "scan fault/fault-waveforms --picks one.csv --length 2 --band 2 12 --threshold 0.5 --catalog "
                "single.csv" +
                options);
            LAGLENS_SUCCEEDS(result);
            QVERIFY2(result.errors.contains("The catalogue leaves out"), qPrintable(result.errors));
            Index plantedCount = 0;
            for (const CsvRow& pick : readRows("single.csv")) {
                QCOMPARE(pick["channel"], "XX.FL1..HHZ");
                plantedCount += std::ranges::count_if(m_planted, [&](const CsvRow& event) {
                    return std::abs(computeSeconds(event["origin_time"], pick["origin_time"])) < 0.03 &&
                           std::abs(event["magnitude"].toDouble() - pick["magnitude"].toDouble()) < 0.05;
                });
            }
            QCOMPARE(plantedCount, std::ssize(m_planted));
        }
    }

    void templateWithoutOriginGivesOnlyPicks() {
        writeTemplateRows("bare.csv", "", false);
        const QString scan =
            "scan fault/fault-waveforms --picks bare.csv --length 1 --band 2 12 --threshold 0.4 --catalog ";
        const ProcessResult result = m_scratch.run(scan + "picks-only.csv");
        LAGLENS_SUCCEEDS(result);
        QVERIFY2(result.errors.contains("no origin time"), qPrintable(result.errors));
        QCOMPARE(readRows("picks-only.csv").size(), 16 * m_planted.size());
        QCOMPARE(readRows("picks-only.csv").back()["origin_time"], "");
        QVERIFY(m_scratch.run(scan + "never.pha").errors.contains("no event has them"));
    }

    void refusesBeforeScanning_data() {
        QTest::addColumn<QString>("arguments");
        QTest::addColumn<QString>("message");
        QTest::newRow("extension") << m_scan + "--catalog never.npy" << "must end in";
        QTest::newRow("input") << m_scan + "--catalog fault/fault-templates.xml" << "input";
        QTest::newRow("spectrogram")
            << "scan fault/fault-waveforms --picks self.csv --length 8 --features spectrogram --catalog never.csv"
            << "waveform picks";
        QTest::newRow("no picks") << "scan fault/fault-waveforms --window a XX.FL1..HHZ 31 2 --catalog never.csv"
                                  << "--picks";
    }

    void refusesBeforeScanning() {
        QFETCH(QString, arguments);
        QFETCH(QString, message);
        const ProcessResult result = m_scratch.run(arguments);
        QVERIFY(result.status > 0);
        QVERIFY2(result.errors.contains(message), qPrintable(result.errors));
        QCOMPARE(result.out, "");
    }

    void everyFormatGivesPlantedDifferentialTimes_data() {
        QTest::addColumn<QString>("backend");
        QTest::addColumn<QString>("name");
        for (const char* backend : {"cpu", "cuda"}) {
            for (const char* name : {"events.xml", "events.pha", "events.csv"})
                QTest::addRow("%s %s", backend, name) << backend << name;
        }
    }

    void everyFormatGivesPlantedDifferentialTimes() {
        QFETCH(QString, name);
        LAGLENS_FETCH_BACKEND(QFETCH);
        LAGLENS_SUCCEEDS(m_scratch.run(m_scan + "--catalog " + name + backend));
        const ProcessResult result = m_scratch.run(m_pairs + "--picks " + name + backend);
        LAGLENS_SUCCEEDS(result);
        const std::vector<CsvRow> events = selectEventRows(readRows("self.csv"));
        const std::vector<CsvRow> times = result.parseRows();
        QVERIFY(times.size() > 7 * m_planted.size() * (m_planted.size() - 1));
        for (const CsvRow& row : times) {
            const auto getTravelTime = [&](const QString& id) {
                const Index event = id.toInt() - 1;
                return computeSeconds(events[event]["origin_time"], m_planted[event]["origin_time"]) +
                       computeTravelTime(event, row["trace"], row["phase"]);
            };
            LAGLENS_NEAR(row["dt_s"].toDouble(), getTravelTime(row["event1"]) - getTravelTime(row["event2"]), 0.01);
        }
    }

    void minLinksDropsSparsePairs() {
        const auto countLinks = [&](const QString& options) {
            std::vector<int> counts;
            m_scratch.run(m_pairs + "--picks self.csv --threshold 0.99 --dt-cc dt.cc " + options);
            for (const QString& line : readLines("dt.cc"))
                line.startsWith('#') ? counts.emplace_back() : ++counts.back();
            return counts;
        };
        std::vector<int> expected = countLinks("");
        QVERIFY(std::erase_if(expected, [](int count) { return count < 12; }) > 0 && !expected.empty());
        QCOMPARE(countLinks("--min-links 12"), expected);
    }

    void writesListsBesideDtCc() {
        m_scratch.writeText("named.csv",
                            readTextFile(m_scratch.path("self.csv")).replace("\n2,", "\nsecond,").toUtf8());
        m_scratch.writeText("stations.csv", readLines("fault/fault-stations.csv").first(8).join('\n').toUtf8());
        const ProcessResult result =
            m_scratch.run(m_pairs + "--picks named.csv --stations stations.csv --dt-cc named.cc");
        LAGLENS_SUCCEEDS(result);
        QVERIFY2(result.errors.contains("leaves out FL8"), qPrintable(result.errors));
        QCOMPARE(readLines("named.cc").front(), "# 1 2 0.0");
        QCOMPARE(readLines("named.cc.ids.csv").at(2), "2,second");
        QCOMPARE(readLines("named.cc.events").size(), std::ssize(m_planted));
        QCOMPARE(readLines("named.cc.events").front().simplified(),
                 "20240309 02003000 46.000000 8.000000 6.0000 2.000 0.0 0.0 0.0 1");
        QCOMPARE(readLines("named.cc.stations").size(), 7);
        QCOMPARE(readLines("named.cc.stations").front().simplified(), "FL1 46.000000 8.025819 0.0");
    }

    void familyStackGivesCatalog() {
        const ProcessResult families = m_scratch.run(
            "pairs fault/fault-waveforms --report families --picks self.csv --length 1 --band 2 12 --max-lag 0.1 "
            "--family-kernels stack.json");
        LAGLENS_SUCCEEDS(families);
        QCOMPARE(families.parseRows().front()["family_size"].toInt(), std::ssize(m_planted));
        LAGLENS_SUCCEEDS(m_scratch.run(
            "scan fault/fault-waveforms --kernels stack.json --band 2 12 --threshold 0.4 --catalog stacked.csv"));
        const std::vector<CsvRow> picks = readRows("stacked.csv");
        const std::vector<CsvRow> expected = readRows("self.csv");
        QCOMPARE(picks.size(), expected.size());
        for (const CsvRow& pick : picks) {
            const auto same = std::ranges::find_if(expected, [&](const CsvRow& row) {
                return row["event"] == pick["event"] && row["channel"] == pick["channel"] &&
                       row["phase"] == pick["phase"];
            });
            QVERIFY(same != expected.end());
            LAGLENS_NEAR(computeSeconds(pick["time"], same->value("time")), 0, 0.005);
            LAGLENS_NEAR(pick["magnitude"].toDouble(), same->value("magnitude").toDouble(), 0.05);
        }
    }
};

LAGLENS_TEST(DetectionCatalogTest)

}  // namespace laglens::test

#include "detection_catalog_test.moc"
