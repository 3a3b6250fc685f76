#include "compute/data/lazy_samples.h"

#include <atomic>

#include "compute/data/splice.h"
#include "compute/dsp/preprocessing.h"
#include "compute/dsp/resample.h"
#include "tests/dsp/signals.h"
#include "tests/support/test.h"

namespace laglens::test {
namespace {

struct CountingSource final : SampleSource {
    explicit CountingSource(std::vector<double> values) : samples(std::move(values)) {}

    SampleBlock read(Range range) const override {
        readSampleCount += range.size();
        return {samples.slice(range)};
    }
    std::vector<BlockStatistics> getBlockStatistics() const override { return computeBlockStatistics(samples); }

    Samples samples;
    mutable std::atomic<Index> readSampleCount = 0;
};

Trace makeLazyTrace(const std::shared_ptr<CountingSource>& source) {
    return Trace::of("trace", LazySamples(source, source->samples.size()), 1);
}

}  // namespace

class LazySamplesTest : public QObject {
    Q_OBJECT

private slots:
    void smallReadsShareCachedMargins_data() {
        QTest::addColumn<bool>("isEnvelope");
        QTest::newRow("envelope") << true;
        QTest::newRow("slow filter") << false;
    }

    void smallReadsShareCachedMargins() {
        QFETCH(bool, isEnvelope);
        const PreprocessingOptions options{.band = Interval{isEnvelope ? 0.02 : 2e-4, 0.2}, .envelope = isEnvelope};
        std::vector<double> values = makeWhiteNoise(900'000);
        values[650'000] = NAN;
        std::fill_n(values.begin() + 200'000, 70'000, 0.5);
        const auto source = std::make_shared<CountingSource>(values);
        const Trace eagerTrace = preprocessTrace(Trace::of("trace", source->samples, 1), options);
        const Trace lazyTrace = preprocessTrace(makeLazyTrace(source), options);
        for (Range range{1, 5001}; range.end < eagerTrace.length(); range = range.movedBy(5000)) {
            const Trace loadedTrace = loadSamples(lazyTrace, {&range, 1});
            const Range finiteRange{range.begin, range.end - (range.contains(650'000) ? 1 : 0)};
            QVERIFY(computeMaxDifference(loadedTrace.samplesIn(finiteRange), eagerTrace.samplesIn(finiteRange)) < 1e-8);
            QVERIFY(loadedTrace.constantRanges == cropRanges(eagerTrace.constantRanges, range, 0));
        }
        QVERIFY2(source->readSampleCount < 3 * eagerTrace.length(),
                 qPrintable(QString::number(source->readSampleCount)));

        const Range range{455'001, 460'001};
        const Trace uncachedTrace = preprocessTrace(makeLazyTrace(source), options);
        QCOMPARE(computeMaxDifference(uncachedTrace.samplesIn(range), lazyTrace.samplesIn(range)), 0.0);
    }

    void mergedStatisticsKeepTrendExtremesAndGaps() {
        std::vector<double> values = makeWhiteNoise(10'000);
        values[4000] = NAN;
        values[7777] = 9;
        const std::vector<BlockStatistics> coarse =
            mergeAdjacentBlocks(computeBlockStatistics(Samples(values), 100), 3000);
        const std::vector<Range> ranges{{0, 3000}, {3000, 4000}, {4001, 7100}, {7100, 10'000}};
        QCOMPARE(coarse.size(), ranges.size());
        for (std::size_t index = 0; const BlockStatistics& statistics : coarse) {
            QVERIFY(statistics.range == ranges[index++]);
            const BlockStatistics expected = computeBlockStatistics(Samples(values).slice(statistics.range)).at(0);
            QVERIFY(std::abs(statistics.mean - expected.mean) < 1e-14 &&
                    std::abs(statistics.slope - expected.slope) < 1e-16);
            QVERIFY(statistics.minimum == expected.minimum && statistics.maximum == expected.maximum);
        }
    }

    void linearDetrendAfterResamplingMatchesInMemory() {
        std::vector<double> values = makeWhiteNoise(150'001);
        for (Index index = 0; index < std::ssize(values); ++index) values[index] += 1000 + index / 3000.0;
        const auto source = std::make_shared<CountingSource>(values);
        const PreprocessingOptions options{.detrend = Detrend::Linear};
        for (const double rate : {0.25, 0.4, 2.5}) {
            const Trace expected = preprocessTrace(resample(Trace::of("trace", source->samples, 1), rate), options);
            const Trace actual = preprocessTrace(resample(makeLazyTrace(source), rate), options);
            for (const Index first : {Index{0}, expected.length() - 100}) {
                const Range range{first, first + 100};
                QCOMPARE_LT(computeMaxDifference(actual.samplesIn(range), expected.samplesIn(range)), 1e-7);
            }
        }
    }

    void sliceThatCutsBlocksHasExactLine() {
        const auto source = std::make_shared<CountingSource>(makeWhiteNoise(200'000));
        for (const Range range : {Range{3, 199'990}, Range{60'000, 140'000}, Range{100, 200}, Range{10, 60'000}}) {
            const BlockStatistics actual = computeRunStatistics(LazySamples(source, 200'000).slice(range)).at(0);
            const BlockStatistics expected = computeRunStatistics(source->samples.slice(range)).at(0);
            QVERIFY(actual.range == expected.range);
            QCOMPARE_LT(std::abs(actual.mean - expected.mean), 1e-12);
            QCOMPARE_LT(std::abs(actual.slope - expected.slope), 1e-14);
        }
    }

    void missingMixChannelAllocatesNoMemory() {
        constexpr Index kLength = Index{1} << 45;
        const Trace shortTrace = makeLazyTrace(std::make_shared<CountingSource>(std::vector<double>{1, 3}));
        Trace longTrace = shortTrace;
        longTrace.segments[0].samples =
            LazySamples::concatenate(std::array{shortTrace.segments[0].samples, makeLazyMissingSamples(kLength)});
        const Samples mix = mixChannels(std::array{longTrace, shortTrace}, "mix").samplesIn({1, 3});
        QCOMPARE(mix[0], 3.0);
        QVERIFY(std::isnan(mix[1]));
    }

    void conflictingSegmentsStayLazy() {
        const Trace first = makeLazyTrace(std::make_shared<CountingSource>(makeWhiteNoise(100, 1)));
        const Trace second = makeLazyTrace(std::make_shared<CountingSource>(makeWhiteNoise(100, 2)));
        std::vector<std::string> warnings;
        const auto joined = spliceSegments({{&first}, {&second}}, [](Index) { return "file"; }, warnings);
        QVERIFY(isLazy(joined.at(0).trace));
        QVERIFY(std::isnan(joined.at(0).trace.samplesIn({50, 51})[0]));
    }
};

LAGLENS_TEST(LazySamplesTest)

}  // namespace laglens::test

#include "lazy_samples_test.moc"
