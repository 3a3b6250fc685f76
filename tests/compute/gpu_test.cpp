// Tests that need a real GPU: out-of-memory handling, non-maximum suppression on the device, and device selection.
#include "compute/analyses/pairs/pairs.h"
#include "compute/backend/device_samples.h"
#include "compute/correlation/banks/bank_scan.h"
#include "compute/correlation/peaks/peak_collector.h"
#include "compute/dsp/device_preprocessing.h"
#include "compute/pipeline/inputs/trace_loading.h"
#include "tests/compute/backend_fixture.h"

namespace laglens::test {

class GpuTest : public QObject {
    Q_OBJECT

    static constexpr Index kMemoryBytes = 256 << 20;

    /// Allocates device memory until one third of the budget that the tiles were sized for remains.
    static ResidentSamples fillDeviceMemory(Backend& backend) {
        return backend.upload(Samples(std::vector<float>((kMemoryBytes - kMemoryBytes / 24) / sizeof(float))));
    }

    /// The coarse bound of each block and kernel must lie from 0 to `maxExcess` above its highest score.
    static void verifyCoarseBounds(const Signal& signal, const Dictionary& kernels, Polarity polarity,
                                   double maxExcess) {
        constexpr float kThreshold = 0.3F;
        const auto backend = openCudaBackend();
        const Range kernelRange{0, std::ssize(kernels)};
        const std::vector<float> scores =
            computeScanScores(signal, kernels, {}, kernelRange, {0, signal.length()}, {*backend});
        Index matchCount = 0;
        forEachBank({signal, kernels, {}, kernelRange}, {*backend}, [&](BankScan& bank, const Job& job) {
            const auto cells =
                bank.computeCoarseBounds(bank.blocks(), polarity, std::vector(kernels.size(), kThreshold), 1, job);
            QVERIFY(cells);
            std::map<std::pair<int, int>, float> bounds;
            for (const Cell& cell : *cells) bounds[{cell.block, cell.kernel}] = cell.bound;
            for (int index = 0; const Block& block : bank.blocks()) {
                for (int kernel = 0; kernel < bank.kernelCount(); ++kernel) {
                    float highest = 0;
                    for (const float score : std::span(scores).subspan(
                             bank.dictionaryIndex(kernel) * signal.length() + block.position, block.scoreCount))
                        highest = std::fmax(highest, applyPolarity(score, polarity));
                    const auto bound = bounds.find({index, kernel});
                    if (highest < kThreshold && bound == bounds.end()) continue;
                    QVERIFY(bound != bounds.end());
                    QCOMPARE_GE(bound->second, highest);
                    QCOMPARE_LE(bound->second, highest + maxExcess);
                    ++matchCount;
                }
                ++index;
            }
        });
        QCOMPARE_GE(matchCount, kernelRange.size());
    }

private slots:
    void init() {
        const QString failure = captureError([] { openCudaBackend(); });
        if (!failure.isEmpty()) QSKIP(qPrintable(failure));
    }

    void lowMemoryScanFindsSamePeaks() {
        reference::Random random(1);
        const Trace signal = Trace::of("signal", Samples(random.makeNoise<float>(1'000'000)));
        Dictionary kernels;
        for (int kernel = 0; kernel < 40; ++kernel)
            kernels.push_back(Kernel::of("k", Samples(random.makeNoise<float>(300))));
        const ScanOptions options{.selection = {.threshold = {Threshold::Kind::Mad, 6}}};
        const ScanResult expected = scan(signal, kernels, options, {*openCudaBackend()});

        const auto backend = openCudaBackend({.memoryBytes = kMemoryBytes});
        const Index initialBatchSize = backend->scoresPerBatch();
        const ResidentSamples reservedMemory = fillDeviceMemory(*backend);
        const ScanResult actual = scan(signal, kernels, options, {*backend});
        QVERIFY(backend->scoresPerBatch() < initialBatchSize);
        for (int kernel = 0; kernel < 40; ++kernel) {
            QVERIFY(expected.kernels[kernel].matchCount > 0);
            QCOMPARE(actual.kernels[kernel].matchCount, expected.kernels[kernel].matchCount);
            QCOMPARE(actual.kernels[kernel].peaks[0].position, expected.kernels[kernel].peaks[0].position);
            QCOMPARE(actual.kernels[kernel].peaks[0].score, expected.kernels[kernel].peaks[0].score);
        }
    }

    void longSignalCandidatesAreCompleteAndOrdered() {
        constexpr Index kLength = 40'000'000;
        constexpr Index kSpacing = 10'007;
        reference::Random random(3);
        const std::vector<float> kernel = random.makeNoise<float>(500);
        std::vector<float> samples = random.makeNoise<float>(kLength);
        std::vector<Index> expectedPositions;
        for (Index position = 0; position + kSpacing < kLength; position += kSpacing)
            std::ranges::copy(kernel, samples.begin() + expectedPositions.emplace_back(position));
        const Signal signal(Trace::of("signal", Samples(std::move(samples))));
        const Dictionary kernels{Kernel::of("k", Samples(kernel))};
        const auto backend = openCudaBackend();
        std::vector<Index> actual;
        forEachBank({signal, kernels, {}, {0, 1}}, {*backend}, [&](BankScan& bank, const Job& job) {
            const auto onBatch = [&](auto, const ReductionResult& reduced, auto) {
                for (const Candidate& candidate : reduced.peakLists.candidates.getKernelValues(0))
                    actual.push_back(candidate.position);
            };
            bank.evaluate(bank.blocks(), {.candidateThresholds = {0.9F}}, onBatch, job);
        });
        QCOMPARE(actual, expectedPositions);
    }

    /// Repeated samples produce tied scores, spikes force block splits, and long separations produce large groups.
    void deviceSuppressionMatchesPeakPicker() {
        reference::Random random(4);
        std::vector<float> samples = random.makeNoise<float>(1'500'000);
        for (Index position = 0; position < 200'000; ++position)
            samples[position] = position < 5000 ? std::round(samples[position]) : samples[position - 448];
        for (Index position = 300'000; position < 1'500'000; position += 170'001) samples[position] = 1e7;
        const Signal signal(Trace::of("signal", Samples(std::move(samples))));
        Dictionary kernels;
        for (int kernel = 0; kernel < 21; ++kernel)
            kernels.push_back(Kernel::of("k", Samples(random.makeNoise<float>(24 + kernel / 2))));
        kernels.push_back(Kernel::of("smooth", Samples(std::vector<float>{1, 2, 3, 4, 5, 6, 7, 8, 9, 8, 7, 6})));
        const auto backend = openCudaBackend();
        const auto verifyBank = [&](BankScan& bank, const Job& job) {
            for (const Index separation : {0, 1, 2, 30, 100, 700}) {
                const Polarity polarity = separation % 3 == 0 ? Polarity::Negative : Polarity::Both;
                Reduction reduction{.polarity = polarity, .candidateThresholds = std::vector(kernels.size(), 0.4F)};
                std::size_t devicePeakCount = 0;
                const auto collectPeaks = [&] {
                    PeakCollector peaks(std::vector(kernels.size(), PeakPicker(polarity, reduction.refine, separation)),
                                        polarity, bank.positions());
                    const auto onBatch = [&](auto, const ReductionResult& reduced, std::optional<Index> frontier) {
                        devicePeakCount += reduced.peakLists.peaks.values.size();
                        peaks.add(reduced.peakLists, frontier);
                    };
                    bank.evaluate(bank.blocks(), reduction, onBatch, job);
                    peaks.close();
                    std::vector<std::tuple<Index, float, float, float>> peakFields;
                    for (const std::vector<Peak>& kernelPeaks : peaks.takePeaks()) {
                        for (const Peak& peak : kernelPeaks)
                            peakFields.emplace_back(peak.position, peak.score, peak.offset, peak.statistic);
                    }
                    return peakFields;
                };
                const auto expected = collectPeaks();
                reduction.separations.assign(kernels.size(), separation);
                QVERIFY(collectPeaks() == expected);
                // At separation 700 nearly all candidates form one group, which the host processes.
                QVERIFY2(separation == 700 || devicePeakCount > expected.size() / 2,
                         qPrintable(QString::number(separation)));
            }
        };
        forEachBank({signal, kernels, {}, {0, std::ssize(kernels)}}, {*backend}, verifyBank);
    }

    /// Kernels of these lengths take an FFT of 4096, which runs on tensor cores. Each matches at another index of it.
    void coarseBoundsAreCloseAboveScores() {
        constexpr Index kLength = 400'000;
        reference::Random random(5);
        std::vector<Trace> traces;
        for (const char* name : {"first", "second"})
            traces.push_back(Trace::of(name, Samples(random.makeNoise<float>(kLength))));
        // After a gap, the rows of a network's upper bounds are not aligned.
        traces[1].segments = {{0, traces[1].samplesIn({0, 150'001})},
                              {150'004, traces[1].samplesIn({150'004, kLength})}};
        Dictionary kernels;
        Dictionary templates;
        for (Index kernel = 0; kernel < 63; ++kernel) {
            const Range window = Range{0, 600}.movedBy(1000 + 6101 * kernel);
            const auto cutWaveform = [&](const Trace& trace, double sign) {
                std::vector<double> waveform = random.makeNoise(window.size());
                const Samples samples = trace.samplesIn(window);
                for (Index index = 0; index < window.size(); ++index) waveform[index] += sign * samples[index];
                return Samples(waveform);
            };
            kernels.push_back(Kernel::of("k", cutWaveform(traces[0], 1)));
            kernels.push_back(Kernel::of("inverted", cutWaveform(traces[0], -1)));
            templates.push_back(
                {"t", {}, {{"first", cutWaveform(traces[0], 1)}, {"second", cutWaveform(traces[1], 1)}}});
        }
        kernels.push_back(kernels.front());
        verifyCoarseBounds(traces[0], kernels, Polarity::Both, 0.04);
        Dictionary inverted;
        for (std::size_t index = 1; index < kernels.size(); index += 2) inverted.push_back(kernels[index]);
        verifyCoarseBounds(traces[0], inverted, Polarity::Negative, 0.04);
        verifyCoarseBounds(Signal::fromNetwork(traces), templates, Polarity::Positive, 0.05);
    }

    void uploadedTracesAreFilteredAsOnHost() {
        std::vector<double> values = reference::Random(6).makeNoise(90'000);
        std::fill_n(values.begin() + 60'000, 2000, 3);
        values[20'000] = NAN;
        const Samples samples(values);
        Trace raw = Trace::of("trace", samples.slice({0, 40'000}), 100);
        raw.segments.push_back({41'000, samples.slice({41'000, 90'000})});
        const PreprocessingOptions options{.detrend = Detrend::Linear, .taper = 1, .band = Interval{2, 15}};
        const Trace expected = preprocessTrace(raw, options);

        // The traces keep the back end alive.
        const Trace actual = [&] {
            const std::vector<Trace> uploaded = uploadTraces({raw}, openCudaBackend());
            return preprocessOnDevice(uploaded, options, kMinConstantLength, [](double) {}).at(uploaded.data());
        }();
        QVERIFY(isLazy(actual) && !needsReading(actual));
        QCOMPARE(actual.constantRanges, expected.constantRanges);
        const std::vector<Range> windows{{0, 700}, {19'900, 20'100}, {39'000, 42'000}, {89'000, 90'000}};
        const Trace loaded = loadTraceRanges(actual, windows);
        for (const Range window : windows) {
            const Samples actualWindow = loaded.samplesIn(window);
            const Samples expectedWindow = expected.samplesIn(window);
            for (Index index = 0; index < window.size(); ++index)
                LAGLENS_COMPARE_NEAR(actualWindow[index], expectedWindow[index], 1e-10);
        }
    }

    void unreadableDeviceSamplesFallBackToHost() {
        const auto backend = openCudaBackend();
        Samples expected(std::vector<double>{1, 2, 3});
        const DeviceLocation invalidLocation{backend.get(), {nullptr, true}, expected.size()};
        QVERIFY(!captureError([&] { loadSamples(makeDeviceSamples(invalidLocation)); }).isEmpty());
        const LazySamples samples = makeDeviceSamples(invalidLocation, {}, [&] { return expected; });
        QCOMPARE(loadSamples(samples.slice({0, 2})).toDoubles(), (std::vector<double>{1, 2}));
    }

    void lowMemoryPairsFindSameLags() {
        reference::Random random(2);
        std::vector<PairItem> items(40);
        for (PairItem& item : items) item.samples = Samples(random.makeNoise<float>(9000));
        const auto computeLags = [&](Backend& backend) {
            std::vector<int> lags;
            const auto sink = [&](Index, Index, std::span<const PairLag> pairLags) {
                for (const PairLag& pair : pairLags) lags.push_back(pair.lag);
            };
            correlatePairs(items, {}, sink, {backend});
            return lags;
        };
        const auto backend = openCudaBackend({.memoryBytes = kMemoryBytes});
        const Index initialBatchSize = backend->scoresPerBatch();
        const ResidentSamples reservedMemory = fillDeviceMemory(*backend);
        QCOMPARE(computeLags(*backend), computeLags(*openCudaBackend()));
        QVERIFY(backend->scoresPerBatch() < initialBatchSize);
    }

    void rejectsSignalLargerThanMemory() {
        const auto backend = openCudaBackend({.memoryBytes = 8 << 20});
        const Trace signal = Trace::of("signal", Samples(reference::Random(3).makeNoise<float>(3'000'000)));
        const Dictionary kernels{Kernel::of("k", signal.samplesIn({0, 100}))};
        QVERIFY(captureError([&] { scan(signal, kernels, {}, {*backend}); }).contains("out of memory"));
    }

    void rejectsOutOfRangeDeviceIndex() {
        QVERIFY(
            captureError([] { openCudaBackend({.device = 99}); }).startsWith("there is no GPU 99; this machine has "));
    }
};

LAGLENS_TEST(GpuTest)

}  // namespace laglens::test

#include "gpu_test.moc"
