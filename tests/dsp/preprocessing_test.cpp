#include "compute/dsp/preprocessing.h"

#include <complex>
#include <numeric>

#include "compute/core/error.h"
#include "compute/dsp/butterworth.h"
#include "compute/dsp/runs.h"
#include "tests/dsp/signals.h"
#include "tests/support/test.h"

namespace laglens::test {
namespace {

/// Reference filter in long double: removes the mean, then applies each biquad forward and backward.
Samples filterSequentially(const std::vector<double>& input, const std::vector<Biquad>& sections) {
    std::vector<long double> values(input.begin(), input.end());
    const long double mean = std::accumulate(values.begin(), values.end(), 0.0L) / values.size();
    for (long double& value : values) value -= mean;
    for (int pass = 0; pass < 2; ++pass) {
        for (const Biquad& section : sections) {
            long double x1 = 0, x2 = 0, y1 = 0, y2 = 0;
            for (long double& value : values) {
                const long double y =
                    section.b0 * value + section.b1 * x1 + section.b2 * x2 - section.a1 * y1 - section.a2 * y2;
                x2 = std::exchange(x1, value);
                y2 = std::exchange(y1, y);
                value = y;
            }
        }
        std::reverse(values.begin(), values.end());
    }
    return Samples(std::vector<double>(values.begin(), values.end()));
}

double computePowerGain(const std::vector<Biquad>& sections, double frequency) {
    const auto z = std::polar(1.0, 2 * std::numbers::pi * frequency);
    double gain = 1;
    for (const Biquad& s : sections) gain *= std::norm((s.b0 * z * z + s.b1 * z + s.b2) / (z * z + s.a1 * z + s.a2));
    return gain;
}

Samples preprocessValues(const std::vector<double>& values, const PreprocessingOptions& options) {
    return loadSamples(preprocessTrace(Trace::of("trace", Samples(values)), options).segments.front().samples);
}

}  // namespace

class PreprocessingTest : public QObject {
    Q_OBJECT

private slots:
    void filtersHaveButterworthGains() {
        const auto prewarp = [](double frequency) { return std::tan(std::numbers::pi * frequency); };
        for (const int order : {1, 2, 3, 4, 7, 12}) {
            const auto computeExpectedGain = [&](double ratio) { return 1 / (1 + std::pow(ratio * ratio, order)); };
            for (const double f : {5e-5, 1e-4, 0.003, 0.1, 0.2, 0.45}) {
                const double bandPassRatio = (prewarp(f) * prewarp(f) - prewarp(1e-4) * prewarp(0.2)) /
                                             (prewarp(f) * (prewarp(0.2) - prewarp(1e-4)));
                QVERIFY(std::abs(computePowerGain(designButterworthBandPass(order, 1e-4, 0.2), f) -
                                 computeExpectedGain(bandPassRatio)) < 1e-7);
                QVERIFY(std::abs(computePowerGain(designButterworthLowPass(order, 0.1), f) -
                                 computeExpectedGain(prewarp(f) / prewarp(0.1))) < 1e-7);
                QVERIFY(std::abs(computePowerGain(designButterworthHighPass(order, 1e-4), f) -
                                 computeExpectedGain(prewarp(1e-4) / prewarp(f))) < 1e-7);
            }
        }
    }

    void chunkedFilterMatchesSequential_data() {
        QTest::addColumn<int>("length");
        QTest::addColumn<int>("order");
        QTest::addColumn<double>("low");
        for (const int length : {1, 2, 127, 3000, 4501, 150'001}) {
            for (const int order : {1, 4, 7}) QTest::addRow("%d, order %d", length, order) << length << order << 0.02;
        }
        QTest::newRow("low corner") << 400'003 << 4 << 5e-4;
    }

    void chunkedFilterMatchesSequential() {
        QFETCH(int, length);
        QFETCH(int, order);
        QFETCH(double, low);
        const std::vector<double> values = makeWhiteNoise(length);
        const Samples filtered = preprocessValues(values, {.band = Interval{low, 0.2}, .order = order});
        QVERIFY(computeMaxDifference(filtered, filterSequentially(values, designButterworthBandPass(order, low, 0.2))) <
                1e-10);
    }

    void burstAndOffsetDoNotDegradeQuietRange() {
        std::vector<double> values = makeWhiteNoise(100'000);
        for (Index i = 0; i < std::ssize(values); ++i) values[i] = values[i] * (i / 500 == 20 ? 1e7 : 1) + (1 << 30);
        const Range quietRange{11'500, 99'000};
        const Samples expected = filterSequentially(values, designButterworthBandPass(4, 0.02, 0.2));
        const Samples filtered = preprocessValues(values, {.band = Interval{0.02, 0.2}});
        QVERIFY(computeMaxDifference(filtered.slice(quietRange), expected.slice(quietRange)) < 1e-10);
    }

    void missingSamplesSplitSegments() {
        std::vector<double> values = makeWhiteNoise(70'000);
        values[0] = values[65'536] = std::nan("");
        values[65'537] = INFINITY;
        const Samples filtered = preprocessValues(values, {.lowpass = 0.1});
        for (const Range run : {Range{1, 65'536}, Range{65'538, 70'000}}) {
            const Samples expected =
                filterSequentially(Samples(values).slice(run).toDoubles(), designButterworthLowPass(4, 0.1));
            QVERIFY(computeMaxDifference(filtered.slice(run), expected) < 1e-12);
        }
        for (const Index missing : {0, 65'536, 65'537}) QVERIFY(std::isnan(filtered[missing]));
    }

    void defaultOptionsDoNotCopySamples() {
        const Trace trace = Trace::of("trace", Samples(makeWhiteNoise(100)));
        QCOMPARE(loadSamples(preprocessTrace(trace, {}).segments[0].samples).data(),
                 loadSamples(trace.segments[0].samples).data());
    }

    void detrendAndTaperMatchFormulas() {
        const auto line = sampleFunction(200'000, [](double i) { return 7 + 0.25 * i; });
        QVERIFY(computeMaxDifference(preprocessValues(line, {.detrend = Detrend::Linear}),
                                     Samples(std::vector<double>(line.size()))) < 1e-9);
        QVERIFY(computeMaxDifference(preprocessValues({1, 2, 6}, {.detrend = Detrend::Mean}),
                                     Samples(std::vector<double>{-2, -1, 3})) < 1e-15);
        QVERIFY(computeMaxDifference(preprocessValues({2, 2, 2, 2, 2, 2}, {.taper = 2}),
                                     Samples(std::vector<double>{0, 1, 2, 2, 1, 0})) < 1e-15);
    }

    void findsAllConstantRanges() {
        std::mt19937 random(2);
        std::vector<double> values;
        std::vector<Range> runs;
        while (values.size() < 1'000'000) {
            const Index length = runs.size() == 4000 ? 140'000 : 1 + random() % 70;
            runs.push_back({std::ssize(values), std::ssize(values) + length});
            values.insert(values.end(), length, runs.size() % 2);
        }
        for (const Index minLength : {2, 5, 32}) {
            std::erase_if(runs, [&](Range run) { return run.size() < minLength; });
            QVERIFY(findConstantRanges(Trace::of("trace", Samples(values)), minLength) == runs);
        }
    }

    void windowInConstantRawRangeIsZero() {
        std::vector<double> values = makeWhiteNoise(1000);
        std::fill_n(values.begin() + 400, 100, 3.5);
        const Trace trace = preprocessTrace(Trace::of("trace", Samples(values)), {.band = Interval{0.02, 0.2}});
        QVERIFY(trace.constantRanges == std::vector{(Range{400, 500})});
        QCOMPARE(computeMaxDifference(cutWindow(trace, {400, 500}), Samples(std::vector<double>(100))), 0.0);
        QCOMPARE(cutWindow(trace, {400, 501})[0], loadSamples(trace.segments[0].samples)[400]);
    }

    void standaloneWaveformIsZeroPadded() {
        const auto waveform = sampleFunction(40, [](double i) { return sinCycles(i / 20); });
        std::vector<double> padded = waveform;
        padded.resize(5000);
        const PreprocessingOptions band{.band = Interval{0.02, 0.2}};
        QVERIFY(computeMaxDifference(preprocessWaveform(Samples(waveform), {}, band),
                                     preprocessValues(padded, band).slice({0, 40})) < 1e-12);
    }

    void rejectsOutOfRangeCornerFrequencies() {
        const Trace trace = Trace::of("trace", Samples(makeWhiteNoise(10)), 100);
        QVERIFY_THROWS_EXCEPTION(UsageError, preprocessTrace(trace, {.lowpass = 50}));
        QVERIFY_THROWS_EXCEPTION(UsageError, preprocessTrace(trace, {.highpass = 1e-9}));
    }

    void mixAveragesChannels() {
        const std::vector channels{Trace::of("left", Samples(std::vector<float>{1, 2, 3})),
                                   Trace::of("right", Samples(std::vector<float>{3, 6}))};
        const Samples mix = mixChannels(channels, "mix").samplesIn({0, 3});
        QCOMPARE(mix[0], 2.0);
        QCOMPARE(mix[1], 4.0);
        QVERIFY(std::isnan(mix[2]));
    }
};

LAGLENS_TEST(PreprocessingTest)

}  // namespace laglens::test

#include "preprocessing_test.moc"
