// Compares chunked scans with the same scans in memory.
#include <sys/resource.h>

#include <QDir>
#include <QRegularExpression>

#include "app/formats/lazy_recording.h"
#include "compute/data/lazy_samples.h"
#include "tests/archive/generator/generated_archive.h"
#include "tests/cli/program.h"
#include "tests/formats/encoders/encoders.h"
#include "tests/reference/random.h"

using namespace laglens;
using namespace laglens::test;

class LongRecordTest : public QObject {
    Q_OBJECT

    ScratchDirectory m_scratch;

    void writeBytes(const QString& name, const std::string& bytes) const {
        QDir(m_scratch.path()).mkpath(QFileInfo(name).path());
        m_scratch.writeText(name, QByteArray::fromStdString(bytes));
    }

    /// Returns noise on a linear trend, with a constant range and a high-amplitude burst.
    static std::vector<double> makeEdgeCaseCounts(Index count, unsigned seed) {
        std::vector<double> counts = reference::Random(seed).makeNoise(count, 100);
        for (Index index = 0; index < count; ++index) counts[index] = std::round(counts[index] + index / 30.0);
        std::fill_n(counts.begin() + count / 2, count / 20, 7);
        for (Index index = count / 4; index < count / 4 + 50; ++index) counts[index] *= 50;
        return counts;
    }

    /// Writes one channel as files that are contiguous, overlap, conflict and start between samples, and two more
    /// channels multiplexed in one file.
    void writeSeedFiles() const {
        const std::vector<double> counts = makeEdgeCaseCounts(120'000, 1);
        const auto sliceCounts = [&](Index first, Index end) { return std::span(counts).subspan(first, end - first); };
        writeBytes("seed/a.mseed", SeedFile{}.encode(sliceCounts(0, 40'000)));
        writeBytes("seed/b.mseed", SeedFile{.seconds = 400}.encode(sliceCounts(40'000, 70'000)));
        writeBytes("seed/c.mseed", SeedFile{.version = 3, .seconds = 699}.encode(sliceCounts(69'900, 90'000)));
        writeBytes("seed/d.mseed", SeedFile{.seconds = 899}.encode(sliceCounts(90'000, 100'000)));
        writeBytes("seed/e.mseed", SeedFile{.seconds = 1100.003}.encode(sliceCounts(100'000, 120'000)));
        // The silence of the other channels is a filled gap. This one's has faint noise, so it has scores.
        std::vector<double> northCounts = makeEdgeCaseCounts(40'000, 2);
        for (Index index = 20'000; const double noise : reference::Random(9).makeNoise(2000, 5))
            northCounts[index++] += std::round(noise);
        const auto north = SeedFile{.channel = "HHN", .rate = 40, .seconds = 3}.encodeRecords(northCounts);
        const auto east = SeedFile{.channel = "HHE", .seconds = 0.504}.encodeRecords(makeEdgeCaseCounts(90'000, 3));
        std::string multiplexed;
        for (std::size_t index = 0; index < east.size(); ++index)
            multiplexed += east[index] + (index < north.size() && index != 30 ? north[index] : "");
        writeBytes("seed/f.mseed", multiplexed);
    }

    static double evaluateEventWaveform(double seconds) {
        return 1e4 * std::exp(-4 * seconds * seconds) * std::sin(seconds * (20 + 9 * seconds));
    }

    /// Writes files of 100 s, each starting 3 ms after the previous one ends, with an event across each boundary and
    /// one in the middle of each file.
    void writeClockStepFiles() const {
        for (int file = 0; file < 12; ++file) {
            std::vector<double> counts = reference::Random(file).makeNoise(10'000, 20);
            const double start = file * 100.003;
            for (int index = 0; index < 10'000; ++index)
                counts[index] =
                    std::round(counts[index] + evaluateEventWaveform(std::remainder(start + index / 100.0, 50)));
            writeBytes(QString("stepping/%1.mseed").arg(file), SeedFile{.seconds = start}.encode(counts));
        }
    }

    /// The key is the kernel, trace and sample.
    static QMap<QString, CsvRow> indexRowsByKey(const ProcessResult& result) {
        QMap<QString, CsvRow> rows;
        for (const CsvRow& row : result.parseRows())
            rows[row["kernel"] + ' ' + row["trace"] + ' ' + row["sample"]] = row;
        return rows;
    }

    static void compareRows(const CsvRow& actual, const CsvRow& expected) {
        QCOMPARE(actual.keys(), expected.keys());
        for (const QString& column : actual.keys()) {
            if (column == "utc" || column == "kernel" || column == "trace") continue;
            const double value = parseCellNumber(expected[column]);
            LAGLENS_NEAR(parseCellNumber(actual[column]), value,
                         column == "time_s" ? 1e-3 : 2e-4 * std::max(std::abs(value), 1.0));
        }
    }

    /// Sets RLIMIT_RSS (`ulimit -m`), which laglens reads but the operating system does not enforce.
    ProcessResult runWithMemoryLimit(rlim_t maxBytes, const QString& arguments) const {
        rlimit originalLimit{};
        getrlimit(RLIMIT_RSS, &originalLimit);
        const rlimit reducedLimit{maxBytes, originalLimit.rlim_max};
        setrlimit(RLIMIT_RSS, &reducedLimit);
        ProcessResult result = m_scratch.run(arguments);
        setrlimit(RLIMIT_RSS, &originalLimit);
        return result;
    }

    LazySamples openLazySamples(const QString& name, Index fileCount) const {
        return formats::openLazyRecording(m_scratch.path(name), {}, fileCount)
            .recording.traces.at(0)
            .segments.at(0)
            .samples;
    }

private Q_SLOTS:
    void initTestCase_data() { addBackendRows(); }

    void initTestCase() {
        qputenv("XDG_CACHE_HOME", QFile::encodeName(m_scratch.path("cache")));
        const GeneratedArchive archive{
            .dayCount = 2, .channelCount = 4, .rate = 1, .kernelCount = 2, .eventSpacing = 7000};
        archive.write(m_scratch.path());
        QVERIFY(QFile::remove(m_scratch.path("archive/" + archive.getCorruptFilePath())));
        writeSeedFiles();
        writeClockStepFiles();
        std::vector<double> withMissingSamples = makeEdgeCaseCounts(250'000, 4);
        writeBytes("big.sac", SacFile{.order = std::endian::big}.encode(withMissingSamples));
        withMissingSamples[70'000] = withMissingSamples[70'010] = withMissingSamples[200'000] = NAN;
        writeBytes("holed.npy", encodeNpy("<f4", "(250000,)", withMissingSamples));
        std::vector<double> silent(100'000);
        std::ranges::copy(makeEdgeCaseCounts(9000, 5), silent.begin());
        writeBytes("silent.sac", SacFile{}.encode(silent));
        writeBytes("silent.npy", encodeNpy("<f4", "(100000,)", silent));
        m_scratch.writeWav("sound.wav",
                           {reference::Random(6).makeNoise(400'000), reference::Random(7).makeNoise(400'000)}, 8000);
    }

    void findsEventsAcrossClockStepsBetweenFiles() {
        LAGLENS_FETCH_BACKEND(QFETCH_GLOBAL);
        for (const QString options : {"", "--band 1 10", "--resample 400 --band 1 10", "--resample 40"}) {
            for (const QString chunk : {"", " --chunk 70"}) {
                const auto rows = m_scratch
                                      .run("scan stepping --window a XX.TEST.00.HHZ 49 2 --threshold 0.9 " + options +
                                           chunk + backend)
                                      .parseRows();
                QCOMPARE(rows.size(), 23);
                for (int event = 1; const CsvRow& row : rows) {
                    // An event across a file boundary spans both clock offsets, so its tolerance is larger.
                    LAGLENS_NEAR(parseCellNumber(row["time_s"]), 50 * event - 1, event % 2 == 0 ? 0.01 : 0.0005);
                    ++event;
                }
            }
        }
    }

    void differentialTimeIncludesClockStep() {
        m_scratch.writeText("origins.csv", "event,origin_time\n1,2020-02-29T12:00:45\n2,2020-02-29T12:01:35\n");
        m_scratch.writeText("picks.csv",
                            "event,channel,phase,time\n1,XX.TEST.00.HHZ,P,50.3\n2,XX.TEST.00.HHZ,P,100.1\n");
        const auto rows = m_scratch
                              .run(
                                  "pairs stepping --report differential-times --picks picks.csv --events origins.csv "
                                  "--before 0.2 --length 0.7 --max-lag 0.4")
                              .parseRows();
        QCOMPARE(rows.size(), 1);
        LAGLENS_NEAR(parseCellNumber(rows[0]["dt_s"]), 0, 0.0005);
    }

    void silenceAcrossClockStepScoresZeroInChunks() {
        LAGLENS_FETCH_BACKEND(QFETCH_GLOBAL);
        std::vector<double> counts = makeEdgeCaseCounts(6000, 8);
        std::fill_n(counts.begin() + 2700, 600, 0);
        writeBytes("slip/a.mseed", SeedFile{}.encode(std::span(counts).first(3000)));
        writeBytes("slip/b.mseed", SeedFile{.seconds = 30.0045}.encode(std::span(counts).last(3000)));
        const ProcessResult result = m_scratch.run(
            "scan slip --window a XX.TEST.00.HHZ 9 1 --resample 250 --band 1 10 --threshold 0.01 --chunk 17" + backend);
        QVERIFY(result.parseRows().size() > 20);
        for (const CsvRow& row : result.parseRows()) QVERIFY(std::abs(parseCellNumber(row["time_s"]) - 29.5) > 2.4);
    }

    void chunkedScanMatchesInMemoryScan_data() {
        QTest::addColumn<QString>("arguments");
        QTest::addColumn<int>("minRowCount");
        const auto addRow = [](const char* name, const QString& arguments, int minRowCount) {
            QTest::newRow(name) << arguments << minRowCount;
        };
        const QString network = "archive --windows templates.csv --chunk 5000 ";
        addRow("network", network, 15);
        addRow("network, filtered", network + "--band 0.04 0.3 --threshold 4.5mad", 100);
        addRow("network with slack", network + "--slack 2 --threshold 0.115 --min-channels 1 --best-per-event 300", 50);
        addRow("network, moving", network + "--threshold 4.5mad --mad-window 20000", 100);
        const QString singleChannel =
            "seed --window a XX.TEST.00.HHZ 10 1 --window b XX.TEST.00.HHE 99 2.5 --chunk 30 ";
        addRow("default threshold", "stepping --window a XX.TEST.00.HHZ 49.5 1 --band 1 10 --chunk 7", 23);
        addRow("default threshold, whole windows in a chunk", "stepping --window a XX.TEST.00.HHZ 49.7 0.6 --chunk 300",
               23);
        addRow("default threshold, own windows", "stepping --window a XX.TEST.00.HHZ 49.5 1 --mad-window 30 --chunk 50",
               23);
        addRow("absolute", singleChannel + "--threshold 0.25", 500);
        addRow("chains of peaks", singleChannel + "--threshold 0.01 --separation 12 --polarity positive", 300);
        addRow("separation over chunks", singleChannel + "--threshold 0.1 --separation 100", 30);
        addRow("no separation", singleChannel + "--threshold 0.35 --separation 0 --polarity negative", 30);
        addRow("mad", singleChannel + "--threshold 4.7mad --band 1 10", 50);
        addRow("per-kernel thresholds", singleChannel + "--top 40 --threshold-for a 6mad", 40);
        addRow("top", singleChannel + "--top 25 --highpass 0.5", 50);
        addRow("top of everything", singleChannel + "--top 100000 --separation 20", 200);
        addRow("dot", singleChannel + "--score dot --band 2 8", 600);
        addRow("dot, mad", singleChannel + "--score dot --detrend linear --taper 5 --threshold 6mad", 20);
        for (const QString rate : {"25", "200"}) {
            addRow(qPrintable("dot, detrended at " + rate + " Hz"),
                   singleChannel + "--score dot --detrend linear --top 300 --resample " + rate, 300);
        }
        addRow("moving", singleChannel + "--threshold 5mad --mad-window 11 --band 1 10", 50);
        addRow("ranges", singleChannel + "--threshold 0.3 --from 50 --to 1000 --exclude 85 125 --exclude-for b 200 500",
               100);
        addRow("resampled", singleChannel + "--resample 25 --lowpass 8 --threshold 0.45", 100);
        addRow("stepping clock", "stepping --window a XX.TEST.00.HHZ 20 0.5 --resample 250 --chunk 70 --threshold 0.4",
               100);
        const QString oneWindow = " --window a XX.TEST.00.HHZ 10 2 --chunk 100 ";
        addRow("envelope", "big.sac" + oneWindow + "--features envelope --band 2 20 --threshold 0.35", 100);
        addRow("missing samples", "holed.npy --rate 100 --window a holed 10 2 --chunk 100 --band 0.2 5 --threshold 0.5",
               100);
        const QString silent = "silent.npy --rate 100 --window a silent 10 2 --chunk 100 ";
        addRow("mostly silence", silent, 1);
        addRow("silence, filtered", silent + "--band 1 5 --top 10", 10);
        addRow("mostly filled", "silent.sac --window a XX.TEST.00.HHZ 10 2 --chunk 20 --band 1 5 --top 10", 10);
        addRow("stereo", "sound.wav --window a sound:0 1 0.02 --window a sound:1 1 0.02 --threshold 0.18 --chunk 2",
               50);
        addRow("spectrogram",
               "sound.wav --mix --window a sound 1 0.2 --features spectrogram --hop 100 --top 30 --chunk 3", 30);
    }

    void chunkedScanMatchesInMemoryScan() {
        LAGLENS_FETCH_BACKEND(QFETCH_GLOBAL);
        QFETCH(QString, arguments);
        QFETCH(int, minRowCount);
        const ProcessResult chunked = m_scratch.run("scan " + arguments + backend);
        const ProcessResult inMemory =
            m_scratch.run("scan " + arguments.replace(QRegularExpression("--chunk \\S+"), "") + backend);
        LAGLENS_SUCCEEDS(chunked);
        LAGLENS_SUCCEEDS(inMemory);
        QVERIFY(chunked.errors.contains(" chunks in ") && !inMemory.errors.contains(" chunks in "));
        const QMap<QString, CsvRow> rows = indexRowsByKey(chunked);
        const QMap<QString, CsvRow> expected = indexRowsByKey(inMemory);
        QVERIFY2(expected.size() >= minRowCount, qPrintable(QString::number(expected.size())));
        QCOMPARE(rows.size(), std::ssize(chunked.parseRows()));

        // A noise peak may be within rounding error of the threshold, so the keys must lie between those of scans with
        // a slightly higher and a slightly lower threshold.
        if (rows.keys() != expected.keys()) {
            const QRegularExpressionMatch thresholdMatch =
                QRegularExpression(" --threshold ([0-9.]+)(mad)?").match(arguments);
            QVERIFY(thresholdMatch.hasMatch());
            const auto scanWithPerturbedThreshold = [&](double sign) {
                const double perturbedThreshold = thresholdMatch.captured(1).toDouble() *
                                                  (1 + sign * (thresholdMatch.captured(2).isEmpty() ? 2e-5 : 2e-3));
                const QString threshold =
                    " --threshold " + QString::number(perturbedThreshold, 'g', 9) + thresholdMatch.captured(2);
                return indexRowsByKey(m_scratch.run("scan " + arguments + threshold + backend)).keys();
            };
            QVERIFY(std::ranges::includes(rows.keys(), scanWithPerturbedThreshold(1)));
            QVERIFY(std::ranges::includes(scanWithPerturbedThreshold(-1), rows.keys()));
        }
        for (const QString& key : expected.keys()) {
            if (rows.contains(key)) compareRows(rows[key], expected[key]);
            QVERIFY2(!QTest::currentTestFailed(), qPrintable(key));
        }
    }

    void reportsBestScoreIfNoMatches() {
        LAGLENS_FETCH_BACKEND(QFETCH_GLOBAL);
        const QString command = "scan big.sac --generate morlet,count=3,low=5,high=20 --threshold 0.999" + backend;
        const auto extractWarning = [](const ProcessResult& result) { return result.errors.section("No matches.", 1); };
        const QString warning = extractWarning(m_scratch.run(command));
        QVERIFY(warning.contains("The best score was"));
        QCOMPARE(extractWarning(m_scratch.run(command + " --chunk 50")), warning);
    }

    void reportsBestScoreOfNetworkIfNoMatches() {
        LAGLENS_FETCH_BACKEND(QFETCH_GLOBAL);
        const QString command =
            "scan sound.wav --window a sound:0 1 0.02 --window a sound:1 1 0.02 --from 2 --threshold 0.9" + backend;
        const auto extractWarning = [](const ProcessResult& result) { return result.errors.section("No matches.", 1); };
        const QString warning = extractWarning(m_scratch.run(command));
        QVERIFY(warning.contains("The best score was"));
        QCOMPARE(extractWarning(m_scratch.run(command + " --chunk 2")), warning);
    }

    void reportsKernelWithoutScores() {
        LAGLENS_FETCH_BACKEND(QFETCH_GLOBAL);
        QString command =
            "scan big.sac --window a XX.TEST.00.HHZ 10 1 --window b XX.TEST.00.HHZ 1 40 --to 400" + backend;
        for (int start = 45; start < 400; start += 30) command += QString(" --exclude %1 %2").arg(start).arg(start + 1);
        const QRegularExpression warningPattern("kernel b .* no scores.*");
        const QString expected = warningPattern.match(m_scratch.run(command + " --from 20").errors).captured();
        QVERIFY(!expected.isEmpty());
        const ProcessResult chunked = m_scratch.run(command + " --from 20 --chunk 50");
        QVERIFY(chunked.errors.contains("Scanned 3 of 3 chunks"));
        QCOMPARE(warningPattern.match(chunked.errors).captured(), expected);
    }

    void failsWhenMemoryLimitIsExceeded() {
        LAGLENS_FETCH_BACKEND(QFETCH_GLOBAL);
        const auto verifyMemoryError = [&](rlim_t maxBytes, const QString& arguments, const QString& expectedMessage) {
            const ProcessResult result = runWithMemoryLimit(maxBytes, "scan " + arguments + backend);
            QVERIFY2(result.status == 1 && result.out.isEmpty() && result.errors.contains(expectedMessage),
                     qPrintable(result.errors));
        };
        const QString manyKernels = "big.sac --generate morlet,count=40,low=10,high=40 --separation 0 --threshold ";
        verifyMemoryError(30'000'000, manyKernels + "0.01 --chunk 100", "too many matches");
        verifyMemoryError(30'000'000, manyKernels + "0.01", "too many matches");
        verifyMemoryError(10'000'000, manyKernels + "5mad --chunk 100 --mad-window 1", "Raise --mad-window");
        writeBytes("rows.npy", encodeNpy("<f4", "(1000, 100)", makeEdgeCaseCounts(100'000, 1)));
        verifyMemoryError(30'000'000, "rows.npy --rate 100 --generate morlet,count=99,low=10,high=40",
                          "99 kernels on 1000");
        verifyMemoryError(24'000, "archive --windows templates.csv --chunk 5000", "The index of 7 files");
        LAGLENS_SUCCEEDS(runWithMemoryLimit(30'000'000, "scan " + manyKernels + "0.99 --chunk 100" + backend));
    }

    void indexResolutionDependsOnFileCount() {
        const std::vector<double> counts = makeRandomWalk(900'000);
        writeBytes("day.mseed", SeedFile{}.encode(counts));
        QVERIFY(computeBlockStatistics(openLazySamples("day.mseed", 1)).size() > 1000);
        QVERIFY(computeBlockStatistics(openLazySamples("silent.sac", 1)).size() > 1000);
        QVERIFY(formats::openLazyRecording(m_scratch.path("day.mseed"), {}, 100'000).memoryBytes <
                formats::kMinBytesPerLazyRecording + 600);

        // The mean stays exact when a short overlap with the previous file is trimmed, even with coarse block
        // statistics.
        const Range remainingRange{computeBlockStatistics(openLazySamples("day.mseed", 1)).at(0).range.end,
                                   std::ssize(counts)};
        const BlockStatistics fromIndex =
            computeRunStatistics(openLazySamples("day.mseed", 100'000).slice(remainingRange)).at(0);
        const BlockStatistics exact = computeRunStatistics(Samples(counts).slice(remainingRange)).at(0);
        LAGLENS_NEAR(fromIndex.mean, exact.mean, 1e-9);
    }

    void lazyAndEagerReadsAgreeUnderClockDrift() {
        // Each record starts 0.4 samples late, so a sample is repeated in every second or third.
        const std::vector<double> counts = makeRandomWalk(600'000);
        std::string bytes;
        for (Index first = 0; first < std::ssize(counts); first += 1000) {
            const SeedFile record{.encoding = 3, .recordSize = 4096, .seconds = first * 1.0004 / 100};
            bytes += record.encode(std::span(counts).subspan(first, 1000));
        }
        writeBytes("drift.mseed", bytes);
        const formats::Recording inMemory = formats::readRecording(m_scratch.path("drift.mseed"));
        const formats::Recording lazy = formats::openLazyRecording(m_scratch.path("drift.mseed"), {}, 1).recording;
        QVERIFY(inMemory.traces.size() > 100);
        for (std::size_t index = 0; const Trace& trace : inMemory.traces) {
            const Range fullRange{0, trace.length()};
            QVERIFY(lazy.traces.at(index++).samplesIn(fullRange).toDoubles() == trace.samplesIn(fullRange).toDoubles());
        }
    }

    void lazyReadSurvivesCacheRemovalAndFileGrowth() {
        const std::vector<double> counts = makeRandomWalk(1'000'000);
        const std::span<const double> initialCounts = std::span(counts).first(900'000);
        writeBytes("today.mseed", SeedFile{}.encode(initialCounts));
        const std::array samples{openLazySamples("today.mseed", 1), openLazySamples("today.mseed", 1),
                                 openLazySamples("today.mseed", 1)};
        const Range range{850'000, 900'000};
        const std::vector<double> expected = Samples(counts).slice(range).toDoubles();
        QVERIFY(QDir(m_scratch.path("cache/laglens/index")).removeRecursively());
        QVERIFY(loadSamples(samples[0].slice(range)).toDoubles() == expected);
        writeBytes("today.mseed", SeedFile{}.encode(counts));
        QVERIFY(loadSamples(samples[1].slice(range)).toDoubles() == expected);
        writeBytes("today.mseed", SeedFile{}.encode(initialCounts.first(800'000)));
        QVERIFY_THROWS_EXCEPTION(Error, loadSamples(samples[2].slice(range)));
    }

    void positionsBeyondInt32AreExact() {
        LAGLENS_FETCH_BACKEND(QFETCH_GLOBAL);
        const std::vector<double> counts = makeEdgeCaseCounts(20'000, 8);
        writeBytes("far/early.mseed", SeedFile{.rate = 10'000}.encode(counts));
        writeBytes("far/late.mseed", SeedFile{.rate = 10'000, .seconds = 500'000}.encode(counts));
        const ProcessResult result = m_scratch.run(
            "scan far --window a XX.TEST.00.HHZ 0.1233 0.05 --band 100 2000 --refine none --chunk 0.3" + backend);
        LAGLENS_SUCCEEDS(result);
        QCOMPARE(result.parseRows().size(), 2U);
        QCOMPARE(result.parseRows()[1]["sample"], "5000001233");
        QCOMPARE(result.parseRows()[1]["utc"], "2020-03-06T06:53:20.123300Z");
    }

    void handlesAnyFractionOfSilence() {
        LAGLENS_FETCH_BACKEND(QFETCH_GLOBAL);
        for (const Index silentCount : {6000, 9000, 10'200, 11'000}) {
            std::vector<double> counts = reference::Random(11).makeNoise(20'001);
            std::fill_n(counts.begin(), silentCount, 0);
            writeBytes("hushed.npy", encodeNpy("<f4", "(20001,)", counts));
            for (const char* chunkOption : {"", " --chunk 4000", " --chunk 8000"}) {
                const ProcessResult result = m_scratch.run(
                    "scan hushed.npy --window a hushed 15000 400 --top 1 --threshold 2mad" + backend + chunkOption);
                LAGLENS_SUCCEEDS(result);
                QCOMPARE(result.parseRows().at(0)["sample"], "15000");
            }
        }
    }

    void chunkedSurfaceMatchesInMemorySurface() {
        LAGLENS_FETCH_BACKEND(QFETCH_GLOBAL);
        const QString command = "scan holed.npy --rate 100 --window a holed 10 2 --band 1 9" + backend;
        LAGLENS_SUCCEEDS(m_scratch.run(command + " --surface whole.npy"));
        LAGLENS_SUCCEEDS(m_scratch.run(command + " --surface chunked.npy --chunk 100"));
        const Samples expected = readTraceSamples(m_scratch.path("whole.npy")).at(0);
        const Samples scores = readTraceSamples(m_scratch.path("chunked.npy")).at(0);
        QCOMPARE(scores.size(), expected.size());
        for (Index position = 0; position < scores.size(); ++position)
            LAGLENS_NEAR(scores[position], expected[position], 2e-4);
    }

    void modifiedFileIsReindexed() {
        const QStringList cache{"XDG_CACHE_HOME=" + m_scratch.path("own-cache")};
        const QString command = "scan cached.npy --window a cached 1000 50 --top 3 --backend cpu";
        for (const unsigned seed : {9, 9, 10}) {
            if (seed == 10 || !QFile::exists(m_scratch.path("cached.npy")))
                writeBytes("cached.npy", encodeNpy("<f4", "(300000,)", makeEdgeCaseCounts(300'000, seed)));
            const ProcessResult chunked = m_scratch.run(command + " --chunk 50000", cache);
            QCOMPARE(indexRowsByKey(chunked).size(), 3);
            QCOMPARE(indexRowsByKey(chunked).keys(), indexRowsByKey(m_scratch.run(command)).keys());
            QCOMPARE(QDir(m_scratch.path("own-cache/laglens/index")).entryList(QDir::Files).size(), 1);
        }
    }

    void unchunkableScanFallsBackToMemory() {
        LAGLENS_FETCH_BACKEND(QFETCH_GLOBAL);
        const ProcessResult result =
            m_scratch.run("scan big.sac --window a XX.TEST.00.HHZ 10 2 --resample 33.33333 --chunk 100" + backend);
        LAGLENS_SUCCEEDS(result);
        QCOMPARE(result.parseRows().at(0)["sample"], "333");
    }
};

LAGLENS_TEST(LongRecordTest)
#include "long_record_test.moc"
