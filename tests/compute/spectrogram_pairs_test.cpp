#include <algorithm>
#include <numeric>

#include "compute/analyses/pairs/pair_statistics.h"
#include "tests/compute/backend_fixture.h"

namespace laglens::test {

using reference::Random;

class SpectrogramPairsTest : public BackendFixture {
    Q_OBJECT

    static constexpr Spectrogram kShape{256, 128};
    using LagTable = std::map<std::pair<Index, Index>, PairLag>;

    LagTable computeLags(const std::vector<PairItem>& items, PairsOptions options) {
        options.polarity = Polarity::Positive;
        options.spectrogram = options.spectrogram.value_or(kShape);
        LagTable table;
        const auto sink = [&](Index first, Index second, std::span<const PairLag> lags) {
            for (const PairLag& lag : lags) table[{first, second++}] = lag;
        };
        correlatePairs(items, options, sink, job());
        return table;
    }

    /// Returns items of noise whose bands lie exactly on rows.
    static std::vector<PairItem> makeNoiseItems(Index count, Index maxLength) {
        Random random(1);
        std::vector<PairItem> items;
        for (Index item = 0; item < count; ++item) {
            const double firstRow = random.nextInt(2, 20);
            items.push_back({.samples = Samples(random.makeNoise(random.nextInt(2 * kShape.window, maxLength))),
                             .band = std::pair(firstRow / kShape.window, (firstRow + 25) / kShape.window)});
        }
        return items;
    }

    static std::vector<double> centreSamples(const PairItem& item) {
        std::vector<double> values = item.windowSamples().toDoubles();
        const double mean = std::reduce(values.begin(), values.end()) / std::ssize(values);
        for (double& value : values) value -= mean;
        return values;
    }

    static double computeReferenceScore(const PairItem& templateItem, const PairItem& target, Index lag) {
        const std::vector<double> waveform = centreSamples(templateItem);
        const std::vector<double> targetSamples = centreSamples(target);
        std::vector<double> window(waveform.size());
        for (Index index = 0; index < std::ssize(window); ++index) {
            if (Range{0, std::ssize(targetSamples)}.contains(index + lag)) window[index] = targetSamples[index + lag];
        }
        const Range rows{std::llround(templateItem.band->first * kShape.window),
                         std::llround(templateItem.band->second * kShape.window) + 1};
        const auto computeCells = [&](const std::vector<double>& samples) {
            const auto frames = reference::computeSpectrogram(samples, kShape.window, kShape.hop, false);
            return reference::flattenRegion(frames, {0, std::ssize(frames)}, rows);
        };
        return reference::pearson(computeCells(window), computeCells(waveform));
    }

private slots:
    void matchesReferenceForAnyLengthsAndBands() {
        const std::vector<PairItem> items = makeNoiseItems(5, 2500);
        const LagTable table = computeLags(items, {});
        QCOMPARE(table.size(), 10);
        for (const auto& [pair, actual] : table) {
            const PairItem& first = items[pair.first];
            const PairItem& second = items[pair.second];
            const CorrelationFunctions function =
                computePairCorrelations(first, {&second, 1}, {.spectrogram = kShape}, job());
            for (Index lag = function.lags.begin; lag < function.lags.end; ++lag) {
                LAGLENS_COMPARE_NEAR(function.scores[lag - function.lags.begin],
                                     std::min(computeReferenceScore(first, second, lag * kShape.hop),
                                              computeReferenceScore(second, first, -lag * kShape.hop)),
                                     1e-4);
            }
            LAGLENS_COMPARE_NEAR(actual.score, std::ranges::max(function.scores), 1e-4);
            LAGLENS_COMPARE_NEAR(function.scores[actual.lag / kShape.hop - function.lags.begin], actual.score, 1e-4);
        }
    }

    void givesTheSameScoresInAnyTile() {
        // Over 256 items of one length class need several tiles.
        const std::vector<PairItem> items = makeNoiseItems(400, 800);
        for (const auto scale : {Spectrogram::Scale::Linear, Spectrogram::Scale::Decibel}) {
            const Spectrogram shape{kShape.window, kShape.hop, scale};
            const LagTable table = computeLags(items, {.spectrogram = shape});
            QCOMPARE(table.size(), 400 * 399 / 2);
            QVERIFY(std::ranges::all_of(table, [](const auto& entry) { return std::isfinite(entry.second.score); }));
            for (const auto& [pair, lag] : computeLags(items, {.reference = 333, .spectrogram = shape}))
                LAGLENS_COMPARE_NEAR(lag.score, table.at(std::minmax(pair.first, pair.second)).score, 2e-4);
        }
    }

    void findsTheLagOfACopyWithinTheMaximum() {
        std::vector<double> call = Random(2).makeNoise(3000);
        const PairItem first{Samples(call)};
        call.insert(call.begin(), 5 * kShape.hop, 0);
        const std::vector<PairItem> items{first, {Samples(call)}};
        const PairLag lag = computeLags(items, {}).at({0, 1});
        QCOMPARE(lag.lag, 5 * kShape.hop);
        QVERIFY(lag.score > 0.99);
        const PairLag limitedLag = computeLags(items, {.maxLag = 5 * kShape.hop - 1}).at({0, 1});
        QVERIFY(std::abs(limitedLag.lag) <= 4 * kShape.hop);
    }

    void separatesSimultaneousSoundsByBand() {
        const Samples samples(Random(5).makeNoise(2000));
        const LagTable table = computeLags({{.samples = samples, .band = std::pair(0.1, 0.2)},
                                            {.samples = samples, .band = std::pair(0.15, 0.25)},
                                            {.samples = samples, .band = std::pair(0.3, 0.4)}},
                                           {});
        LAGLENS_COMPARE_NEAR(table.at({0, 1}).score, 1, 1e-4);
        QCOMPARE(table.at({0, 2}).score, 0);
    }

    void scoresFlatItemsZeroAndInvalidOnesNan() {
        std::vector<PairItem> items = makeNoiseItems(3, 2000);
        std::vector<double> withGap = Random(3).makeNoise(1000);
        withGap[500] = NAN;
        items.push_back({Samples(std::vector<double>(1000, 7))});
        items.push_back({Samples(withGap)});
        items.push_back({Samples(Random(4).makeNoise(kShape.window - 1))});
        items.push_back({.samples = items.front().samples, .band = std::pair(0.6, 0.7)});
        const LagTable table = computeLags(items, {});
        QVERIFY(table.at({0, 2}).score > 0);
        QCOMPARE(table.at({0, 3}).score, 0);
        for (const Index item : {4, 5, 6}) QVERIFY(std::isnan(table.at({0, item}).score));
    }
};

LAGLENS_TEST(SpectrogramPairsTest)

}  // namespace laglens::test

#include "spectrogram_pairs_test.moc"
