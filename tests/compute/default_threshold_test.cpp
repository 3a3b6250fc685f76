#include <numbers>

#include "compute/analyses/scan/scan.h"
#include "compute/dsp/preprocessing.h"
#include "tests/compute/backend_fixture.h"

namespace laglens::test {

/// Tests the threshold of a scan for which none is given.
class DefaultThresholdTest : public BackendFixture {
    Q_OBJECT

    static constexpr Index kRecordLength = 4'000'000;

    /// Returns noise of unit variance in a band, in cycles per sample.
    static std::vector<double> makeBandNoise(unsigned seed, Index count, double low, double high) {
        constexpr Index kMargin = 4000;
        const Samples noise(reference::Random(seed).makeNoise(count + 2 * kMargin));
        std::vector<double> values =
            preprocessWaveform(noise, {}, {.band = Interval{low, high}}).slice({kMargin, kMargin + count}).toDoubles();
        for (double& value : values) value /= std::sqrt(2 * (high - low));
        return values;
    }

    static void addEvent(std::vector<double>& values, Index position, const std::vector<double>& kernel, double gain) {
        for (const double value : kernel) values[position++] += gain * value;
    }

    KernelScan scanOne(const std::vector<double>& values, const std::vector<double>& kernel,
                       const ScanOptions& options = {}) {
        return scan(Trace::of("signal", Samples(values)), {Kernel::of("k", Samples(kernel))}, options, job())
            .kernels[0];
    }

    void verifyOnlyEvent(std::vector<double> values, const std::vector<double>& kernel, double gain) {
        const Index position = std::ssize(values) - 100'000;
        addEvent(values, position, kernel, gain);
        const KernelScan result = scanOne(values, kernel);
        QVERIFY2(result.matchCount == 1 || result.matchCount == 2, qPrintable(QString::number(result.matchCount)));
        QCOMPARE(result.peaks[0].position, position);
    }

private slots:
    void isNineMadOfStationaryNoise() {
        const std::vector<double> values = makeBandNoise(1, 1'000'000, 0.02, 0.15);
        const std::vector<double> kernel = makeBandNoise(2, 400, 0.02, 0.15);
        const std::vector<float> scores = computeScanScores(
            Trace::of("signal", Samples(values)), {Kernel::of("k", Samples(kernel))}, {}, {0, 1}, {0, 999'000}, job());
        const double expected =
            std::tanh(9 * std::atanh(reference::mad(std::vector<double>(scores.begin(), scores.end()))));
        const KernelScan result = scanOne(values, kernel);
        LAGLENS_COMPARE_NEAR(*result.threshold / expected, 1, 0.04);
        QVERIFY(result.movingThreshold.size() > 1);
        for (const auto& [position, threshold] : result.movingThreshold)
            QVERIFY(threshold >= *result.threshold && threshold < 1.15 * expected);
    }

    void followsNoiseThatChanges() {
        const std::vector<double> broadband = reference::Random(2).makeNoise(kRecordLength);
        const std::vector<double> inBand = makeBandNoise(4, kRecordLength, 0.05, 0.1);
        for (const Range loudRange : {Range{1'300'000, 2'600'000}, Range{777'777, 820'000}}) {
            std::vector<double> values = makeBandNoise(1, kRecordLength, 0.002, 0.006);
            for (Index i = 0; i < kRecordLength; ++i)
                values[i] = 10 * values[i] + broadband[i] + (loudRange.contains(i) ? 30 * inBand[i] : 0);
            verifyOnlyEvent(std::move(values), makeBandNoise(3, 200, 0.05, 0.1), 10);
        }
    }

    void rejectsNarrowBandNoise() {
        verifyOnlyEvent(makeBandNoise(1, kRecordLength, 0.02, 0.06), makeBandNoise(3, 200, 0.02, 0.06), 20);
    }

    void rejectsNoiseForShortKernel() {
        verifyOnlyEvent(reference::Random(1).makeNoise(kRecordLength), reference::Random(3).makeNoise(16), 20);
    }

    void rejectsStraightLineThatResemblesKernel() {
        std::vector<double> values = reference::Random(1).makeNoise(kRecordLength);
        for (Index i = 0; i < kRecordLength * 2 / 3; ++i) values[i] = 1e-3 * i;
        std::vector<double> kernel = reference::Random(3).makeNoise(200);
        for (Index i = 0; i < 200; ++i) kernel[i] += i / 60.0;
        verifyOnlyEvent(std::move(values), kernel, 20);
    }

    /// Scores that are a whole period of the tone apart are all equal.
    void rejectsToneWhosePeriodIsSamplingStride() {
        std::vector<double> values = reference::Random(1).makeNoise(kRecordLength, 0.1);
        std::vector<double> kernel = reference::Random(3).makeNoise(512);
        for (std::vector<double>* samples : {&values, &kernel}) {
            for (Index i = 0; i < std::ssize(*samples); ++i) (*samples)[i] += std::sin(std::numbers::pi / 2 * i);
        }
        QCOMPARE(scanOne(values, kernel).matchCount, 0);
    }

    void measuresRecordThatIsMostlyGap() {
        Trace trace{.name = "signal"};
        const Samples noise(makeBandNoise(1, 600'000, 0.02, 0.15));
        for (Index segment = 0; segment < 200; ++segment)
            trace.segments.push_back({segment * 1'000'003, noise.slice({segment * 3000, (segment + 1) * 3000})});
        const std::vector<double> kernel = makeBandNoise(2, 400, 0.02, 0.15);
        const KernelScan result = scan(trace, {Kernel::of("k", Samples(kernel))}, {}, job()).kernels[0];
        QCOMPARE(result.matchCount, 0);
        LAGLENS_COMPARE_NEAR(*result.threshold / *scanOne(noise.toDoubles(), kernel).threshold, 1, 0.06);
    }

    void measuresRecordOfShortSegments() {
        Trace trace{.name = "signal"};
        const Samples noise(makeBandNoise(1, 800'000, 0.02, 0.15));
        for (Index segment = 0; segment < 1000; ++segment)
            trace.segments.push_back({segment * 5003, noise.slice({segment * 800, (segment + 1) * 800})});
        const std::vector<double> kernel = makeBandNoise(2, 400, 0.02, 0.15);
        const KernelScan result = scan(trace, {Kernel::of("k", Samples(kernel))}, {}, job()).kernels[0];
        LAGLENS_COMPARE_NEAR(*result.threshold / *scanOne(noise.toDoubles(), kernel).threshold, 1, 0.06);
    }

    void callDoesNotRaiseThresholdOfShortRecord() {
        std::vector<double> call(2000);
        for (Index i = 0; i < 2000; ++i)
            call[i] = std::sin(std::numbers::pi * i / 2000) * std::sin(0.4 * i + 1e-6 * i * i);
        for (const Index length : {5000, 12'000, 30'000}) {
            // A MAD of so few independent scores varies from one record to the next, so the sums are compared.
            double sumWithoutCall = 0;
            double sumWithCall = 0;
            for (unsigned seed = 0; seed < 30; ++seed) {
                std::vector<double> values = reference::Random(seed).makeNoise(length);
                const KernelScan withoutCall = scanOne(values, call);
                addEvent(values, length / 3, call, 4);
                const KernelScan withCall = scanOne(values, call);
                QCOMPARE(withoutCall.matchCount, 0);
                QCOMPARE(withCall.matchCount, 1);
                QVERIFY(withoutCall.threshold && withCall.threshold);
                sumWithoutCall += *withoutCall.threshold;
                sumWithCall += *withCall.threshold;
            }
            QVERIFY2(sumWithCall < 1.1 * sumWithoutCall, qPrintable(QString::number(sumWithCall / sumWithoutCall)));
        }
    }

    void doesNotDependOnOtherKernels() {
        const Trace signal = Trace::of("signal", Samples(makeBandNoise(1, 700'000, 0.02, 0.15)));
        Dictionary kernels;
        for (const Index length : {90, 150, 151, 300, 700})
            kernels.push_back(Kernel::of("k", Samples(makeBandNoise(length, length, 0.02, 0.15))));
        const ScanResult together = scan(signal, kernels, {}, job());
        for (std::size_t kernel = 0; kernel < kernels.size(); ++kernel)
            LAGLENS_COMPARE_NEAR(*together.kernels[kernel].threshold,
                                 *scan(signal, {kernels[kernel]}, {}, job()).kernels[0].threshold, 3e-3);
    }

    void outageDoesNotRaiseNetworkThreshold() {
        std::vector<Trace> traces;
        Kernel kernel{"template"};
        for (int channel = 0; channel < 8; ++channel) {
            const Samples noise(makeBandNoise(channel, 400'000, 0.02, 0.15));
            traces.push_back(Trace::of(std::to_string(channel), noise.slice({0, channel < 4 ? 400'000 : 200'000})));
            kernel.channels.push_back(
                {traces.back().name, Samples(makeBandNoise(100 + channel, 120, 0.02, 0.15)), 10.0 * channel});
        }
        const KernelScan result =
            scan(Signal::fromNetwork(traces), {kernel}, {.polarity = Polarity::Positive}, job()).kernels[0];
        QCOMPARE(result.matchCount, 0);
        LAGLENS_COMPARE_NEAR(result.movingThreshold.back().second / result.movingThreshold.front().second, 1, 0.15);
    }

    void reselectsBetweenDefaultAndFixedThreshold() {
        std::vector<double> values = reference::Random(1).makeNoise(600'000);
        const std::vector<double> kernel = makeBandNoise(2, 200, 0.05, 0.1);
        addEvent(values, 400'000, makeBandNoise(3, 150'000, 0.05, 0.1), 10);
        addEvent(values, 50'000, kernel, 0.8);
        ScanOptions options{.overviewColumns = 100};
        ScanResult result =
            scan(Trace::of("signal", Samples(values)), {Kernel::of("k", Samples(kernel))}, options, job());
        const KernelScan& actual = result.kernels[0];
        QVERIFY(actual.matchCount == 1 && actual.peaks[0].position == 50'000 &&
                actual.peaks[1].statistic > actual.peaks[0].statistic);

        options.selection.threshold = {Threshold::Kind::Absolute, 0.7};
        QVERIFY(reselect(result, options));
        QCOMPARE(actual.matchCount, scanOne(values, kernel, options).matchCount);
        QVERIFY(actual.movingThreshold.empty() &&
                std::ranges::is_sorted(actual.peaks, std::greater(), &Peak::statistic));

        options.selection = {};
        QVERIFY(reselect(result, options));
        QVERIFY(actual.matchCount == 1 && actual.peaks[0].position == 50'000);
    }
};

LAGLENS_TEST(DefaultThresholdTest)

}  // namespace laglens::test

#include "default_threshold_test.moc"
