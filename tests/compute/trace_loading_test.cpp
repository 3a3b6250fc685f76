#include "compute/pipeline/inputs/trace_loading.h"

#include <atomic>
#include <cmath>
#include <future>

#include "compute/analyses/scan/scan.h"
#include "compute/backend/resident_source.h"
#include "compute/correlation/banks/bank_cache.h"
#include "compute/dsp/preprocessing.h"
#include "tests/compute/backend_fixture.h"

namespace laglens::test {

class TraceLoadingTest : public BackendFixture {
    Q_OBJECT

    static constexpr double kRate = 100;

    struct MemorySource final : SampleSource {
        explicit MemorySource(Samples values) : samples(std::move(values)) {}

        SampleBlock read(Range range) const override {
            readSampleCount += range.size();
            return {samples.slice(range)};
        }
        std::vector<BlockStatistics> getBlockStatistics() const override { return computeBlockStatistics(samples); }

        Samples samples;
        mutable std::atomic<Index> readSampleCount = 0;
    };

    static Trace makeLazyTrace(const std::shared_ptr<MemorySource>& source, const std::string& name = "trace") {
        return Trace::of(name, LazySamples(source, source->samples.size()), kRate);
    }

    /// Has a trend, a burst, a constant range, and missing samples that leave runs of 1 and 700 samples.
    static Samples makeIrregularSamples(Index length, bool isDouble, unsigned seed) {
        std::vector<double> values = reference::Random(seed).makeNoise(length);
        for (Index index = 0; index < length; ++index) values[index] += (isDouble ? 1e6 : 5) + 1e-4 * index;
        for (Index index = 20'000; index < 20'050; ++index) values[index] += 1e6 * std::sin(index);
        std::fill_n(values.begin() + 30'000, 1500, 3);
        for (const Index index : {40'000, 40'002, 40'703}) values[index] = NAN;
        return isDouble ? Samples(values) : Samples(std::vector<float>(values.begin(), values.end()));
    }

    static void compareScores(const std::vector<float>& actual, const std::vector<float>& expected, double tolerance) {
        QCOMPARE(actual.size(), expected.size());
        for (std::size_t index = 0; index < actual.size(); ++index)
            LAGLENS_COMPARE_NEAR(actual[index], expected[index], tolerance);
    }

private slots:
    void scoresOfBackendSamplesMatchInMemoryScores() {
        const std::vector<PreprocessingOptions> optionSets{
            {},
            {.band = Interval{2, 15}},
            {.detrend = Detrend::Linear, .taper = 2},
            {.detrend = Detrend::Linear, .taper = 1, .band = Interval{1, 20}, .highpass = 3, .lowpass = 10, .order = 5},
            {.highpass = 0.2},
            {.highpass = 0.01},
            {.band = Interval{2, 15}, .envelope = true}};
        constexpr Index kLength = 110'000;
        for (unsigned seed = 0; const PreprocessingOptions& options : optionSets) {
            for (const bool isDouble : {false, true}) {
                const auto source = std::make_shared<MemorySource>(makeIrregularSamples(kLength, isDouble, ++seed));
                const Trace expected = preprocessTrace(Trace::of("trace", source->samples, kRate), options);
                const Trace lazyTrace = preprocessTrace(makeLazyTrace(source), options);
                const Dictionary dictionary{Kernel::of("kernel", expected.samplesIn({50'000, 50'200}))};
                for (const Range range : {Range{0, kLength}, Range{19'001, 60'003}}) {
                    const std::vector<TraceRanges> requests{{&lazyTrace, {range}}};
                    const Trace actual = loadTraceRanges(requests, job().backend).front();
                    const Index readSampleCount = source->readSampleCount;
                    const auto computeScores = [&](const Trace& trace) {
                        return computeScanScores(trace, dictionary, {.range = range}, {0, 1}, range, job());
                    };
                    compareScores(computeScores(actual), computeScores(expected), 1e-5);
                    QCOMPARE(source->readSampleCount.load(), readSampleCount);
                    QCOMPARE(isLazy(actual), job().backend.isGpu());
                    const LazySamples& samples = actual.segments.front().samples;
                    QVERIFY(areLoadedAndFinite(samples, Range{39'000, 40'000}.movedBy(-range.begin)));
                    QVERIFY(!areLoadedAndFinite(samples, Range{39'000, 40'001}.movedBy(-range.begin)));
                }
            }
        }
    }

    void concurrentLoadsOfManyChannelsMatchInMemoryScores() {
        constexpr Index kLength = 6000;
        const PreprocessingOptions options{.band = Interval{2, 15}};
        std::vector<Trace> lazyTraces;
        std::vector<Trace> expected;
        Kernel kernel{"template", kRate};
        reference::Random random(1);
        for (int channel = 0; channel < 100; ++channel) {
            const std::string name = std::to_string(channel);
            const auto source = std::make_shared<MemorySource>(Samples(random.makeNoise<float>(kLength)));
            lazyTraces.push_back(preprocessTrace(makeLazyTrace(source, name), options));
            expected.push_back(preprocessTrace(Trace::of(name, source->samples, kRate), options));
            kernel.channels.push_back({name, expected.back().samplesIn({3000, 3100})});
        }
        std::vector<TraceRanges> requests;
        requests.reserve(lazyTraces.size());
        for (const Trace& trace : lazyTraces) requests.push_back({&trace, {{0, kLength}}});
        std::array<std::future<std::vector<Trace>>, 4> loads;
        for (auto& load : loads)
            load = std::async(std::launch::async, [&] { return loadTraceRanges(requests, job().backend); });
        const auto computeScores = [&](const std::vector<Trace>& traces) {
            return computeScanScores(Signal::fromNetwork(traces), {kernel}, {}, {0, 1}, {0, kLength}, job());
        };
        const std::vector<float> expectedScores = computeScores(expected);
        for (auto& load : loads) compareScores(computeScores(load.get()), expectedScores, 1e-5);
    }

    void nearbyWindowsAreReadOnce() {
        const PreprocessingOptions options{.band = Interval{2, 15}};
        const auto source = std::make_shared<MemorySource>(makeIrregularSamples(300'000, true, 1));
        const Trace expected = preprocessTrace(Trace::of("trace", source->samples, kRate), options);
        const Trace lazyTrace = preprocessTrace(makeLazyTrace(source), options);
        std::vector<TraceRanges> requests{{&lazyTrace}};
        std::vector<Range>& windows = requests.front().ranges;
        for (Index first = 0; first < 200'000; first += 500) windows.push_back({first, first + 100});
        windows.push_back({299'900, 300'000});
        const Trace actual = loadTraceRanges(requests).front();
        QCOMPARE_LT(source->readSampleCount.load(), 210'000);
        for (const Range window : windows) {
            const Samples actualWindow = cutWindow(actual, window);
            const Samples expectedWindow = cutWindow(expected, window);
            for (Index index = 0; index < window.size(); ++index)
                LAGLENS_COMPARE_NEAR(actualWindow[index], expectedWindow[index], 1e-7);
        }
    }

    void bankCacheReusesOnlyEqualBanks() {
        reference::Random random(2);
        const Samples first(random.makeNoise(100));
        const Samples second(random.makeNoise(100));
        Backend& backend = job().backend;
        const auto prepare = [&](const Samples& waveform, int fftSize) {
            KernelBank bank{Score::Pearson, fftSize, 1e-4F};
            bank.appendKernel(100, 0);
            return prepareBank(backend, bank, std::array{&waveform});
        };
        auto cache = enableBankCache(backend);
        const std::shared_ptr<Scanner> scanner = prepare(first, 512);
        QVERIFY(prepare(second, 512) != scanner);
        QVERIFY(prepare(first, 1024) != scanner);
        QVERIFY(prepare(first, 512) == scanner);
        cache.reset();
        QVERIFY(prepare(first, 512) != scanner);
    }
};

LAGLENS_TEST(TraceLoadingTest)

}  // namespace laglens::test

#include "trace_loading_test.moc"
