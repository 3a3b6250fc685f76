#include "compute/dsp/resample.h"

#include "compute/dsp/periodic.h"
#include "tests/dsp/signals.h"
#include "tests/support/test.h"

namespace laglens::test {

class ResampleTest : public QObject {
    Q_OBJECT

private slots:
    void preservesPhaseOfToneWithDcOffset_data() {
        QTest::addColumn<double>("from");
        QTest::addColumn<double>("to");
        QTest::newRow("audio up") << 44100.0 << 48000.0;
        QTest::newRow("audio down") << 48000.0 << 44100.0;
        QTest::newRow("half") << 100.0 << 50.0;
        QTest::newRow("five times") << 20.0 << 100.0;
        QTest::newRow("no common period") << 99.99987654 << 100.0;
    }

    void preservesPhaseOfToneWithDcOffset() {
        QFETCH(double, from);
        QFETCH(double, to);
        const double toneFrequency = 0.31 * std::min(from, to);
        const auto makeTone = [&](double rate) {
            return [=](double i) { return 1e6 + sinCycles(toneFrequency * i / rate); };
        };
        const Trace trace = resample(Trace::of("tone", Samples(sampleFunction(400'000, makeTone(from))), from), to);
        QCOMPARE(trace.length(), std::llround(400'000 * to / from));
        const Range innerRange{2000, trace.length() - 2000};
        QVERIFY(computeMaxDifference(trace.samplesIn(innerRange),
                                     Samples(sampleFunction(innerRange.end, makeTone(to))).slice(innerRange)) < 1e-6);
    }

    void preservesSegmentTimesAndGaps() {
        std::vector<double> values = makeWhiteNoise(2000);
        values[1000] = std::nan("");
        std::fill_n(values.begin() + 200, 400, 0);
        const Trace trace = resample(Trace::of("gapped", Samples(values), 100), 25);
        QCOMPARE(trace.segments.size(), 2);
        QVERIFY(trace.segments[0].range().end < trace.segments[1].position);
        QCOMPARE(trace.secondsAt(trace.segments[1].position), 10.04);
        QVERIFY(trace.constantRanges == std::vector{(Range{50, 150})});
    }

    void alignsOutputGridToUtc() {
        const Samples noise(makeWhiteNoise(20'000));
        for (const auto& [from, to] : {std::pair(100.0, 50.0), {100.0, 40.0}, {40.0, 100.0}, {250.0, 20.0}}) {
            const auto resampleFrom = [&](Index first) {
                Trace trace = Trace::of("noise", noise.slice({first, noise.size()}), from);
                trace.start =
                    UtcTime(std::chrono::nanoseconds(1'700'000'123'001'000'000 + std::llround(first * 1e9 / from)));
                return resample(trace, to);
            };
            const Trace fullTrace = resampleFrom(0);
            for (Index first = 1; first < 8; ++first) {
                const Trace suffixTrace = resampleFrom(first);
                QCOMPARE(suffixTrace.segments.front().position, 0);
                const double position =
                    fullTrace.positionAt(getStartDifference(fullTrace, suffixTrace) + suffixTrace.secondsAt(600));
                QVERIFY(std::abs(position - std::round(position)) < 1e-5);
                const Samples expected = fullTrace.samplesIn(Range{0, 400}.movedBy(std::llround(position)));
                QVERIFY(computeMaxDifference(suffixTrace.samplesIn({600, 1000}), expected) < 1e-6);
            }
        }
    }

    void circularResamplingPreservesHarmonics() {
        const auto makeCycle = [](Index length) {
            return Samples(sampleFunction(
                length, [=](double i) { return 5 + sinCycles(i / length) + sinCycles(3 * i / length + 0.1); }));
        };
        for (const auto& [from, to] : {std::pair(64, 101), {101, 8}, {7, 500}, {250, 256}}) {
            QVERIFY(computeMaxDifference(resamplePeriodic(makeCycle(from), to), makeCycle(to)) < 1e-12);
        }
        const auto makeConstant = [](Index length) { return Samples(std::vector<double>(length, 0.1)); };
        QCOMPARE(computeMaxDifference(resamplePeriodic(makeConstant(7), 30), makeConstant(30)), 0.0);
        QVERIFY(std::isnan(resamplePeriodic(Samples(std::vector<double>{1, std::nan(""), 2}), 5)[0]));
    }

    void foldingInterpolatesSparseValuesCircularly() {
        const std::vector<double> times{20.5, -2.5, 3};
        const Samples cycle = foldByPeriod(times, Samples(std::vector<double>{0, 4, std::nan("")}), 2, 4);
        QVERIFY(computeMaxDifference(cycle, Samples(std::vector<double>{2, 0, 2, 4})) < 1e-12);
    }

    void foldingAveragesDenseValues() {
        const std::vector<double> noise = makeWhiteNoise(100'000, 3);
        std::vector<double> times = makeWhiteNoise(100'000, 4);
        for (double& time : times) time *= 500;
        const Samples values(sampleFunction(100'000, [&](double i) { return sinCycles(times[i] / 0.7) + noise[i]; }));
        const Samples expected(sampleFunction(50, [](double i) { return sinCycles(i / 50); }));
        QVERIFY(computeMaxDifference(foldByPeriod(times, values, 0.7, 50), expected) < 0.06);
    }
};

LAGLENS_TEST(ResampleTest)

}  // namespace laglens::test

#include "resample_test.moc"
