#pragma once

// The CPU's per-score loops. All of them ignore NaN.

#include "compute/backend/fft_error_guard.h"
#include "compute/dsp/vector_math/simd_dispatch.h"

namespace laglens {

inline Extremes findScoreExtremes(const float* scores, int count) {
    return getSimdKernels().findExtremes(scores, count);
}
inline float findMaxScore(const float* scores, int count) { return findScoreExtremes(scores, count).highest; }

inline PolarityMasks getPolarityMasks(Polarity polarity) {
    return {polarity == Polarity::Both ? INT32_MAX : -1, polarity == Polarity::Negative ? INT32_MIN : 0};
}

void mapScores(const float* values, const float* weights, ScoreMap map, int count, float* scores);

/// For scores without outer neighbours. Overwrites the element on either side of `scores`, and reads one vector past
/// the end.
TopPeaks findTopPeaks(std::span<float> scores, Polarity polarity);

/// Among the `owned` scores; one more on either side may serve as a neighbour.
TopPeaks findTopPeaks(std::span<const float> scores, Range owned, Polarity polarity, std::vector<float>& scratch);

/// The first index that holds `value`, or else `count`.
inline int findScoreIndex(const float* scores, int count, float value) {
    return getSimdKernels().findFirstIndex(scores, count, value);
}

inline constexpr int kDummyCounterCount = 64;

/// Adds the scores to `counts`, which has the layout of one kernel's ReductionResult::histogramCounts, followed by
/// kDummyCounterCount counters.
void addToHistogram(const float* scores, int count, HistogramScale scale, int binCount, std::uint32_t* counts);

}  // namespace laglens
