#include <QDir>

#include <cmath>
#include <numbers>

#include "tests/cli/program.h"
#include "tests/formats/encoders/catalog_files.h"
#include "tests/reference/random.h"

using namespace laglens;
using namespace laglens::test;

namespace {

/// A segment of a channel whose waveform depends only on `seed` and has a period of one minute.
struct ChannelSegment {
    QString id;
    unsigned seed = 1;
    double startSeconds = 0;
    double lengthSeconds = 30;
    int rate = 100;
};

QByteArray encodeChannelSegment(const ChannelSegment& segment) {
    reference::Random random(segment.seed);
    std::vector<double> counts(std::llround(segment.lengthSeconds * segment.rate));
    for (int tone = 0; tone < 60; ++tone) {
        const double frequency = random.nextInt(60, 900) / 60.0;
        const double phase = random.nextInt(0, 628) / 100.0;
        for (std::size_t index = 0; index < counts.size(); ++index) {
            const double seconds = segment.startSeconds + 1.0 * index / segment.rate;
            counts[index] += std::round(1000 * std::sin(2 * std::numbers::pi * frequency * seconds + phase));
        }
    }
    return QByteArray::fromStdString(
        encodeSeedChannel(segment.id.toStdString(), counts, segment.startSeconds, segment.rate));
}

void writeChannelSegments(const ScratchDirectory& directory, const QString& name,
                          const std::vector<ChannelSegment>& segments) {
    QByteArray bytes;
    for (const ChannelSegment& segment : segments) bytes += encodeChannelSegment(segment);
    directory.writeText(name, bytes);
}

void writePicksAtTenSeconds(const ScratchDirectory& directory, const QStringList& ids) {
    QString text = "event,channel,phase,time\n";
    for (const QString& id : ids) text += "1," + id + ",P,2020-02-29T12:00:10Z\n";
    directory.writeText("picks.csv", text.toUtf8());
}

QString joinColumn(const ProcessResult& result, const QString& column) {
    QStringList cells;
    for (const CsvRow& row : result.parseRows()) cells << row[column];
    return result.status == 0 ? cells.join(' ') : result.errors;
}

}  // namespace

class TraceMatchingTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void matchesPicksAndWindowsById_data() {
        QTest::addColumn<QString>("id");
        QTest::addColumn<QString>("expected");
        const auto addRow = [](const char* id, const char* expected) { QTest::newRow(id) << id << expected; };
        addRow("XX.AAA.--.HHZ", "XX.AAA..HHZ");
        addRow("xx.aaa..hhn", "XX.AAA..HHN");
        addRow("XX.AAA..HH", "XX.AAA..HHN XX.AAA..HHZ");
        addRow("XX.AAA..?HZ", "XX.AAA..EHZ XX.AAA..HHZ");
        addRow("XX.AAA.", "XX.AAA..EHZ XX.AAA..HHN XX.AAA..HHZ");
        addRow("aaa", "XX.AAA..EHZ XX.AAA..HHN XX.AAA..HHZ");
        addRow(".AAA..EHZ", "XX.AAA..EHZ");
        addRow("XX.AAA.00.HHZ", "XX.AAA..HHZ");
        addRow("12", "XX.0012.00.HHZ XX.0012.10.HHZ");
        addRow("XX.12.0.HHZ", "XX.0012.00.HHZ");
        addRow("YY.BBB", "YY.BBB..HHZ");
    }

    void matchesPicksAndWindowsById() {
        QFETCH(QString, id);
        QFETCH(QString, expected);
        const ScratchDirectory directory;
        writeStations(directory);
        writePicksAtTenSeconds(directory, {id});
        for (const QString& source : {QString("--picks picks.csv"), "--window k " + id + " 10 2"}) {
            LAGLENS_SUCCEEDS(directory.run("dictionary all.mseed --out k.json " + source));
            QStringList names;
            for (const QString& text : readTextFile(directory.path("k.json")).split("\"trace\":\"").mid(1))
                names << text.section('"', 0, 0);
            names.sort();
            QCOMPARE(names.join(' '), expected);
        }
    }

    void reportsEachCauseOfAnUnusedPick() {
        const ScratchDirectory directory;
        writeStations(directory);
        writePicksAtTenSeconds(directory, {"XX.AAA..HHZ", "XX.AAA.10.HHZ", "XX.NONE..HHZ", "BBB", "XX.0012..HHZ"});
        const ProcessResult result = directory.run("scan all.mseed --picks picks.csv --top 1");
        QCOMPARE(joinColumn(result, "trace"), "XX.AAA..HHZ");
        QVERIFY(result.errors.contains("2 picks whose id matches no trace: XX.AAA.10.HHZ, XX.NONE..HHZ"));
        QVERIFY(result.errors.contains("2 picks whose id is ambiguous"));
        QVERIFY(result.errors.contains("matches XX.BBB..HHZ, YY.BBB..HHZ"));
        QVERIFY(!result.errors.contains("no whole window"));

        writePicksAtTenSeconds(directory, {"NONE"});
        const ProcessResult failure = directory.run("scan all.mseed --picks picks.csv");
        QVERIFY(failure.status > 0 && failure.errors.contains("matches no trace: NONE"));
        const ProcessResult ambiguous = directory.run("scan all.mseed --window k XX.0012..HHZ 10 2");
        QVERIFY(ambiguous.status > 0 && ambiguous.errors.contains("ambiguous"));
    }

    void matchesTemplateChannelsById() {
        const ScratchDirectory directory;
        writeStations(directory);
        writeChannelSegments(directory, "k.mseed", {{"XX.aaa.--.HHZ", 1, 10, 2}, {"XX.BBB.00.HHZ", 6, 11, 2}});
        QCOMPARE(joinColumn(directory.run("scan all.mseed --kernels k.mseed --threshold 0.99"), "channels"), "2");

        writeChannelSegments(directory, "k.mseed", {{"XX.AAA..HHZ", 1, 10, 2}, {"XX.0012..HHZ", 4, 11, 2}});
        const ProcessResult result = directory.run("scan all.mseed --kernels k.mseed --threshold 0.99");
        QCOMPARE(joinColumn(result, "channels"), "1");
        QVERIFY(result.errors.contains("matches XX.0012.00.HHZ, XX.0012.10.HHZ"));
    }

    void readsTwoWindowsOfOneIdAsTwoChannels() {
        const ScratchDirectory directory;
        writeStations(directory);
        for (const double secondStart : {13.0, 11.0}) {
            writeChannelSegments(directory, "k.mseed", {{"XX.AAA..HHZ", 1, 10, 2}, {"XX.AAA..HHZ", 1, secondStart, 2}});
            const ProcessResult result = directory.run("scan all.mseed --kernels k.mseed --threshold 0.99");
            QCOMPARE(joinColumn(result, "channels"), "2");
            QCOMPARE(joinColumn(result, "sample"), "1000");
        }
    }

    void matchesChannelAcrossEpochs_data() {
        QTest::addColumn<QString>("laterId");
        QTest::addColumn<int>("laterRate");
        QTest::newRow("lower rate") << "XX.AAA..HHZ" << 50;
        QTest::newRow("higher rate") << "XX.AAA..HHZ" << 200;
        QTest::newRow("location") << "XX.AAA.00.HHZ" << 100;
        QTest::newRow("location and rate") << "XX.AAA.00.HHZ" << 80;
    }

    void matchesChannelAcrossEpochs() {
        QFETCH(QString, laterId);
        QFETCH(int, laterRate);
        const ScratchDirectory directory;
        writeChannelSegments(directory, "a.mseed", {{"XX.AAA..HHZ", 1, 0, 60}, {laterId, 1, 60, 30, laterRate}});
        writeChannelSegments(directory, "b.mseed", {{"XX.BBB..HHZ", 2, 0, 90}});
        writePicksAtTenSeconds(directory, {"XX.AAA..HHZ", "XX.BBB..HHZ"});
        for (const char* options : {"", "--chunk 20 --band 2 10", "--channels HHZ --resample 50"}) {
            const ProcessResult result =
                directory.run(QString("scan a.mseed b.mseed --picks picks.csv --threshold 0.95 ") + options);
            QCOMPARE(joinColumn(result, "channels"), "2 2");
            LAGLENS_NEAR(parseCellNumber(result.parseRows()[1]["time_s"]), 69.75, 0.011);
        }

        writeChannelSegments(directory, "k.mseed", {{"XX.AAA..HHZ", 1, 10, 2}, {"XX.BBB..HHZ", 2, 11, 2}});
        const ProcessResult fromFile = directory.run("scan a.mseed b.mseed --kernels k.mseed --threshold 0.95");
        QCOMPARE(joinColumn(fromFile, "channels"), "2 2");

        directory.writeText("events.csv", "event,origin_time\n1,2020-02-29T12:00:08Z\n2,2020-02-29T12:01:08.25Z\n");
        directory.writeText("picks.csv",
                            "event,channel,phase,time\n1,XX.AAA..HHZ,P,2020-02-29T12:00:10Z\n"
                            "2,XX.AAA..HHZ,P,2020-02-29T12:01:10.04Z\n");
        const ProcessResult times =
            directory.run("pairs a.mseed --picks picks.csv --events events.csv --report differential-times");
        LAGLENS_NEAR(parseCellNumber(joinColumn(times, "dt_s")), 0.25, 0.001);
    }

    void keepsReferencesToALaterEpoch() {
        const ScratchDirectory directory;
        writeChannelSegments(directory, "a.mseed",
                             {{"XX.AAA..HHZ", 1, 0, 60}, {"XX.AAA..HHZ", 1, 60, 30, 50}, {"XX.BBB..HHZ", 2, 0, 90}});
        directory.writeText("picks.csv", "event,channel,phase,time\n1,XX.AAA..HHZ@50Hz,P,5\n1,XX.BBB..HHZ,P,66\n");
        for (const QByteArray time : {"4.75", "\"2020-02-29T12:01:04.75Z\""}) {
            directory.writeText("job.laglens", R"({"format": "laglens project", "version": 1, "analysis": "scan",
                "inputs": ["a.mseed"], "picks": ["picks.csv"], "parameters": {"threshold": "0.95"},
                "edits": {"1": {"weights": {"XX.AAA..HHZ@50Hz": 2}}},
                "reviews": [{"kernel": "1", "trace": "XX.AAA..HHZ@50Hz", "verdict": "rejected", "time": )" +
                                                   time + "}]}");
            const ProcessResult result = directory.run("run job.laglens");
            QCOMPARE(joinColumn(result, "sample"), "475 6475");
            QCOMPARE(joinColumn(result, "review"), " rejected");
        }
    }

    void countsPickSecondsFromEachTraceStart() {
        const ScratchDirectory directory;
        writeChannelSegments(directory, "a.mseed", {{"XX.AAA..HHZ", 1, 0, 10}, {"XX.BBB..HHZ", 2, 30, 90}});
        directory.writeText("events.csv", "event,origin_time\n1,2020-02-29T12:00:38Z\n2,2020-02-29T12:01:38.25Z\n");
        directory.writeText("picks.csv", "event,channel,phase,time\n1,BBB,P,10\n2,BBB,P,70.04\n");
        const ProcessResult times =
            directory.run("pairs a.mseed --picks picks.csv --events events.csv --report differential-times");
        LAGLENS_NEAR(parseCellNumber(joinColumn(times, "dt_s")), 0.25, 0.001);
    }

    void matchesAnIdWithoutALocation() {
        const ScratchDirectory directory;
        writeStations(directory);
        const ProcessResult result = directory.run("scan all.mseed --window k XX.AAA.HHN 10 2 --threshold 0.99");
        QCOMPARE(joinColumn(result, "trace"), "XX.AAA..HHN");
        QVERIFY(!result.parseRows().front().contains("channels"));
    }

    void cutsWindowsFromTheCutFromRecording() {
        const ScratchDirectory directory;
        reference::Random random(1);
        const std::vector<double> source = random.makeNoise(1000, 0.1);
        std::vector<double> signal = random.makeNoise(1000, 0.1);
        std::copy_n(source.begin() + 100, 100, signal.begin() + 700);
        QVERIFY(QDir(directory.path()).mkdir("annotated"));
        directory.writeWav("annotated/take.wav", {source}, 100);
        directory.writeWav("stereo.wav", {source, source}, 100);
        directory.writeWav("take.wav", {signal}, 100);
        directory.writeText("labels.txt", "1.0\t2.0\tcall\n");
        for (const char* options : {"annotated/take.wav --windows labels.txt", "annotated/take.wav --window k take 1 1",
                                    "stereo.wav --windows labels.txt", "stereo.wav --mix --window k stereo 1 1"}) {
            const ProcessResult result = directory.run(QString("scan take.wav --threshold 0.9 --cut-from ") + options);
            QCOMPARE(joinColumn(result, "sample"), "700");
        }
    }

private:
    static void writeStations(const ScratchDirectory& directory) {
        writeChannelSegments(directory, "all.mseed",
                             {{"XX.AAA..HHZ", 1},
                              {"XX.AAA..HHN", 2},
                              {"XX.AAA..EHZ", 3},
                              {"XX.0012.00.HHZ", 4},
                              {"XX.0012.10.HHZ", 5},
                              {"XX.BBB..HHZ", 6},
                              {"YY.BBB..HHZ", 7}});
    }
};

LAGLENS_TEST(TraceMatchingTest)
#include "trace_matching_test.moc"
