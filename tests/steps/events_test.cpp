// Tests families, arrival times, closure and listed pairs on synthetic events with known delays.
#include "compute/analyses/pairs/listed_pairs.h"
#include "compute/analyses/pairs/principal_components.h"
#include "tests/steps/support.h"

namespace laglens::test {

class EventsTest : public BackendFixture {
    Q_OBJECT

    static constexpr PairsOptions kSliding{.polarity = Polarity::Positive, .maxLag = 20, .sliding = true};

    /// Returns a window of 200 samples with margins of 30, containing `source` delayed by `delay` samples.
    static PairItem makeEvent(const BandLimitedNoise& source, double delay, double gain = 1) {
        std::vector<double> values = source.sample(-delay, 260);
        for (double& value : values) value *= gain;
        return {Samples(std::move(values)), {30, 230}};
    }

private slots:
    void familyStackMatchesSource() {
        const std::array sources{BandLimitedNoise(1), BandLimitedNoise(2), BandLimitedNoise(3)};
        const std::array sourceIndices{0, 1, 0, 2, 1, 0};
        std::vector<PairItem> items;
        items.reserve(6);
        for (int item = 0; item < 6; ++item)
            items.push_back(makeEvent(sources[sourceIndices[item]], 3 * item, std::pow(1e3, item)));
        const auto rows = computePairRows(items, kSliding, job());
        const AllPairs allPairs{rows, 6};
        for (const Linkage linkage : {Linkage::Single, Linkage::Average, Linkage::Complete}) {
            const auto members = assignFamilies(allPairs, buildFamilyTree(allPairs, linkage), 0.1);
            for (int item = 0; item < 6; ++item) {
                QCOMPARE(members[item].family, (std::array<Index, 3>{0, 1, 3}[sourceIndices[item]]));
                QCOMPARE(members[item].size, 3 - sourceIndices[item]);
            }
            const PairItem& centre = items[members[0].centre];
            for (const Index componentCount : {0, 3}) {
                const auto waveforms = computeFamilyWaveforms(allPairs, items, members, 0, componentCount);
                QCOMPARE(waveforms.size(), 1U);
                LAGLENS_COMPARE_NEAR(reference::pearson(waveforms[0].toDoubles(),
                                                        loadSamples(centre.samples.slice(centre.window)).toDoubles()),
                                     1, 1e-9);
            }
        }
    }

    void principalComponentsSpanFamily() {
        const auto common = reference::standardise(BandLimitedNoise(1).sample(0, 200));
        auto varying = reference::standardise(BandLimitedNoise(2).sample(0, 200));
        const double overlap = reference::dot(common, varying);
        for (int i = 0; i < 200; ++i) varying[i] -= overlap * common[i];
        std::vector<PairItem> items;
        for (const double weight : {-0.4, -0.2, 0.2, 0.4}) {
            std::vector<double> values = common;
            for (int i = 0; i < 200; ++i) values[i] += weight * varying[i];
            items.push_back({Samples(std::move(values))});
        }
        const auto rows = computePairRows(items, {.maxLag = 0}, job());
        const AllPairs allPairs{rows, 4};
        const auto actual = computeFamilyWaveforms(
            allPairs, items, assignFamilies(allPairs, buildFamilyTree(allPairs, Linkage::Single), 1), 0, 2);
        QCOMPARE(actual.size(), 2U);
        LAGLENS_COMPARE_NEAR(reference::pearson(actual[0].toDoubles(), common), 1, 1e-9);
        LAGLENS_COMPARE_NEAR(std::abs(reference::pearson(actual[1].toDoubles(), varying)), 1, 1e-9);
    }

    void principalComponentsSeparateNearlyEqualEnergies() {
        // The energies are 1 + cos(angle) and 1 - cos(angle), along the bisector and across it.
        const double angle = std::acos(1e-4);
        const std::vector<std::vector<double>> waveforms{{1, 0, 0}, {std::cos(angle), std::sin(angle), 0}};
        const std::vector<Samples> componentCount = computePrincipalComponents(waveforms, 3);
        QCOMPARE(componentCount.size(), 2U);
        LAGLENS_COMPARE_NEAR(componentCount[0][0], std::cos(angle / 2), 1e-9);
        LAGLENS_COMPARE_NEAR(componentCount[0][1], std::sin(angle / 2), 1e-9);
        LAGLENS_COMPARE_NEAR(std::abs(componentCount[1][0]), std::sin(angle / 2), 1e-9);
    }

    void arrivalsExcludeConstantAndMissingItems() {
        const BandLimitedNoise source(4);
        const std::array delays{-4.25, 0.5, 1.4, 2.35};
        std::vector<PairItem> items;
        items.reserve(6);
        for (const double delay : delays) items.push_back(makeEvent(source, delay));
        items.push_back(makeEvent(source, 0, 0));
        items.push_back(makeEvent(source, 0, NAN));
        const std::vector<double> starts{-30, 5, 10, 15, 99, 99};
        const auto rows = computePairRows(items, kSliding, job());
        const auto arrivals = solveRelativeArrivals({rows, 6}, starts, 10);
        for (int item = 0; item < 4; ++item) {
            LAGLENS_COMPARE_NEAR(arrivals[item].time, starts[item] + delays[item] / 10, 1e-3);
            LAGLENS_COMPARE_NEAR(arrivals[item].sigma, 0, 1e-3);
            QVERIFY(arrivals[item].meanScore > 0.98);
        }
        QVERIFY(std::isnan(arrivals[4].time) && std::isnan(arrivals[5].time));
    }

    void closureIdentifiesWrongLag() {
        std::vector<PairItem> items;
        items.reserve(7);
        for (int item = 0; item < 6; ++item) items.push_back(makeEvent(BandLimitedNoise(5), 2 * item));
        items.push_back(makeEvent(BandLimitedNoise(5), 0, 0));
        auto rows = computePairRows(items, kSliding, job());
        rows[2].lag.lag += 9;
        const auto actual = computeClosures({rows, 7});
        for (std::size_t row = 0; row < rows.size(); ++row) {
            const auto involvesItem = [&](int item) { return rows[row].first == item || rows[row].second == item; };
            LAGLENS_COMPARE_NEAR(actual[row].median, involvesItem(6) ? NAN : row == 2 ? 9 : 0, 0);
            LAGLENS_COMPARE_NEAR(actual[row].maximum,
                                 involvesItem(6)                      ? NAN
                                 : involvesItem(0) || involvesItem(3) ? 9
                                                                      : 0,
                                 0);
        }
    }

    void pairsOnlyNearbyEvents() {
        const std::vector<std::array<double, 3>> points{{0, 0, 0}, {1, 0, 0}, {1, 2, 0}, {1, 2, 10}};
        QCOMPARE(findNearbyPairs(points, 2.3, {}), (PairAdjacencyList{{1, 2}, {2}, {}, {}}));
        QCOMPARE(findNearbyPairs(points, {}, 1), (PairAdjacencyList{{1}, {2}, {3}, {}}));
        QCOMPARE(findNearbyPairs(points, 5, 1), (PairAdjacencyList{{1}, {2}, {}, {}}));
    }

    void sparsePairsMatchDensePairs() {
        constexpr int kItemCount = 120;
        const BandLimitedNoise source(6);
        std::vector<PairItem> items;
        items.reserve(kItemCount);
        for (int item = 0; item < kItemCount; ++item) items.push_back(makeEvent(source, item % 7 * 4.3));
        items[10] = makeEvent(source, 0, 0);
        items[20] = makeEvent(source, 0, NAN);
        items[30] = {items[30].samples.slice({25, 235}), {5, 205}};
        items[40] = {items[40].samples.slice({0, 240}), {30, 230}};
        items[50].constantRanges = {{28, 233}};
        items[60].constantRanges = {{40, 260}};
        const auto rows = computePairRows(items, kSliding, job());
        QCOMPARE((AllPairs{rows, kItemCount}.at(50, 51).score), 0);
        for (const int neighbourCount : {1, 40}) {
            PairAdjacencyList adjacencyList(kItemCount);
            Index pairCount = 0;
            for (int first = 0; first < kItemCount; ++first) {
                for (int second = first + 1; second <= std::min(first + neighbourCount, kItemCount - 1);
                     ++second, ++pairCount)
                    adjacencyList[first].push_back(second);
            }
            std::vector<PairRow> actual;
            correlateListedPairs(
                items, &adjacencyList, kSliding, [&](const PairRow& row) { actual.push_back(row); }, job());
            QCOMPARE(std::ssize(actual), pairCount);
            for (const auto& [first, second, lag] : actual) {
                const PairLag dense = AllPairs{rows, kItemCount}.at(first, second);
                LAGLENS_COMPARE_NEAR(lag.score, dense.score, 1e-5);
                if (std::isnan(lag.score)) continue;
                LAGLENS_COMPARE_NEAR(lag.lag + lag.offset, dense.lag + dense.offset, 1e-3);
                QCOMPARE(lag.isAtEdge, dense.isAtEdge);
            }
        }
    }
};

LAGLENS_TEST(EventsTest)

}  // namespace laglens::test

#include "events_test.moc"
