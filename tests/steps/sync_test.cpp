// Tests sync of recordings that extend beyond the reference or have steps in their offset.
#include "compute/analyses/sync/sync.h"

#include "compute/dsp/coherent_mix.h"
#include "tests/steps/support.h"

namespace laglens::test {

class SyncTest : public BackendFixture {
    Q_OBJECT

    static constexpr SyncOptions kOptions{.windowLength = 1000, .separation = 200};

    static Trace joinRanges(const std::vector<double>& source, const std::vector<Range>& ranges) {
        std::vector<double> values;
        for (const Range range : ranges)
            values.insert(values.end(), source.begin() + range.begin, source.begin() + range.end);
        return Trace::of("", Samples(std::move(values)));
    }

private slots:
    void findsOffsetForAnyOverhang() {
        // The tone produces a high secondary peak one period from the true peak.
        std::vector<double> source = reference::Random(1).makeNoise(40'000);
        for (int index = 0; index < 40'000; ++index)
            source[index] += 3 * std::sin(0.15 * index + 1e-5 * index * index) + 100;
        const Trace reference = joinRanges(source, {{10'000, 30'000}});
        for (const Index length : {600, 8000}) {
            for (const Index overhang :
                 {Index{0}, Index{1}, Index{3}, Index{40}, Index{250}, length / 3, length * 5 / 8, length - 500}) {
                for (const Index offset : {-overhang, 20'000 - length + overhang}) {
                    const Trace clip = joinRanges(source, {Range{0, length}.movedBy(10'000 + offset)});
                    const Sync sync = estimateSync(reference, clip, kOptions, job());
                    LAGLENS_COMPARE_NEAR(sync.offset, offset, 0.1);
                    LAGLENS_COMPARE_NEAR(sync.score, 1, 1e-3);
                    QVERIFY(sync.sections.empty() && !sync.hasDrift);
                }
            }
        }
    }

    void findsShortOverlaps() {
        const std::vector<double> source = reference::Random(2).makeNoise(400'000);
        for (const auto& [length, overlap] : {std::pair<Index, Index>{8000, 7993}, {8000, 700}, {190'000, 4500}}) {
            const Index offset = length - overlap;
            const Trace first = joinRanges(source, {{0, length}});
            const Trace second = joinRanges(source, {{offset, offset + length}});
            for (const Sync& sync :
                 {estimateSync(first, second, kOptions, job()), estimateSync(second, first, kOptions, job())}) {
                QVERIFY(sync.isSignificant);
                LAGLENS_COMPARE_NEAR(std::abs(sync.offset), offset, 0.1);
            }
        }
    }

    void tracksOffsetSteps() {
        const std::vector<double> source = reference::Random(3).makeNoise(200'000);
        const std::vector<std::vector<Range>> testCases{
            {{1000, 7300}, {7303, 14'000}},                         // Small enough to resemble drift.
            {{1000, 5300}, {5460, 9100}, {9500, 16'000}},           // Two dropouts.
            {{1000, 9000}, {14'000, 22'000}},                       // A pause.
            {{1000, 90'500}, {90'560, 92'900}, {93'000, 150'000}},  // Both between two initial windows.
            {{1000, 150'000}, {150'100, 151'700}}};                 // After the last initial window.
        for (const std::vector<Range>& ranges : testCases) {
            const Index length = ranges.back().end + 1000;
            const Sync sync =
                estimateSync(joinRanges(source, {{0, length}}), joinRanges(source, ranges), kOptions, job());
            QVERIFY(sync.isSignificant && !sync.hasDrift);
            QCOMPARE(sync.sections.size(), ranges.size());
            LAGLENS_COMPARE_NEAR(sync.offset, 1000, 0.05);
            const Samples aligned = alignRecording(joinRanges(source, ranges), sync, length);
            for (const Range range : ranges) {
                for (Index index = range.begin + 20; index < range.end - 20; ++index)
                    LAGLENS_COMPARE_NEAR(aligned[index], source[index], 0.2);
            }
        }
    }

    void omitsSamplesMissingFromReference() {
        const std::vector<double> source = reference::Random(4).makeNoise(30'000);
        const Trace reference = joinRanges(source, {{5000, 12'400}, {12'700, 20'000}});
        // The second range is longer than the reference.
        for (const Range range : {Range{6000, 19'000}, Range{0, 30'000}}) {
            const Trace recording = joinRanges(source, {range});
            const Sync sync = estimateSync(reference, recording, kOptions, job());
            LAGLENS_COMPARE_NEAR(sync.offset, range.begin - 5000, 0.05);
            const Samples aligned = alignRecording(recording, sync, reference.length());
            for (Index index = 1100; index < 13'600; ++index) {
                if (std::abs(index - 7400) > 20)
                    LAGLENS_COMPARE_NEAR(aligned[index], loadSamples(reference.segments[0].samples)[index], 0.2);
            }
        }
    }

    void separatesStepFromDrift() {
        const BandLimitedNoise source(3, 0.15);
        std::vector<double> values = source.sample(1000, 8400, 1.0003);
        std::ranges::copy(source.sample(1010 + 8400 * 1.0003, 7600, 1.0003), std::back_inserter(values));
        const Sync sync = estimateSync(Trace::of("", Samples(source.sample(0, 18'000))),
                                       Trace::of("", Samples(std::move(values))), kOptions, job());
        QCOMPARE(sync.sections.size(), 2U);
        LAGLENS_COMPARE_NEAR(sync.drift, 300e-6, 10e-6);
        LAGLENS_COMPARE_NEAR(sync.sections[1].offset, 1010, 0.1);
        LAGLENS_COMPARE_NEAR(sync.sections[1].positions.begin, 8400, 20);
    }

    void findsNoStepBetweenAlternatingSources() {
        const std::vector<double> source = reference::Random(5).makeNoise(20'000);
        const Trace recording = joinRanges(source, {{1000, 6000}, {6010, 9010}, {9000, 14'000}, {14'010, 17'010}});
        const Sync sync = estimateSync(joinRanges(source, {{0, 20'000}}), recording, kOptions, job());
        QVERIFY(sync.isSignificant && sync.sections.empty());
        LAGLENS_COMPARE_NEAR(sync.offset, 1000, 0.05);
    }

    void mixesChannelsOfOppositePolarity() {
        const std::vector<double> source = reference::Random(6).makeNoise(3000);
        std::vector<Trace> channels;
        for (const double gain : {0.0, 1.0, -2.0, 1.0}) {
            std::vector<double> values = source;
            for (double& value : values) value *= gain;
            channels.push_back(Trace::of("", Samples(std::move(values))));
        }
        const Samples mix = mixCoherently(channels, "").samplesIn({0, 3000});
        for (Index index = 0; index < 3000; ++index) LAGLENS_COMPARE_NEAR(mix[index], source[index], 1e-12);
    }
};

LAGLENS_TEST(SyncTest)

}  // namespace laglens::test

#include "sync_test.moc"
