#include "compute/analyses/pairs/pairs.h"

#include <bit>

#include "tests/compute/backend_fixture.h"

namespace laglens::test {

using reference::Random;

class PairsTest : public BackendFixture {
    Q_OBJECT

    using LagTable = std::map<std::pair<Index, Index>, PairLag>;

    LagTable computeLagTable(const std::vector<PairItem>& items, const PairsOptions& options) {
        LagTable table;
        const auto sink = [&](Index first, Index second, std::span<const PairLag> lags) {
            QVERIFY(table.empty() || table.rbegin()->first < std::pair(first, second));
            for (const PairLag& lag : lags) table.emplace_hint(table.end(), std::pair(first, second++), lag);
        };
        correlatePairs(items, options, sink, job());
        return table;
    }

    static std::vector<PairItem> makeNoiseItems(Random& random, const std::vector<Index>& lengths) {
        std::vector<PairItem> items;
        items.reserve(lengths.size());
        for (const Index length : lengths) items.push_back({Samples::copyLossless(random.makeNoise(length))});
        return items;
    }

    static std::vector<double> computeExpectedScores(const PairItem& first, const PairItem& second,
                                                     const PairsOptions& options, Range lags) {
        const auto a = reference::standardise(loadSamples(first.samples.slice(first.window)).toDoubles());
        const auto b = reference::standardise(loadSamples(second.samples.slice(second.window)).toDoubles());
        std::vector<double> scores;
        for (Index lag = lags.begin; lag < lags.end; ++lag) {
            const Index position = std::max<Index>(second.window.begin, 0) + lag;
            const Samples window = loadSamples(second.samples.slice({position, position + std::ssize(a)}));
            if (std::abs(lag) > options.maxLag.value_or(INT32_MAX) ||
                (options.sliding && window.size() < std::ssize(a))) {
                scores.push_back(NAN);
            } else {
                scores.push_back(options.sliding ? reference::pearson(a, window.toDoubles())
                                                 : reference::computePairScore(a, b, lag));
            }
        }
        return scores;
    }

    void verifyPair(const PairItem& first, const PairItem& second, const PairsOptions& options, const PairLag& actual) {
        const CorrelationFunctions function = computePairCorrelations(first, {&second, 1}, options, job());
        const Range lags{function.lags.begin - 1, function.lags.end + 1};
        const std::vector<double> expected = computeExpectedScores(first, second, options, lags);
        QVERIFY(std::isnan(expected.front()) && std::isnan(expected.back()));
        for (Index i = 0; i < function.lags.size(); ++i)
            LAGLENS_COMPARE_NEAR(function.scores[i], expected[i + 1], 1e-5);

        const std::vector<Index> peaks = reference::findPeaks(expected, options.polarity, -INFINITY, 1);
        QCOMPARE(std::isnan(actual.score), peaks.empty());
        if (peaks.empty()) return;
        QCOMPARE(actual.lag, lags.begin + peaks[0]);
        const double* peakScore = &expected[peaks[0]];
        LAGLENS_COMPARE_NEAR(actual.score, peakScore[0], 1e-5);
        QCOMPARE(actual.isAtEdge, std::isnan(peakScore[-1] + peakScore[1]));
        const double expectedOffset =
            (peakScore[-1] - peakScore[1]) / (2 * (peakScore[-1] - 2 * peakScore[0] + peakScore[1]));
        LAGLENS_COMPARE_NEAR(actual.offset, actual.isAtEdge || options.refine == Refine::None ? 0 : expectedOffset,
                             1e-3);
        LAGLENS_COMPARE_NEAR(actual.runnerUpScore, peaks.size() > 1 ? expected[peaks[1]] : NAN, 1e-5);
        if (peaks.size() > 1) QCOMPARE(actual.runnerUpLag, lags.begin + peaks[1]);
    }

    void verifyAllPairs(const std::vector<PairItem>& items, const PairsOptions& options) {
        const LagTable table = computeLagTable(items, options);
        QCOMPARE(table.size(), options.reference ? items.size() - 1 : items.size() * (items.size() - 1) / 2);
        for (const auto& [pair, actual] : table) verifyPair(items[pair.first], items[pair.second], options, actual);
    }

private slots:
    void matchesReferenceForRandomShapes() {
        for (unsigned seed = 0; seed < 24; ++seed) {
            Random random(seed);
            std::vector<Index> lengths(random.nextInt(2, 5));
            for (Index& length : lengths) length = random.nextInt(8, 20 << seed % 8);
            PairsOptions options{.polarity = static_cast<Polarity>(seed % 3),
                                 .refine = static_cast<Refine>(seed % 5 == 0)};
            if (seed % 2 == 0) options.maxLag = random.nextInt(0, 100);
            if (seed % 7 == 0) options.reference = 1;
            verifyAllPairs(makeNoiseItems(random, lengths), options);
        }
    }

    void matchesReferenceForSmallMaxLag() {
        Random random(9);
        std::vector<Index> lengths(75);
        for (Index& length : lengths) length = random.nextInt(1500, 2100);
        lengths[5] = 30;
        const std::vector<PairItem> items = makeNoiseItems(random, lengths);
        for (const Index maxLag : {0, 7, 50, 95}) {
            const PairsOptions options{.polarity = static_cast<Polarity>(maxLag % 3), .maxLag = maxLag};
            for (const auto& [pair, actual] : computeLagTable(items, options)) {
                if ((pair.first * 75 + pair.second) % 13 == 0)
                    verifyPair(items[pair.first], items[pair.second], options, actual);
            }
        }
    }

    void findsRunnerUpNextToBroadPeak() {
        Random random(10);
        for (const Index length : {200, 1000, 4500}) {
            std::vector<PairItem> items;
            for (int item = 0; item < 3; ++item) {
                std::vector<double> values = random.makeNoise(length);
                for (Index i = 1; i < length; ++i) values[i] += 0.97 * values[i - 1];
                items.push_back({Samples::copyLossless(values)});
            }
            for (const Polarity polarity : {Polarity::Both, Polarity::Positive, Polarity::Negative})
                verifyAllPairs(items, {.polarity = polarity});
        }
    }

    /// Two equal adjacent scores must give one peak, wherever a back end partitions the lags.
    void findsPlateauAndEchoAtPartitionBoundaries() {
        for (const Index length : {1000, 4500, 6000, 8000, 10'000, 12'000, 16'000, 70'000, 90'000, 130'000}) {
            const Index start = length / 2;
            const auto makePulses = [&](const std::vector<std::pair<Index, float>>& pulses) {
                std::vector<float> values(length);
                for (const auto& [position, height] : pulses) values[start + position] += height;
                return PairItem{Samples(std::move(values))};
            };
            std::vector<PairItem> items{makePulses({{0, 1}})};
            std::vector<Index> lags;
            const Index fftSize = Index{1} << std::bit_width<std::uint64_t>(2 * length - 2);
            for (const Index partitionLength : {Index{16}, Index{240}, fftSize / 16, fftSize / 256}) {
                const Index boundaryLag = (length + partitionLength - 1) / partitionLength * partitionLength - length;
                for (Index lag = boundaryLag - 1; lag <= boundaryLag + 1 && lag + 2 < length - start; ++lag)
                    lags.push_back(lag);
            }
            for (const Index lag : lags) items.push_back(makePulses({{lag, 1}, {lag + 1, 1}, {lag - 300, -0.5F}}));
            for (const auto& [pair, actual] : computeLagTable(items, {.reference = 0})) {
                const Index lag = lags[pair.second - 1];
                LAGLENS_COMPARE_NEAR(actual.lag + actual.offset, lag + 0.5, 1e-3);
                QCOMPARE(actual.runnerUpLag, lag - 300);
                const auto first = reference::standardise(loadSamples(items[0].samples).toDoubles());
                const auto second = reference::standardise(loadSamples(items[pair.second].samples).toDoubles());
                LAGLENS_COMPARE_NEAR(actual.score, reference::computePairScore(first, second, actual.lag), 1e-5);
                LAGLENS_COMPARE_NEAR(actual.runnerUpScore, reference::computePairScore(first, second, lag - 300), 1e-5);
            }
        }
    }

    void thresholdSkipsOnlyRowsBelowIt() {
        Random random(11);
        std::vector<PairItem> items = makeNoiseItems(random, std::vector<Index>(30, 200));
        items[17] = items[4];
        items[20].samples = Samples(std::vector<float>(200, NAN));
        items[29] = items[19];
        std::vector<Index> rowIndices;
        correlatePairs(
            items, {}, [&](Index first, Index, std::span<const PairLag>) { rowIndices.push_back(first); }, job(),
            [] { return 0.9; });
        QCOMPARE(rowIndices, (std::vector<Index>{4, 19}));
    }

    void matchesReferenceForLongTraces() {
        Random random(1);
        verifyAllPairs(makeNoiseItems(random, {4000, 4096, 10}), {});
        verifyAllPairs(makeNoiseItems(random, {10'000, 9000, 300}), {});
        verifyAllPairs(makeNoiseItems(random, {300'000, 290'001}), {.maxLag = 20});
    }

    void matchesReferenceWhenSliding() {
        for (unsigned seed = 0; seed < 12; ++seed) {
            Random random(seed);
            std::vector<PairItem> items = makeNoiseItems(random, {300, 90, 1200, 9000, 200});
            for (PairItem& item : items) {
                const Index begin = random.nextInt(0, 40);
                item.window = {begin, begin + random.nextInt(20, 50)};
            }
            std::vector<double> edgeCaseValues = loadSamples(items[3].samples).toDoubles();
            edgeCaseValues[75] = 1e4;
            edgeCaseValues[100] = NAN;
            items[3].samples = Samples(edgeCaseValues);
            items[3].window = {150, 190};
            PairsOptions options{.polarity = static_cast<Polarity>(seed % 3), .sliding = true};
            if (seed % 2 == 0) options.maxLag = random.nextInt(0, 150);
            if (seed % 5 == 0) options.reference = 2;
            verifyAllPairs(items, options);
        }
        Random random(2);
        verifyAllPairs(makeNoiseItems(random, {500, 2000, 100}), {.sliding = true});
    }

    void delayedSecondItemHasPositiveLag() {
        Random random(3);
        const Samples source = Samples::copyLossless(random.makeNoise(1100));
        const std::vector<PairItem> items{{source.slice({7, 1007})}, {source.slice({0, 1000})}};
        QCOMPARE(computeLagTable(items, {}).begin()->second.lag, 7);
        const PairLag limited = computeLagTable(items, {.maxLag = 7}).begin()->second;
        QVERIFY(limited.lag == 7 && limited.isAtEdge);
    }

    void swappingItemsNegatesLag() {
        Random random(4);
        std::vector<PairItem> items = makeNoiseItems(random, {100, 333, 64, 900, 901});
        const LagTable forward = computeLagTable(items, {});
        items = std::vector(items.rbegin(), items.rend());
        const LagTable backward = computeLagTable(items, {});
        for (const auto& [pair, lag] : forward) {
            const PairLag& swapped = backward.at({4 - pair.second, 4 - pair.first});
            QCOMPARE(swapped.lag, -lag.lag);
            LAGLENS_COMPARE_NEAR(swapped.offset, -lag.offset, 1e-4);
            LAGLENS_COMPARE_NEAR(swapped.score, lag.score, 1e-6);
        }
    }

    void isInvariantToGainAndOffset() {
        Random random(5);
        const std::vector<PairItem> items = makeNoiseItems(random, {200, 210, 220, 230});
        std::vector<PairItem> scaledItems;
        for (const auto& [gain, offset] : {std::pair(1e-200, 0.0), {1e200, 0}, {1, 0x1p26}, {1e-9, -1e-3}}) {
            std::vector<double> values = loadSamples(items[scaledItems.size()].samples).toDoubles();
            for (double& value : values) value = gain * value + offset;
            scaledItems.push_back({Samples(values)});
        }
        for (const bool sliding : {false, true}) {
            const LagTable scaledTable = computeLagTable(scaledItems, {.sliding = sliding});
            for (const auto& [pair, lag] : computeLagTable(items, {.sliding = sliding})) {
                QCOMPARE(scaledTable.at(pair).lag, lag.lag);
                LAGLENS_COMPARE_NEAR(scaledTable.at(pair).score, lag.score, 1e-6);
            }
        }
    }

    void isInvariantToTiling() {
        Random random(6);
        std::vector<Index> lengths(1101);
        for (Index& length : lengths) length = random.nextInt(30, 40);
        std::vector<PairItem> items = makeNoiseItems(random, lengths);
        PairsOptions options;
        Index pairCount = 0;
        const auto sink = [&](Index first, Index second, std::span<const PairLag> lags) {
            pairCount += std::ssize(lags);
            const Index randomIndex = random.nextInt(0, std::ssize(lags) - 1);
            for (const Index i : {Index{0}, randomIndex, std::ssize(lags) - 1}) {
                if (first % 17 == 0 || first > 1090) verifyPair(items[first], items[second + i], options, lags[i]);
            }
        };
        for (const Index maxLag : {100, 33, 3}) {
            options = {.polarity = static_cast<Polarity>(maxLag / 3 % 3), .maxLag = maxLag};
            pairCount = 0;
            correlatePairs(items, options, sink, job());
            QCOMPARE(pairCount, 1101 * 1100 / 2);
        }
        items = makeNoiseItems(random, std::vector<Index>(300, 2500));
        options = {.maxLag = 10};
        correlatePairs(items, options, sink, job());
    }

    void constantItemScoresZeroAndMissingItemNan() {
        Random random(7);
        std::vector<PairItem> items = makeNoiseItems(random, {64, 64, 64, 64, 64});
        items[0].samples = Samples(std::vector<float>(64, 5));
        items[3].samples = Samples(std::vector<float>(64, NAN));
        for (const bool sliding : {false, true}) {
            const LagTable table = computeLagTable(items, {.sliding = sliding});
            QVERIFY(table.at({0, 1}).score == 0 && table.at({0, 1}).lag == 0);
            QVERIFY(std::isnan(table.at({0, 3}).score) && std::isnan(table.at({3, 4}).score));
            verifyPair(items[1], items[2], {.sliding = sliding}, table.at({1, 2}));
            verifyPair(items[2], items[4], {.sliding = sliding}, table.at({2, 4}));
        }
    }

    void slidingScoresZeroInConstantRawRange() {
        Random random(9);
        std::vector<PairItem> items = makeNoiseItems(random, {30, 200});
        items[1] = {items[1].samples, {100, 130}, {{60, 150}}};
        const PairsOptions options{.maxLag = 25, .sliding = true};
        const CorrelationFunctions function = computePairCorrelations(items[0], {&items[1], 1}, options, job());
        for (Index lag = -25; lag <= 25; ++lag) QCOMPARE(function.scores[lag + 25] == 0, lag <= 20);
    }

    void rejectsInvalidInput() {
        Random random(8);
        QVERIFY(
            captureError([&] { computeLagTable(makeNoiseItems(random, {5}), {}); }).contains("at least two traces"));
        QVERIFY(captureError([&] { computeLagTable(makeNoiseItems(random, {5, 0}), {}); }).contains("no samples"));
    }
};

LAGLENS_TEST(PairsTest)

}  // namespace laglens::test

#include "pairs_test.moc"
