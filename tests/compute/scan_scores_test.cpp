#include "compute/analyses/scan/scan.h"
#include "tests/compute/backend_fixture.h"

namespace laglens::test {

using reference::Random;

/// Compares every score of a scan with direct float64 summation.
class ScanScoresTest : public BackendFixture {
    Q_OBJECT

    static Trace makeTrace(const std::vector<double>& values) {
        return Trace::of("signal", Samples::copyLossless(values));
    }

    static Dictionary makeNoiseKernels(Random& random, const std::vector<Index>& lengths) {
        Dictionary kernels;
        for (const Index length : lengths)
            kernels.push_back(Kernel::of("k", Samples::copyLossless(random.makeNoise(length))));
        return kernels;
    }

    /// `maskedSignal` is `signal` with NaN in gaps and excluded ranges. Verifies every `stride`th position.
    void verifyScores(const Trace& signal, const std::vector<double>& maskedSignal, const Dictionary& kernels,
                      const SurfaceOptions& options, Index stride = 1) {
        const Index length = signal.length();
        const std::vector<float> scores =
            computeScanScores(signal, kernels, options, {0, std::ssize(kernels)}, {0, length}, job());
        for (Index row = 0; row < std::ssize(kernels); ++row) {
            const std::vector<double> kernel = kernels[row].waveform().toDoubles();
            for (Index position = 0; position < length; position += stride) {
                const float score = scores[row * length + position];
                if (position + std::ssize(kernel) > length) {
                    QVERIFY(std::isnan(score));
                    continue;
                }
                const auto window = std::span(maskedSignal).subspan(position, kernel.size());
                const double expected = reference::computeScanScores(window, kernel, options.score).front();
                const bool isPearson = options.score == Score::Pearson;
                const double scale = isPearson ? 1 : reference::norm(window) * reference::norm(kernel);
                LAGLENS_COMPARE_NEAR(score, expected, 1e-4 * scale);
                if (isPearson && std::abs(score) > 1) QFAIL("a Pearson score lies outside -1 to 1");
                const bool isConstant =
                    std::adjacent_find(window.begin(), window.end(), std::not_equal_to()) == window.end();
                if (isPearson && isConstant && expected == 0) QVERIFY(score == 0 && !std::signbit(score));
            }
        }
    }

    void verifyPearsonAndDot(const std::vector<double>& signal, const Dictionary& kernels, Index stride = 1) {
        for (const Score score : {Score::Pearson, Score::Dot}) {
            verifyScores(makeTrace(signal), signal, kernels, {.score = score}, stride);
        }
    }

private slots:
    void matchesReferenceForRandomShapes() {
        for (unsigned seed = 0; seed < 12; ++seed) {
            Random random(seed);
            std::vector<Index> lengths(random.nextInt(1, 5));
            for (Index& length : lengths) length = random.nextInt(1, Index{2} << random.nextInt(0, 8));
            verifyPearsonAndDot(random.makeNoise(random.nextInt(1, 14'000)), makeNoiseKernels(random, lengths));
        }
    }

    void matchesReferenceAtEveryFftSize() {
        Random random(1);
        for (const Index length : {1, 2, 3, 30, 90, 200, 500, 1500, 3000, 9000, 40'000, 150'000}) {
            const Index signalLength = 20'000 + 9 * length;
            verifyPearsonAndDot(random.makeNoise(signalLength), makeNoiseKernels(random, {length, length, length + 1}),
                                1 + length * signalLength / 2'000'000);
        }
    }

    void handlesKernelAsLongAsSignal() {
        Random random(2);
        for (const Index length : {1, 64, 511, 512, 4096, 8190, 20'000}) {
            verifyPearsonAndDot(random.makeNoise(length), makeNoiseKernels(random, {length, length + 1}));
        }
    }

    void handlesManyKernels() {
        Random random(3);
        std::vector<Index> lengths(1100);
        for (Index& length : lengths) length = random.nextInt(8, 24);
        verifyPearsonAndDot(random.makeNoise(1500), makeNoiseKernels(random, lengths), 7);
    }

    void staysAccurateNextToBurst() {
        Random random(4);
        for (const double gain : {1e3, 1e7, 1e15}) {
            std::vector<double> signal = random.makeNoise(12'000);
            for (Index i = 3000; i < 3400; ++i) signal[i] *= gain;
            signal[9000] = gain;
            verifyPearsonAndDot(signal, makeNoiseKernels(random, {5, 200, 230}));
        }
    }

    void staysAccurateNextToBurstWithLongKernels() {
        Random random(5);
        std::vector<double> signal = random.makeNoise(150'000);
        for (Index i = 60'000; i < 61'000; ++i) signal[i] *= 1e7;
        verifyPearsonAndDot(signal, makeNoiseKernels(random, {1200, 12'000}), 101);
    }

    void staysAccurateOver600Decades() {
        Random random(6);
        std::vector<double> signal = random.makeNoise(20'000);
        for (Index i = 0; i < std::ssize(signal); ++i) signal[i] *= std::pow(10.0, 300 - 0.03 * i);
        verifyScores(makeTrace(signal), signal, makeNoiseKernels(random, {40, 700}), {});
    }

    void staysAccurateAtErrorGuardLimit() {
        for (const double amplitude : {1e-1, 3e-2, 1.5e-2, 1e-2}) {
            std::vector<double> signal(9000);
            for (Index i = 0; i < 9000; ++i) signal[i] = std::sin(M_PI * i / 8) * (i / 700 % 2 ? amplitude : 1);
            const auto tone = Samples::copyLossless(std::span(signal).first(400));
            verifyPearsonAndDot(signal, {Kernel::of("a", tone), Kernel::of("b", tone)});
        }
    }

    void handlesLargeDcOffset() {
        Random random(7);
        std::vector<double> signal = random.makeNoise(9000, 10);
        for (Index i = 0; i < 9000; ++i) signal[i] = std::round(signal[i]) + (i < 5000 ? 0x1p30 : -0x1p45);
        verifyPearsonAndDot(signal, makeNoiseKernels(random, {100, 150}));
    }

    void handlesExtremeScales() {
        Random random(8);
        for (const double scale : {1e-300, 1e-30, 1e30, 1e300}) {
            std::vector<double> signal = random.makeNoise(3000);
            for (double& value : signal) value *= scale;
            Dictionary kernels;
            for (const double gain : {1e-310, 1e-24, 1.0, 1e305}) {
                std::vector<double> kernel = random.makeNoise(50);
                for (double& value : kernel) value *= gain;
                kernels.push_back(Kernel::of("k", Samples::copyLossless(kernel)));
            }
            verifyScores(makeTrace(signal), signal, kernels, {});
        }
    }

    void constantWindowsAndKernelsScoreZero() {
        Random random(9);
        std::vector<double> signal = random.makeNoise(16'000);
        std::fill_n(&signal[500], 400, 0);
        std::fill_n(&signal[2000], 400, 1000.1F);
        signal[2200] = std::nextafter(1000.1F, 2000.0F);
        std::fill_n(&signal[4000], 10'000, 0.1F);
        Dictionary kernels = makeNoiseKernels(random, {100, 60});
        kernels.push_back(Kernel::of("flat", Samples(std::vector<float>(100, 3))));
        verifyPearsonAndDot(signal, kernels);
        const auto scores = computeScanScores(makeTrace(signal), kernels, {}, {2, 3}, {0, 15'901}, job());
        QCOMPARE(std::count(scores.begin(), scores.end(), 0.0F), 15'901);
    }

    void handlesMissingSamples() {
        Random random(10);
        std::vector<double> signal = random.makeNoise(22'000);
        signal.front() = signal.back() = signal[2000] = NAN;
        signal[3000] = INFINITY;
        std::fill_n(&signal[6000], 11'000, NAN);
        verifyPearsonAndDot(signal, makeNoiseKernels(random, {1, 128, 130}));
    }

    void appliesGapsRangesAndExclusions() {
        Random random(11);
        std::vector<double> maskedSignal(12'000, NAN);
        Trace signal{.name = "signal"};
        for (const Range range : {Range{0, 2000}, {2537, 4000}, {4001, 4051}, {4300, 12'000}}) {
            const auto values = random.makeNoise(range.size());
            signal.segments.push_back(
                {range.begin, range.begin == 0 ? Samples(values) : Samples::copyLossless(values)});
            std::copy(values.begin(), values.end(), &maskedSignal[range.begin]);
        }
        const Dictionary kernels = makeNoiseKernels(random, {100, 30});
        verifyScores(signal, maskedSignal, kernels, {});

        SurfaceOptions options{.range = {150, 11'000}, .excluded = {{7000, 7100}, {1900, 2600}, {7050, 7101}}};
        for (const Range maskedRange : {Range{0, 150}, {11'000, 12'000}, {7000, 7101}, {1900, 2600}}) {
            std::fill_n(&maskedSignal[maskedRange.begin], maskedRange.size(), NAN);
        }
        verifyScores(signal, maskedSignal, kernels, options);

        options.excludedByKernel[1] = {{9000, 9001}};
        const auto scores = computeScanScores(signal, kernels, options, {0, 2}, {8900, 9100}, job());
        for (Index position = 0; position < 200; ++position) {
            QVERIFY(!std::isnan(scores[position]));
            QCOMPARE(std::isnan(scores[200 + position]), position > 70 && position <= 100);
        }
    }

    void constantRawRangeScoresZero() {
        Random random(12);
        Trace signal = makeTrace(random.makeNoise(9000));
        signal.constantRanges = {{1000, 6000}};
        const SurfaceOptions options{.excludedByKernel = {{0, {{3000, 3001}}}}};
        const auto scores =
            computeScanScores(signal, makeNoiseKernels(random, {100}), options, {0, 1}, {0, 8901}, job());
        for (Index position = 0; position < 8901; ++position) {
            QCOMPARE(std::isnan(scores[position]), position > 2900 && position <= 3000);
            if (!std::isnan(scores[position])) QCOMPARE(scores[position] == 0, position >= 1000 && position <= 5900);
        }
    }

    void supportsPositionsBeyond32Bits() {
        Random random(13);
        const Index segmentPosition = (Index{1} << 33) + 5;
        const Samples samples = Samples::copyLossless(random.makeNoise(5000));
        const Trace signal{.name = "signal", .segments = {{0, samples.slice({0, 100})}, {segmentPosition, samples}}};
        const ScanOptions options{.selection = {.top = 1}, .overviewColumns = 1000};
        const ScanResult result = scan(signal, {Kernel::of("k", samples.slice({3000, 3100}))}, options, job());
        QCOMPARE(result.kernels[0].peaks[0].position, segmentPosition + 3000);
        const SurfaceBins& bins = result.overview;
        QCOMPARE((bins.columnCount - 1) * bins.width + bins.bins.back().maximumOffset, segmentPosition + 3000);
    }

    void binsStoreExtremesAndTheirOffsets() {
        Random random(14);
        std::vector<double> values = random.makeNoise(30'000);
        std::fill_n(&values[10'000], 3000, NAN);
        const Trace signal = makeTrace(values);
        const Dictionary kernels = makeNoiseKernels(random, {20, 300, 310, 7000});
        const Range positions{123, 29'900};
        const auto scores = computeScanScores(signal, kernels, {}, {1, 4}, positions, job());
        for (const Index width : {1, 7, 600, 9000}) {
            const SurfaceBins bins = computeScanBins(signal, kernels, {}, {1, 4}, positions, width, job());
            QCOMPARE(bins.columnCount, divideRoundingUp(positions.size(), width));
            for (Index cell = 0; cell < std::ssize(bins.bins); ++cell) {
                const Index first = cell % bins.columnCount * width;
                const std::span binScores(&scores[cell / bins.columnCount * positions.size() + first],
                                          std::min(width, positions.size() - first));
                const Bin& bin = bins.bins[cell];
                QCOMPARE(bin.empty(),
                         std::all_of(binScores.begin(), binScores.end(), [](float s) { return std::isnan(s); }));
                if (bin.empty()) continue;
                QVERIFY(binScores[bin.minimumOffset] == bin.minimum && binScores[bin.maximumOffset] == bin.maximum);
                QVERIFY(std::none_of(binScores.begin(), binScores.end(),
                                     [&](float s) { return s < bin.minimum || s > bin.maximum; }));
            }
        }
    }

    void histogramCountsEveryScoreOnce() {
        Random random(15);
        std::vector<double> values = random.makeNoise(20'000);
        values[5000] = NAN;
        const Dictionary kernels = makeNoiseKernels(random, {10, 50});
        const Histogram histogram = computeScanHistogram(makeTrace(values), kernels, {}, 1, -0.25, 0.25, 4, job());
        std::vector<Index> expected(6);
        for (const float score : computeScanScores(makeTrace(values), kernels, {}, {1, 2}, {0, 20'000}, job())) {
            if (!std::isnan(score)) ++expected[std::clamp<int>(std::floor((score + 0.25F) * 8), -1, 4) + 1];
        }
        QCOMPARE(histogram.below, expected.front());
        QCOMPARE(histogram.counts, std::vector(expected.begin() + 1, expected.end() - 1));
        QCOMPARE(histogram.above, expected.back());
    }
};

LAGLENS_TEST(ScanScoresTest)

}  // namespace laglens::test

#include "scan_scores_test.moc"
