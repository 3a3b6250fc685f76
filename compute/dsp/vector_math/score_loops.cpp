#include "compute/dsp/vector_math/score_loops.h"

#include "compute/dsp/vector_math/vectorised.h"

namespace laglens {
namespace {

/// `indices` are relative to `first`.
TopPeaks makeTopPeaks(std::span<const float> scores, int first, TopTwoIndices indices) {
    if (indices.best < 0) return {};
    const auto getScore = [&](Index position) {
        return position >= 0 && position < std::ssize(scores) ? scores[position] : NAN;
    };
    const int best = first + indices.best;
    const int runnerUp = indices.runnerUp < 0 ? -1 : first + indices.runnerUp;
    return {getScore(best - 1), scores[best], getScore(best + 1), getScore(runnerUp), best, runnerUp};
}

}  // namespace

LAGLENS_VECTORISED void mapScores(const float* values, const float* weights, ScoreMap map, int count,
                                  float* __restrict scores) {
    for (Index i = 0; i < count; ++i) scores[i] = map(values[i], weights[i]);
}

TopPeaks findTopPeaks(std::span<float> scores, Polarity polarity) {
    *(scores.data() - 1) = *(scores.data() + scores.size()) = NAN;
    return makeTopPeaks(
        scores, 0,
        getSimdKernels().findTopTwoPeaks(scores.data(), static_cast<int>(scores.size()), getPolarityMasks(polarity)));
}

LAGLENS_VECTORISED TopPeaks findTopPeaks(std::span<const float> scores, Range owned, Polarity polarity,
                                         std::vector<float>& scratch) {
    const int count = static_cast<int>(owned.size());
    if (std::ssize(scratch) < count + kMaxLaneCount + 2) scratch.resize(count + kMaxLaneCount + 2);
    float* rectified = &scratch[1];
    const float* ownedScores = &scores[owned.begin];
    rectified[-1] = owned.begin > 0 ? applyPolarity(ownedScores[-1], polarity) - kBlockBoundaryTolerance : NAN;
    rectified[count] =
        owned.end < std::ssize(scores) ? applyPolarity(ownedScores[count], polarity) - kBlockBoundaryTolerance : NAN;
    for (int i = 0; i < count; ++i) rectified[i] = applyPolarity(ownedScores[i], polarity);
    return makeTopPeaks(scores, static_cast<int>(owned.begin),
                        getSimdKernels().findTopTwoPeaks(rectified, count, getPolarityMasks(Polarity::Positive)));
}

LAGLENS_VECTORISED void addToHistogram(const float* scores, int count, HistogramScale scale, int binCount,
                                       std::uint32_t* counts) {
    // Out-of-range scores are frequent and would serialise on two counters, so they are counted with SIMD and their
    // increments are distributed over dummy counters.
    constexpr int kBatchSize = 4 * kDummyCounterCount;
    int counterIndices[kBatchSize];
    const auto limit = static_cast<float>(binCount);
    std::uint32_t underflowCount = 0;
    std::uint32_t overflowCount = 0;
    for (int first = 0; first < count; first += kBatchSize) {
        const int batchSize = std::min(kBatchSize, count - first);
        for (int i = 0; i < batchSize; ++i) {
            const float position = (scores[first + i] - scale.low) * scale.binsPerUnit;
            underflowCount += static_cast<std::uint32_t>(position < 0);
            overflowCount += static_cast<std::uint32_t>(position >= limit);
            const bool isInRange =
                static_cast<bool>(static_cast<int>(position >= 0) & static_cast<int>(position < limit));
            const int bin = static_cast<int>(isInRange ? position : 0);
            counterIndices[i] = isInRange ? 1 + bin : binCount + kExtraCounterCount + i % kDummyCounterCount;
        }
#pragma GCC unroll 8
        for (int i = 0; i < batchSize; ++i) ++counts[counterIndices[i]];
    }
    counts[0] += underflowCount;
    counts[binCount + 1] += overflowCount;
}

}  // namespace laglens
