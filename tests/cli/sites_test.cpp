// Surveys of dated recordings in subdirectories: their sites, summaries and clips.
#include <QDir>

#include <algorithm>
#include <random>

#include "app/formats/recording.h"
#include "compute/core/utc.h"
#include "compute/data/recorder_metadata.h"
#include "tests/cli/program.h"
#include "tests/formats/encoders/encoders.h"

namespace laglens::test {

class SitesTest : public QObject {
    Q_OBJECT

    static constexpr int kRate = 8000;
    static constexpr Index kCallLength = 800;

    static std::vector<double> makeNoise(Index count, unsigned seed, int amplitude) {
        std::mt19937 generator(seed);
        std::vector<double> counts(count);
        for (double& value : counts) value = static_cast<int>(generator() % (2 * amplitude + 1)) - amplitude;
        return counts;
    }

    /// Returns 16-bit counts with the call at each of `callSeconds`.
    static std::vector<double> makeRecording(const std::vector<int>& callSeconds, Index seconds = 10) {
        std::vector<double> counts = makeNoise(seconds * kRate, 2 + callSeconds.size(), 100);
        for (const Index second : callSeconds)
            std::ranges::copy(makeNoise(kCallLength, 1, 9000), counts.begin() + second * kRate);
        return counts;
    }

    static void writePcm(const ScratchDirectory& scratch, const QString& name, const std::vector<double>& counts,
                         int channelCount = 1) {
        QDir().mkpath(QFileInfo(scratch.path(name)).path());
        std::vector<double> interleaved;
        for (const double value : counts) interleaved.insert(interleaved.end(), channelCount, value);
        scratch.writeText(name, QByteArray::fromStdString(encodeWav(interleaved, channelCount, kRate)));
    }

    static void writeSurvey(const ScratchDirectory& scratch) {
        writePcm(scratch, "call.wav", makeNoise(kCallLength, 1, 9000));
        writePcm(scratch, "survey/north/Data/20240501_055955.wav", makeRecording({1, 2, 7}));
        writePcm(scratch, "survey/south/20240501_055955.wav", makeRecording({3}));
        writePcm(scratch, "survey/south/20240502_230000.wav", makeRecording({}));
    }

    /// Returns the cells of `columns`, with commas between them and ` | ` between rows.
    static QString formatColumns(const QString& csv, const QStringList& columns) {
        QStringList rows;
        for (const CsvRow& row : parseCsvRows(csv)) {
            QStringList cells;
            for (const QString& column : columns) cells << row.value(column, "absent");
            rows << cells.join(',');
        }
        return rows.join(" | ");
    }

    static ProcessResult runScan(const ScratchDirectory& scratch, const QString& arguments) {
        return scratch.run("scan " + arguments + " --kernels call.wav --threshold 0.8 --refine none --backend cpu",
                           {"XDG_CACHE_HOME=" + scratch.path(".cache")});
    }

private slots:
    void subdirectoriesAreSites() {
        const ScratchDirectory scratch;
        writeSurvey(scratch);
        scratch.writeText("survey/README.md", "Recorders of the spring survey.\nSee the sites table.\n");
        scratch.writeText("survey/sites.csv", "site,latitude,longitude\nnorth,46.1,6.2\nsouth,46.0,6.3\n");
        scratch.writeText("survey/north/CONFIG.TXT",
                          "Device ID     : 0123\nFirmware      : AudioMoth-Firmware-Basic\n");
        scratch.writeText("survey/north/levels.txt", "3,4\n1,2\n7,0\n");
        scratch.writeText("survey/south/20240501_055955.txt", "3.0\t3.1\tcall\n");
        QVERIFY(QFile::link(scratch.path("survey"), scratch.path("survey/south/loop")));
        for (const char* arguments : {"survey", "survey/ --chunk 3", "survey --recursive"}) {
            const ProcessResult scan = runScan(scratch, arguments);
            LAGLENS_SUCCEEDS(scan);
            QCOMPARE(formatColumns(scan.out, {"site", "time_s", "utc"}),
                     "north,1,2024-05-01T05:59:56.000000Z | north,2,2024-05-01T05:59:57.000000Z | "
                     "north,7,2024-05-01T06:00:02.000000Z | south,3,2024-05-01T05:59:58.000000Z");
            QVERIFY(scan.parseRows().front()["trace"] != scan.parseRows().back()["trace"]);
        }
        QCOMPARE(formatColumns(runScan(scratch, "survey/north/Data survey/south").out, {"site"}),
                 "north | north | north | south");

        writePcm(scratch, "survey/direct.wav", makeRecording({4}));
        QVERIFY(QFile::remove(scratch.path("survey/sites.csv")));
        QCOMPARE(formatColumns(runScan(scratch, "survey").out, {"site", "time_s", "utc"}), "absent,4,");
        QCOMPARE(runScan(scratch, "survey --recursive").parseRows().size(), 5);
    }

    void datesSelectTimeRangeButKeepLags() {
        const ScratchDirectory scratch;
        writeSurvey(scratch);
        for (const QString chunk : {"", " --chunk 3"}) {
            const ProcessResult scan = runScan(
                scratch, "survey --utc-offset -3.5 --from 2024-05-01T09:29:57 --to 2024-05-01T09:30:00" + chunk);
            LAGLENS_SUCCEEDS(scan);
            QCOMPARE(formatColumns(scan.out, {"utc"}), "2024-05-01T09:29:57.000000Z | 2024-05-01T09:29:58.000000Z");
            QVERIFY2(!scan.errors.contains("no scores"), qPrintable(scan.errors));
        }
        QCOMPARE(formatColumns(scratch.run("info survey/south --utc-offset 2").out, {"start_utc"}),
                 "2024-05-01T03:59:55.000000Z | 2024-05-02T21:00:00.000000Z");

        writePcm(scratch, "pair/20240501_060000.wav", makeRecording({1}));
        writePcm(scratch, "pair/20240501_070000.wav", makeRecording({3}));
        QCOMPARE(formatColumns(scratch.run("pairs pair --refine none --backend cpu").out, {"lag_s"}), "2");
    }

    void cachedIndexKeepsDate() {
        const ScratchDirectory scratch;
        writeSurvey(scratch);
        writePcm(scratch, "20240501_060000.wav", makeRecording({61}, 70));
        for (int run = 0; run < 2; ++run) {
            QCOMPARE(formatColumns(runScan(scratch, "20240501_060000.wav --chunk 20").out, {"utc"}),
                     "2024-05-01T06:01:01.000000Z");
        }
    }

    void summaryCountsMatchesAndEffort() {
        const ScratchDirectory scratch;
        writeSurvey(scratch);
        writePcm(scratch, "survey/west/undated.wav", makeRecording({}), 2);
        const auto summarize = [&](const QString& arguments) {
            runScan(scratch, "survey --summary survey/summary.csv " + arguments);
            return formatColumns(readTextFile(scratch.path("survey/summary.csv")),
                                 {"class", "site", "date", "hour", "count", "recorded_s"});
        };
        QCOMPARE(summarize(""),
                 "call,north,2024-05-01,5,2,5 | call,north,2024-05-01,6,1,5 | call,south,2024-05-01,5,1,5 | "
                 "call,south,2024-05-01,6,0,5 | call,south,2024-05-02,23,0,10 | call,west,,,0,10");
        QCOMPARE(summarize("--summary-by hour-of-day --to 4"),
                 "call,north,,5,2,4 | call,south,,5,1,4 | call,south,,23,0,4 | call,west,,,0,4");
        QCOMPARE(summarize("--summary-by day --utc-offset -8"),
                 "call,north,2024-05-01,,3,10 | call,south,2024-05-01,,1,10 | call,south,2024-05-02,,0,10 | "
                 "call,west,,,0,10");
        const CsvRow row = parseCsvRows(readTextFile(scratch.path("survey/summary.csv"))).front();
        QCOMPARE(row["utc"], "2024-05-01T08:00:00.000000Z");
        QCOMPARE(row["count_per_hour"], "1080");
    }

    void clipsHoldRawSamplesAndAreNotRescanned() {
        const ScratchDirectory scratch;
        writeSurvey(scratch);
        const QString arguments = "survey --clips survey/clips --band 300 3000 --resample 6400 --clip-margin 1.5";
        for (int run = 0; run < 2; ++run) {
            const ProcessResult scan = runScan(scratch, arguments);
            LAGLENS_SUCCEEDS(scan);
            QCOMPARE(scan.parseRows().size(), 4);
        }
        const QDir directory(scratch.path("survey/clips"));
        QCOMPARE(directory.entryList(QDir::Files),
                 (QStringList{"call_north_20240501_055955_1.000s.wav", "call_north_20240501_055955_2.000s.wav",
                              "call_north_20240501_055955_7.000s.wav", "call_south_20240501_055955_3.000s.wav"}));
        const Trace clip =
            formats::readRecording(directory.filePath("call_south_20240501_055955_3.000s.wav")).traces.at(0);
        QCOMPARE(clip.recorder->sampleFormat, SampleFormat::Int16);
        QCOMPARE(getRecordedStart(clip), parseUtc("2024-05-01T05:59:56.5"));
        QCOMPARE(clip.samplesIn({0, clip.length()}).toDoubles(),
                 readTraceSamples(scratch.path("survey/south/20240501_055955.wav"))
                     .at(0)
                     .slice({12'000, 36'800})
                     .toDoubles());
        QCOMPARE(scratch.run("info survey/clips").parseRows().size(), 4);
    }

    void clipsHaveSafeNamesAndReplaceNoRecording() {
        const ScratchDirectory scratch;
        writeSurvey(scratch);
        writePcm(scratch, "stereo.wav", makeRecording({2}), 2);
        const QString arguments =
            "scan stereo.wav --channels 0 --window \"../a b*\" stereo:0 2 0.1 --threshold 0.8 --backend cpu --clips ";
        LAGLENS_SUCCEEDS(scratch.run(arguments + "out/clips"));
        QCOMPARE(readTraceSamples(scratch.path("out/clips/a_b_stereo_2.000s.wav")).size(), 2);

        writePcm(scratch, "own/a_b_stereo_2.000s.wav", {1, 2, 3});
        const ProcessResult refused = scratch.run(arguments + "own");
        QCOMPARE(refused.status, 1);
        QCOMPARE(readTraceSamples(scratch.path("own/a_b_stereo_2.000s.wav")).at(0).size(), 3);
        QVERIFY(scratch.run(arguments + "call.wav").errors.contains("not a writable directory"));
    }

    void alignedRecordingKeepsSampleFormat() {
        const ScratchDirectory scratch;
        const std::vector<double> counts = makeNoise(Index{6} * kRate, 5, 9000);
        writePcm(scratch, "20240501_060000.wav", counts);
        writePcm(scratch, "20240501_090000.wav", {counts.begin() + kRate, counts.end()});
        const ProcessResult sync = scratch.run(
            "pairs 20240501_060000.wav 20240501_090000.wav --report sync --aligned aligned.wav --backend cpu");
        LAGLENS_SUCCEEDS(sync);
        LAGLENS_NEAR(parseCellNumber(sync.parseRows().at(0)["offset_s"]), 1.0, 1e-5);
        const Trace aligned = formats::readRecording(scratch.path("aligned.wav")).traces.at(0);
        QCOMPARE(aligned.recorder->sampleFormat, SampleFormat::Int16);
        QCOMPARE(getRecordedStart(aligned), parseUtc("2024-05-01T06:00:00"));
    }
};

LAGLENS_TEST(SitesTest)

}  // namespace laglens::test

#include "sites_test.moc"
