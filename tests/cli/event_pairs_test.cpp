// Differential times and families from tables of picks.
#include <QJsonArray>
#include <QJsonDocument>
#include <QJsonObject>

#include <random>

#include "app/formats/seismic/sac_writer.h"
#include "compute/core/utc.h"
#include "tests/cli/program.h"

namespace laglens::test {

/// Four events with origins at 8, 18, 28 and 38 s. Odd and even events differ in waveform; so do all channels. Each has
/// onsets 2 s and 5 s after its origin, and event N arrives N - 1 samples late.
class EventPairsTest : public QObject {
    Q_OBJECT

    ScratchDirectory m_scratch;

    static QByteArray formatTime(int event, double travelTime) {
        return QByteArray::fromStdString(formatUtc(*addSeconds(*parseUtc("2024-01-01"), 10 * event - 2 + travelTime)));
    }

    static QByteArray formatPick(int event, const QByteArray& station, const QByteArray& phase, double travelTime) {
        return QByteArray::number(event) + ',' + station + ',' + phase + ',' + formatTime(event, travelTime) + '\n';
    }

    void writeChannel(const std::string& id, unsigned seed, float noiseLevel) const {
        std::mt19937 random(seed);
        std::normal_distribution<float> normal;
        std::vector<float> samples(5000);
        for (float& sample : samples) sample = noiseLevel * normal(random);
        for (int event = 1; event <= 4; ++event) {
            random.seed(100 * seed + event % 2);
            normal.reset();
            for (const int onset : {0, 300}) {
                for (int index = 0; index < 60; ++index)
                    samples[1000 * event + onset + event - 1 + index] += normal(random);
            }
        }
        Trace trace = Trace::of(id, Samples(std::move(samples)));
        trace.rate = 100;
        trace.start = parseUtc("2024-01-01");
        formats::OutputFile file(m_scratch.path(QString::fromStdString(id + ".sac")));
        formats::writeSac(file, trace);
        file.commit();
    }

    ProcessResult runWithPicks(const QString& command, const QByteArray& picks) const {
        m_scratch.writeText("picks.csv", "event,channel,phase,time\n" + picks);
        return m_scratch.run(command + " XX.A..HHN.sac XX.A..HHZ.sac XX.B..HHZ.sac --picks picks.csv");
    }

    ProcessResult measureTimes(const QByteArray& picks, const QString& options = {}) const {
        return runWithPicks("pairs --report differential-times --events events.csv --dt-cc dt.cc " + options, picks);
    }

    std::vector<QStringList> readMeasurements() const {
        std::vector<QStringList> lines;
        for (const QString& line : readTextFile(m_scratch.path("dt.cc")).split('\n', Qt::SkipEmptyParts)) {
            if (!line.startsWith('#')) lines.push_back(line.split(' ', Qt::SkipEmptyParts));
        }
        return lines;
    }

private slots:
    void initTestCase() {
        writeChannel("XX.A..HHN", 1, 0.3F);
        writeChannel("XX.A..HHZ", 2, 0.15F);
        writeChannel("XX.B..HHZ", 3, 0.1F);
        QByteArray events = "event,origin_time\n";
        for (int event = 1; event <= 4; ++event)
            events += QByteArray::number(event) + ',' + formatTime(event, 0) + '\n';
        m_scratch.writeText("events.csv", events);
    }

    void pairsEquivalentPhases_data() {
        QTest::addColumn<QString>("firstLabel");
        QTest::addColumn<QString>("secondLabel");
        QTest::addColumn<QString>("expectedPhases");
        const auto addRow = [](const char* first, const char* second, const char* expected) {
            QTest::addRow("%s-%s", first, second) << first << second << expected;
        };
        addRow("p", "P", "PS");
        addRow("P", "Pn", "PS");
        addRow("iPg", "PG", "PS");
        addRow("Pn", "Pg", "S");
        for (const char* label : {"pP", "sP", "PmP", "PcP", "PP", "SmS", "IAML"}) addRow(label, label, "S");
    }

    void pairsEquivalentPhases() {
        QFETCH(QString, firstLabel);
        QFETCH(QString, secondLabel);
        QFETCH(QString, expectedPhases);
        const ProcessResult result =
            measureTimes(formatPick(1, "B", firstLabel.toUtf8(), 2) + formatPick(3, "B", secondLabel.toUtf8(), 2) +
                         formatPick(1, "B", "Sg", 5) + formatPick(3, "B", "s", 5));
        LAGLENS_SUCCEEDS(result);
        QString phases;
        for (const QStringList& line : readMeasurements()) {
            phases += line[3];
            LAGLENS_NEAR(line[1].toDouble(), -0.02, 0.002);
        }
        QCOMPARE(phases, expectedPhases);
    }

    void measuresGenericPhasesOnceAlongsideBranches() {
        const ProcessResult result = measureTimes(formatPick(1, "B", "P", 2) + formatPick(3, "B", "P", 2) +
                                                  formatPick(2, "B", "Pg", 2) + formatPick(4, "B", "Pn", 2));
        LAGLENS_SUCCEEDS(result);
        QCOMPARE(result.parseRows().size(), 1);
        QCOMPARE(result.parseRows()[0]["event2"], "3");
    }

    void writesBestComponentWithDefaultWeight() {
        for (const auto& [options, exponent] : {std::pair("", 2), std::pair("--dt-format growclust", 1),
                                                std::pair("--dt-format growclust --dt-weight cc2", 2)}) {
            const ProcessResult result = measureTimes(formatPick(1, "A", "P", 2) + formatPick(3, "A", "P", 2), options);
            LAGLENS_SUCCEEDS(result);
            const std::vector<CsvRow> rows = result.parseRows();
            QCOMPARE(rows.size(), 2);
            QVERIFY(parseCellNumber(rows[1]["score"]) > parseCellNumber(rows[0]["score"]));
            QCOMPARE(readMeasurements().size(), 1);
            LAGLENS_NEAR(readMeasurements()[0][2].toDouble(), std::pow(parseCellNumber(rows[1]["score"]), exponent),
                         1e-4);
        }
    }

    void interpretsNumericPickTimes() {
        for (const char* picks : {"1,B,P,2\n3,B,P,2\n", "1,B,P,10\n3,B,P,30\n"}) {
            const ProcessResult result = measureTimes(picks);
            LAGLENS_SUCCEEDS(result);
            QCOMPARE(result.parseRows().size(), 1);
            LAGLENS_NEAR(parseCellNumber(result.parseRows()[0]["dt_s"]), -0.02, 0.002);
        }
        const ProcessResult result = measureTimes("1,B,P,7\n3,B,P,30\n");
        QVERIFY(result.status > 0);
        QVERIFY2(result.errors.contains("event 1 on B has the time 7"), qPrintable(result.errors));
    }

    void cutsNoWindowAtAmplitudePicks() {
        const ProcessResult result = runWithPicks(
            "pairs", formatPick(1, "B", "P", 2) + formatPick(3, "B", "P", 2) + formatPick(1, "B", "IAML", 5) +
                         formatPick(1, "B", "IAML", 6) + formatPick(3, "B", "AML", 5));
        LAGLENS_SUCCEEDS(result);
        QCOMPARE(result.parseRows().size(), 1);
        QVERIFY2(result.errors.contains("2 amplitude picks"), qPrintable(result.errors));
    }

    void groupsEventsAcrossStations() {
        QByteArray picks;
        for (int event = 1; event <= 4; ++event) {
            picks += formatPick(event, "A", "P", 2);
            if (event != 4) picks += formatPick(event, "B", event == 1 ? "Sg" : "S", 5);
        }
        const ProcessResult result = runWithPicks("pairs --report families --length 1 --family-kernels k.json", picks);
        LAGLENS_SUCCEEDS(result);
        QStringList members;
        for (const CsvRow& row : result.parseRows()) members << row["item"] + " in " + row["family"];
        QCOMPARE(members, (QStringList{"1 in 1", "2 in 2", "3 in 1", "4 in 2"}));

        const QJsonDocument dictionary = QJsonDocument::fromJson(readTextFile(m_scratch.path("k.json")).toUtf8());
        const QJsonArray channels = dictionary["kernels"][0]["channels"].toArray();
        QCOMPARE(channels.size(), 3);
        QCOMPARE(channels[2]["trace"].toString(), "XX.B..HHZ");
        LAGLENS_NEAR(channels[2]["offset_s"].toDouble(), 3, 1e-6);
        const ProcessResult scan =
            m_scratch.run("scan XX.A..HHN.sac XX.A..HHZ.sac XX.B..HHZ.sac --kernels k.json --threshold 0.7");
        LAGLENS_SUCCEEDS(scan);
        QCOMPARE(scan.parseRows().size(), 4);
    }
};

LAGLENS_TEST(EventPairsTest)

}  // namespace laglens::test

#include "event_pairs_test.moc"
