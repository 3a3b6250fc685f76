#include "compute/analyses/pairs/listed_pairs.h"

#include <tbb/parallel_for.h>

#include "compute/analyses/pairs/pair_table.h"
#include "compute/analyses/pairs/weighting.h"
#include "compute/backend/backend.h"
#include "compute/data/trace.h"
#include "compute/dsp/vector_math/standardisation.h"
#include "compute/dsp/vector_math/vectorised.h"

namespace laglens {
namespace {

constexpr Index kLagBatchSize = 16;

/// An item prepared for direct summation, as either side of a pair.
struct SlidingItem {
    std::vector<double> normalizedWindow;  ///< Its window at zero mean and unit norm.
    std::vector<double> paddedSamples;     ///< Window and lag margins, minus its first sample; NaN outside.
    std::vector<double> inverseNorms;      ///< Per lag, 1 / norm of the window; 0 if it is constant.
};

SlidingItem makeSlidingItem(const PairItem& item, Index maxLag) {
    const Samples window = item.windowSamples();
    const Index length = window.size();
    const Index begin = item.windowRange().begin;
    const Samples paddedSamples = Trace::of("", item.samples).samplesIn({begin - maxLag, begin + length + maxLag});
    SlidingItem result{std::vector<double>(length), paddedSamples.toDoubles(), std::vector<double>(2 * maxLag + 1)};
    const double firstSample = paddedSamples[maxLag];
    for (double& value : result.paddedSamples) value -= firstSample;
    result.paddedSamples.resize(result.paddedSamples.size() + kLagBatchSize);
    for (Index lag = 0; lag <= 2 * maxLag; ++lag) {
        const double norm =
            standardise(paddedSamples.slice({lag, lag + length}), Score::Pearson, result.normalizedWindow.data());
        const bool isConstant = anyRangeContains(item.constantRanges, item.windowRange().movedBy(lag - maxLag));
        result.inverseNorms[lag] = norm == 0 || isConstant ? 0 : 1 / norm;
    }
    standardise(window, Score::Pearson, result.normalizedWindow.data());
    return result;
}

LAGLENS_VECTORISED void correlateDirectly(std::span<const double> normalizedWindow, const SlidingItem& other,
                                          std::span<float> scores) {
    for (Index first = 0; first < std::ssize(scores); first += kLagBatchSize) {
        double sums[kLagBatchSize] = {};
        for (const double* paddedSamples = &other.paddedSamples[first]; const double value : normalizedWindow) {
#pragma omp simd
            for (Index lag = 0; lag < kLagBatchSize; ++lag) sums[lag] += value * paddedSamples[lag];
            ++paddedSamples;
        }
        for (Index lag = first; lag < std::min(first + kLagBatchSize, std::ssize(scores)); ++lag)
            scores[lag] = sums[lag - first] * other.inverseNorms[lag];
    }
}

void correlateListedPairsDirectly(std::span<const PairItem> items, const PairAdjacencyList& adjacency,
                                  const PairsOptions& options, const std::function<void(const PairRow&)>& onPair,
                                  const Job& job) {
    constexpr Index kRowBatchSize = 256;
    const Index count = std::ssize(items);
    const Index maxLag = *options.maxLag;
    std::vector<SlidingItem> prepared(count);
    tbb::parallel_for(Index{0}, count, [&](Index index) { prepared[index] = makeSlidingItem(items[index], maxLag); });
    for (Index begin = 0; begin < count; begin += kRowBatchSize) {
        job.checkpoint(1.0 * begin / count);
        std::vector<std::vector<PairRow>> rows(std::min(kRowBatchSize, count - begin));
        tbb::parallel_for(0, static_cast<int>(rows.size()), [&](int batchIndex) {
            const auto first = static_cast<std::int32_t>(begin + batchIndex);
            const std::vector<double>& normalizedWindow = prepared[first].normalizedWindow;
            std::vector<float> scores(2 * maxLag + 1);
            for (const std::int32_t second : adjacency[first]) {
                correlateDirectly(normalizedWindow, prepared[second], scores);
                rows[batchIndex].push_back(
                    {first, second, findBestLag(scores, -maxLag, options.polarity, options.refine)});
            }
        });
        for (const auto& element : rows) std::ranges::for_each(element, onPair);
    }
}

}  // namespace

PairAdjacencyList findNearbyPairs(std::span<const std::array<double, 3>> points, std::optional<double> distance,
                                  std::optional<Index> neighbours) {
    PairAdjacencyList nearest(points.size());
    tbb::parallel_for(0, static_cast<int>(points.size()), [&](int first) {
        std::vector<std::pair<double, std::int32_t>> candidates;
        for (int second = 0; second < std::ssize(points); ++second) {
            double squaredDistance = 0;
            for (int axis = 0; axis < 3; ++axis)
                squaredDistance += std::pow(points[first][axis] - points[second][axis], 2);
            if (second != first && (!distance || squaredDistance <= *distance * *distance))
                candidates.emplace_back(squaredDistance, second);
        }
        const auto end =
            candidates.begin() + std::min(neighbours.value_or(std::ssize(candidates)), std::ssize(candidates));
        std::nth_element(candidates.begin(), end, candidates.end());
        for (auto element = candidates.begin(); element != end; ++element) nearest[first].push_back(element->second);
    });
    PairAdjacencyList adjacency(points.size());
    for (std::int32_t first = 0; first < std::ssize(points); ++first) {
        for (const std::int32_t second : nearest[first])
            adjacency[std::min(first, second)].push_back(std::max(first, second));
    }
    for (std::vector<std::int32_t>& adjacentItems : adjacency) {
        std::ranges::sort(adjacentItems);
        adjacentItems.erase(std::unique(adjacentItems.begin(), adjacentItems.end()), adjacentItems.end());
    }
    return adjacency;
}

void correlateListedPairs(std::span<const PairItem> items, const PairAdjacencyList* adjacency,
                          const PairsOptions& options, const std::function<void(const PairRow&)>& onPair,
                          const Job& job) {
    if (items.size() < 2) return;
    const Index length = items.front().windowRange().size();
    if (adjacency &&
        std::ranges::all_of(items, [&](const PairItem& item) { return item.windowRange().size() == length; })) {
        double pairCount = 0;
        for (const auto& adjacentItems : *adjacency) pairCount += std::ssize(adjacentItems);
        const double pairFraction = 2 * pairCount / std::ssize(items) / (std::ssize(items) - 1);
        if (pairFraction < (job.backend.isGpu() ? 0.02 : 0.2))
            return correlateListedPairsDirectly(items, *adjacency, options, onPair, job);
    }
    const auto sink = [&](Index first, Index firstSecond, std::span<const PairLag> lags) {
        const auto emitPair = [&](Index second) {
            onPair({static_cast<std::int32_t>(first), static_cast<std::int32_t>(second), lags[second - firstSecond]});
        };
        const Range seconds{firstSecond, firstSecond + std::ssize(lags)};
        for (Index second = seconds.begin; second < seconds.end && !adjacency; ++second) emitPair(second);
        if (!adjacency) return;
        for (const Index second : (*adjacency)[first]) {
            if (seconds.contains(second)) emitPair(second);
        }
    };
    correlatePairs(items, options, sink, job);
}

}  // namespace laglens
