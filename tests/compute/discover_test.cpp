#include "compute/analyses/discover/discover.h"

#include <ranges>

#include "compute/analyses/discover/self_similarity.h"
#include "compute/analyses/discover/steady_tones.h"
#include "compute/dsp/preprocessing.h"
#include "tests/compute/backend_fixture.h"

namespace laglens::test {

class DiscoverTest : public BackendFixture {
    Q_OBJECT

    static constexpr Index kLength = 200;
    static constexpr Index kSampleCount = 60'000;
    static constexpr Index kEventSpacing = 2377;
    static constexpr Index kEventCount = 24;
    using Values = std::vector<double>;

    static Index getEventPosition(Index event) { return 1500 + event * kEventSpacing; }

    static Values makeDecayingBurst(unsigned seed, Index length = kLength, double amplitude = 8) {
        Values burst = reference::Random(seed).makeNoise(length, amplitude);
        for (Index index = 0; index < length; ++index) burst[index] *= std::exp(-2.5 * index / length);
        return burst;
    }

    static void addAt(Values& values, Index position, const Values& event, double gain = 1) {
        for (const double value : event) values[position++] += gain * value;
    }

    /// Event i is of family i modulo the number of `waveforms`.
    static Values makeSignal(const std::vector<Values>& waveforms, unsigned seed = 1) {
        Values values = reference::Random(seed).makeNoise(kSampleCount);
        for (Index event = 0; event < kEventCount && !waveforms.empty(); ++event)
            addAt(values, getEventPosition(event), waveforms[event % waveforms.size()]);
        return values;
    }

    static std::vector<Values> makeThreeWaveforms() {
        return {makeDecayingBurst(11), makeDecayingBurst(12), makeDecayingBurst(13)};
    }

    static void addTone(Values& values, Range range, double amplitude) {
        for (Index index = range.begin; index < range.end; ++index) values[index] += amplitude * std::sin(0.7 * index);
    }

    static DiscoverRecord makeRecord(const Values& values) {
        return {Trace::of("signal", Samples(values)), kLength, kLength / 4};
    }

    Discovery discover(const DiscoverRecord& input) const {
        const DiscoverRecord record = subtractSteadyTones(input, findSteadyTones(input));
        return findFamilies(record, findLinks(record, {}, job()).selectValidLinks(record), {}, job());
    }

    /// Expects the families from `firstFamily` on to be those of makeSignal, each complete and aligned.
    static void verifyPlantedFamilies(const Discovery& discovery, Index familyCount, Index firstFamily = 0) {
        QCOMPARE(std::ssize(discovery.families), firstFamily + familyCount);
        for (Index family = 0; family < familyCount; ++family) {
            const Range rows = discovery.families[firstFamily + family].occurrences;
            QCOMPARE(rows.size(), kEventCount / familyCount);
            const Index lag = discovery.occurrences[rows.begin].position - getEventPosition(family);
            QVERIFY(std::abs(lag) < kLength);
            for (Index index = 0; index < rows.size(); ++index)
                QCOMPARE(discovery.occurrences[rows.begin + index].position,
                         getEventPosition(family + index * familyCount) + lag);
        }
    }

private slots:
    void profileMatchesReference_data() {
        QTest::addColumn<Index>("step");
        QTest::addColumn<Index>("maxSeparation");
        QTest::newRow("matrix profile") << Index{1} << kUnboundedRange.end;
        QTest::newRow("limited separation") << Index{7} << Index{300};
    }

    void profileMatchesReference() {
        QFETCH(Index, step);
        QFETCH(Index, maxSeparation);
        constexpr Index kShortLength = 32;
        Values values = reference::Random(5).makeNoise(1500);
        values[700] = NAN;
        const DiscoverRecord record{.signal = Trace::of("signal", Samples(values)),
                                    .length = kShortLength,
                                    .step = step,
                                    .maxSeparation = maxSeparation,
                                    .maxChunkLength = 600};
        const std::vector<ProfilePoint> profile = computeSelfSimilarity(record, job()).profile;
        QCOMPARE(std::ssize(profile), (std::ssize(values) - kShortLength) / step + 1);
        for (const ProfilePoint& point : profile) {
            const Values scores = reference::computeScanScores(
                values, std::span(values).subspan(point.query, kShortLength), Score::Pearson);
            double expected = NAN;
            for (Index position = 0; position < std::ssize(scores); ++position) {
                const Index separation = std::abs(position - point.query);
                if (separation >= kShortLength && separation <= maxSeparation)
                    expected = std::fmax(expected, scores[position]);
            }
            LAGLENS_COMPARE_NEAR(point.score, expected, 1e-4);
            if (!std::isnan(expected)) LAGLENS_COMPARE_NEAR(scores[point.match], expected, 2e-4);
        }
    }

    void findsPlantedFamilies() { verifyPlantedFamilies(discover(makeRecord(makeSignal(makeThreeWaveforms()))), 3); }

    void separatesWaveformsWithOneOnset() {
        std::vector<Values> waveforms = makeThreeWaveforms();
        for (Values& waveform : waveforms)
            std::ranges::copy(makeDecayingBurst(14) | std::views::take(25), waveform.begin());
        verifyPlantedFamilies(discover(makeRecord(makeSignal(waveforms))), 3);
    }

    void distinctEventsGiveNoFamily() {
        constexpr Index kSpacing = 1013;
        Values values = makeSignal({});
        for (Index event = 1; event < kSampleCount / kSpacing; ++event) {
            addAt(values, event * kSpacing, makeDecayingBurst(100 + event, kLength, 30));
        }
        DiscoverRecord record = makeRecord(values);
        record.signal = preprocessTrace(record.signal.traces().front(), {.band = Interval{0.02, 0.25}});
        QCOMPARE(discover(record).families.size(), 0);
    }

    void reportsLongEventOnce() {
        const Values values =
            makeSignal({makeDecayingBurst(11, 4 * kLength, 20), makeDecayingBurst(12, 4 * kLength, 20)});
        verifyPlantedFamilies(discover(makeRecord(values)), 2);
    }

    void stackFindsWeakMemberWithoutLink() {
        const Values waveform = makeDecayingBurst(11);
        Values values = makeSignal({waveform});
        addAt(values, 59'300, waveform, 0.22);
        DiscoverRecord record = makeRecord(values);
        record.maxSeparation = kEventSpacing + kLength;
        const Discovery discovery = discover(record);
        QCOMPARE(std::ssize(discovery.families), 1);
        QCOMPARE(std::ssize(discovery.occurrences), kEventCount + 1);
        QVERIFY(discovery.occurrences.back().score < 0.8);
    }

    void findsDenseSwarmOfStrongAndWeakEvents() {
        constexpr Index kSwarmSize = 60;
        const Values waveform = makeDecayingBurst(11);
        Values values = makeSignal({});
        for (Index event = 0; event < kSwarmSize; ++event)
            addAt(values, 20'000 + event * 450 + event * event % 101, waveform, event % 3 == 0 ? 1 : 0.35);
        const Discovery discovery = discover(makeRecord(values));
        QCOMPARE(discovery.families.size(), 1);
        QCOMPARE(std::ssize(discovery.occurrences), kSwarmSize);
    }

    void toneDoesNotHideFamilies() {
        Values values = makeSignal(makeThreeWaveforms());
        addTone(values, {0, kSampleCount}, 10);
        verifyPlantedFamilies(discover(makeRecord(values)), 3);

        values = makeSignal(makeThreeWaveforms());
        values.resize(kSampleCount + 12'000);
        addAt(values, kSampleCount, reference::Random(2).makeNoise(12'000));
        addTone(values, {kSampleCount + 2000, kSampleCount + 9000}, 10);
        verifyPlantedFamilies(discover(makeRecord(values)), 3);
    }

    /// There are more glitches than one round of clustering takes.
    void periodicGlitchIsOneFamily() {
        constexpr Index kGlitchCount = 1100;
        constexpr Index kPeriod = 260;
        Values values = makeSignal(makeThreeWaveforms());
        values.resize(kSampleCount + (kGlitchCount + 2) * kPeriod);
        addAt(values, kSampleCount, reference::Random(2).makeNoise((kGlitchCount + 2) * kPeriod));
        for (Index glitch = 1; glitch <= kGlitchCount; ++glitch) values[kSampleCount + glitch * kPeriod] += 60;
        DiscoverRecord record = makeRecord(values);
        record.maxSeparation = 4 * kEventSpacing;
        const Discovery discovery = discover(record);
        verifyPlantedFamilies(discovery, 3, 1);
        QCOMPARE(discovery.families.front().occurrences.size(), kGlitchCount);
    }

    void fillsAndGapsLinkToNothing() {
        Values values = makeSignal({});
        for (double& value : values) value += 1e4;
        for (Index begin = 3000; begin < kSampleCount - 5000; begin += 7000) {
            std::fill_n(values.begin() + begin, 900, 0.0);
            std::fill_n(values.begin() + begin + 3000, 500, NAN);
        }
        DiscoverRecord record = makeRecord(values);
        record.signal = preprocessTrace(record.signal.traces().front(), {.band = Interval{0.05, 0.4}});
        QCOMPARE(findLinks(record, {}, job()).selectValidLinks(record).size(), 0);
    }

    void burstsOfNarrowBandNoiseGiveNoFamily() {
        constexpr Index kBurstLength = 8 * kLength;
        Values values = makeSignal({});
        for (Index burst = 0; burst < 8; ++burst) {
            const Samples noise(reference::Random(20 + burst).makeNoise(kBurstLength, 60));
            addAt(values, getEventPosition(3 * burst),
                  preprocessWaveform(noise, {}, {.band = Interval{0.1, 0.15}}).toDoubles());
        }
        QCOMPARE(discover(makeRecord(values)).families.size(), 0);
    }

    void networkToleratesMissingChannel() {
        std::vector<Trace> traces;
        for (unsigned channel = 0; channel < 3; ++channel) {
            Values values = makeSignal({makeDecayingBurst(30 + channel), makeDecayingBurst(40 + channel)}, channel);
            if (channel == 2) values.resize(kSampleCount / 2 - 1000);
            traces.push_back(Trace::of(std::to_string(channel), Samples(values)));
        }
        const Discovery discovery = discover({Signal::fromNetwork(traces), kLength, kLength / 4});
        verifyPlantedFamilies(discovery, 2);
        QCOMPARE(discovery.families.front().stack.channels.size(), 3);
    }

    void shardsAndChunksGiveSameLinks() {
        DiscoverRecord record = makeRecord(makeSignal(makeThreeWaveforms()));
        const std::vector<Link> expected = findLinks(record, {}, job()).links;
        QVERIFY(std::ssize(expected) > kEventCount);
        record.maxChunkLength = 13'000;
        LinkSearch search;
        for (Index shard = 0; shard < 3; ++shard) search.append(findLinks(record, {shard, 3}, job()));
        for (const Link& link : expected) {
            if (link.score < 0.8) continue;
            const auto actual = std::ranges::find(search.links, link.query, &Link::query);
            QVERIFY(actual != search.links.end());
            LAGLENS_COMPARE_NEAR(actual->score, link.score, 1e-4);
        }
        QVERIFY(std::ranges::adjacent_find(search.links, std::greater_equal(), &Link::query) == search.links.end());
    }
};

LAGLENS_TEST(DiscoverTest)

}  // namespace laglens::test

#include "discover_test.moc"
