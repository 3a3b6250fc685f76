// Tests filled gaps, network detections at the ends of a record, and files that are replaced during a scan.
#include <QDir>
#include <QThread>

#include <cmath>
#include <filesystem>

#include "app/formats/lazy_recording.h"
#include "compute/data/filled_gaps.h"
#include "compute/data/lazy_samples.h"
#include "tests/cli/program.h"
#include "tests/formats/encoders/encoders.h"
#include "tests/reference/random.h"

using namespace laglens;
using namespace laglens::test;

class GapsTest : public QObject {
    Q_OBJECT

    ScratchDirectory m_scratch;

    void writeBytes(const QString& name, const std::string& bytes) const {
        QDir(m_scratch.path()).mkpath(QFileInfo(name).path());
        m_scratch.writeText(name, QByteArray::fromStdString(bytes));
    }

    void writeSeed(const QString& name, std::span<const double> counts, Range range,
                   const std::string& channel = "HHZ") const {
        const SeedFile file{.channel = channel, .seconds = range.begin / 100.0};
        writeBytes(name, file.encode(counts.subspan(range.begin, range.size())));
    }

    static std::vector<double> makeCounts(Index count, unsigned seed, double offset = 0) {
        std::vector<double> counts = reference::Random(seed).makeNoise(count, 300);
        for (double& value : counts) value = std::round(value + offset);
        return counts;
    }

    /// Replaces the samples in `gap` as ObsPy's merge does.
    static void fillGap(std::vector<double>& values, Range gap, const QString& fill) {
        const double before = values[gap.begin - 1];
        const double slope = (values[gap.end] - before) / (gap.size() + 1);
        for (Index index = gap.begin; index < gap.end; ++index) {
            const double line = before + slope * (index - gap.begin + 1);
            const QMap<QString, double> fills{{"zeros", 0},
                                              {"constant", -12345},
                                              {"latest", before},
                                              {"rounded", std::round(line)},
                                              {"truncated", std::trunc(line)},
                                              {"float32", static_cast<float>(line)}};
            values[index] = fills[fill];
        }
    }

    static std::vector<Range> findFills(const std::vector<double>& values, double rate) {
        Trace trace = Trace::of("trace", Samples::copyLossless(values), rate);
        trace.start = kEncodedStart;
        std::vector<Range> runs = findLinearRuns(trace);
        std::erase_if(runs, [&](Range run) { return run.size() < getMinFillLength(rate); });
        return runs;
    }

private Q_SLOTS:
    void initTestCase() { qputenv("XDG_CACHE_HOME", QFile::encodeName(m_scratch.path("cache"))); }

    void findsEachKindOfFill() {
        for (const QString fill : {"zeros", "constant", "latest", "rounded", "truncated", "float32"}) {
            for (unsigned seed = 0; seed < 20; ++seed) {
                std::vector<double> values = makeCounts(4000, seed);
                const Range gap{1000 + seed, 1102 + 40 * seed};
                fillGap(values, gap, fill);
                const std::vector<Range> actual = mergeRanges(findFills(values, 100));
                QVERIFY2(actual.size() == 1, qPrintable(fill + QString::number(seed)));
                // A recorded sample may continue the fill by chance.
                QVERIFY2(std::abs(actual[0].begin - gap.begin) <= 1 && std::abs(actual[0].end - gap.end) <= 1,
                         qPrintable(fill + QString::number(seed)));
            }
        }
    }

    void fillNeedsOneSecondAnd32Samples() {
        for (const auto& [rate, minLength] : {std::pair(100.0, 100), {1.0, 32}}) {
            for (const int length : {minLength - 1, minLength}) {
                std::vector<double> values = makeCounts(1000, 1, 5000);
                fillGap(values, {317, 317 + length}, "zeros");
                QCOMPARE(std::ssize(findFills(values, rate)), length == minLength ? 1 : 0);
            }
        }
    }

    void quietAndSmoothRecordingsAreNotFills() {
        std::vector<double> quiet = reference::Random(1).makeNoise(50'000, 0.6);
        std::vector<double> offset = quiet;
        std::vector<double> tiny = quiet;
        std::vector<double> smooth = quiet;
        for (std::size_t index = 0; index < quiet.size(); ++index) {
            quiet[index] = std::round(quiet[index]);
            offset[index] = 0x1p30 + quiet[index];
            tiny[index] = static_cast<float>(1e-9 * tiny[index]);
            smooth[index] = static_cast<float>(std::sin(index / 500.0));
        }
        for (const auto& values : {quiet, offset, tiny, smooth}) QVERIFY(findFills(values, 20).empty());
    }

    void filledGapGivesSameDetectionsAsTrueGap() {
        const std::vector<double> recorded = makeCounts(9000, 2, 20'000);
        const QString options = " --window k XX.TEST.00.HHZ 5 1 --band 2 10 --threshold 0.45 --separation 0.2";
        for (const Range gap : {Range{3000, 3700}, Range{4440, 4560}, Range{4200, 4510}}) {
            writeSeed("true/a.mseed", recorded, {0, gap.begin});
            writeSeed("true/b.mseed", recorded, {gap.end, 9000});
            const std::vector<CsvRow> expected = m_scratch.run("scan true" + options).parseRows();
            QVERIFY(expected.size() > 20);
            for (const QString fill : {"zeros", "latest", "truncated"}) {
                std::vector<double> filled = recorded;
                fillGap(filled, gap, fill);
                writeSeed("filled/a.mseed", filled, {0, 4500});
                writeSeed("filled/b.mseed", filled, {4500, 9000});
                for (const QString chunk : {"", " --chunk 20"}) {
                    const ProcessResult result = m_scratch.run("scan filled" + options + chunk);
                    QVERIFY2(result.errors.contains("treated as gaps"), qPrintable(result.errors));
                    compareTables(result.parseRows(), expected, {{"sample", "sample", 0}, {"score", "score", 1e-4}});
                }
            }
        }
    }

    void recordOfOnlyFillHasNoMatches() {
        writeSeed("dead.mseed", std::vector<double>(3000), {0, 3000});
        for (const QString options : {"", " --chunk 10", " --band 1 5 --resample 50"}) {
            const ProcessResult result =
                m_scratch.run("scan dead.mseed --generate ricker,count=1,low=5,high=5" + options);
            LAGLENS_SUCCEEDS(result);
            QVERIFY2(result.parseRows().empty() && result.errors.contains("treated as gaps"),
                     qPrintable(result.errors));
        }
    }

    void networkEventsAreFoundAtBothEnds() {
        // The windows start 0, 1, 2.5 and 4 s after 100 s. Each record lacks the first or the last of them.
        const std::vector<std::pair<std::string, double>> channels{
            {"HH1", 100}, {"HH2", 101}, {"HH3", 102.5}, {"HH4", 104}};
        QString windows;
        for (unsigned seed = 0; const auto& [channel, start] : channels) {
            const std::vector<double> counts = makeCounts(20'000, ++seed);
            const QString name = QString::fromStdString(channel);
            writeSeed("whole/" + name + ".mseed", counts, {0, 20'000}, channel);
            writeSeed("early/" + name + ".mseed", counts, {0, 10'500}, channel);
            writeSeed("late/" + name + ".mseed", counts, {10'050, 20'000}, channel);
            windows += QString(" --window k XX.TEST.00.%1 %2 2").arg(name).arg(start);
        }
        LAGLENS_SUCCEEDS(m_scratch.run("dictionary whole --out k.json" + windows));
        for (const auto& [directory, seconds] : {std::pair("early", 100.0), {"late", -0.5}}) {
            for (const QString chunk : {"", " --chunk 25"}) {
                const auto rows =
                    m_scratch.run(QString("scan %1 --kernels k.json --threshold 0.8").arg(directory) + chunk)
                        .parseRows();
                QCOMPARE(rows.size(), 1);
                QCOMPARE(rows[0]["channels"], "3");
                LAGLENS_NEAR(parseCellNumber(rows[0]["time_s"]), seconds, 1e-3);
                LAGLENS_NEAR(parseCellNumber(rows[0]["score"]), 1, 1e-4);
            }
        }
    }

    void replacedFileIsDetected() {
        const std::vector<double> original = makeCounts(5000, 1);
        std::vector<double> edited = original;
        edited[2500] += 1;
        const std::filesystem::path path = m_scratch.path("replaced.sac").toStdString();
        writeBytes("replaced.sac", SacFile{}.encode(original));
        const auto modified = std::filesystem::last_write_time(path);
        const LazySamples samples = formats::openLazyRecording(m_scratch.path("replaced.sac"), {}, 1)
                                        .recording.traces.at(0)
                                        .segments.at(0)
                                        .samples;
        QThread::msleep(20);  // Longer than a tick of the file system's clock.
        writeBytes("replaced.sac", SacFile{}.encode(original));
        QVERIFY(loadSamples(samples).toDoubles() == original);
        writeBytes("replaced.sac", SacFile{}.encode(edited));
        std::filesystem::last_write_time(path, modified);
        QVERIFY_THROWS_EXCEPTION(Error, loadSamples(samples.slice({2000, 3000})));
    }
};

LAGLENS_TEST(GapsTest)
#include "gaps_test.moc"
