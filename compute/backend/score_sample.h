#pragma once

// The scores that the default threshold is measured on, and its arithmetic, which both back ends compile.

#include <span>
#include <vector>

#include "compute/backend/portable.h"

namespace laglens {

/// The number of scores that are sampled in each noise window: 28 for each thread of a warp.
inline constexpr int kScoresPerNoiseWindow = 896;

/// A range of consecutive positions in which one noise window is sampled.
struct SampledRange {
    Range positions;
    Index origin = 0;  ///< Score i of the window is sampled at one of the `stride` positions from origin + i * stride.
    Index window = 0;
};

/// Tells a Reduction which scores to copy into a SampledScoreBuffer.
struct ScoreSampling {
    float* values = nullptr;  ///< In the back end's memory: per window and kernel, kScoresPerNoiseWindow scores.
    Index firstWindow = 0;
    int firstKernel = 0;
    int kernelCount = 0;
    Index stride = 1;

    /// Copies every `step`th of the sampled scores at `positions`, from number `first` on. `scores` starts at position
    /// `firstPosition`. A score of 0 comes from a constant window, says nothing about the noise, and is left out.
    LAGLENS_PORTABLE void copyScores(const SampledRange& range, Range positions, int kernel, const float* scores,
                                     Index firstPosition, int first = 0, int step = 1) const {
        const Index begin = positions.begin > range.positions.begin ? positions.begin : range.positions.begin;
        const Index end = positions.end < range.positions.end ? positions.end : range.positions.end;
        float* __restrict row =
            values + ((range.window - firstWindow) * kernelCount + kernel - firstKernel) * kScoresPerNoiseWindow;
        const auto firstIndex = static_cast<int>((begin - range.origin) / stride);
        const auto endIndex = static_cast<int>((end - 1 - range.origin) / stride + 1);
        const auto getPosition = [&](int index) {
            // A pseudo-random offset keeps a tone from aliasing with the stride.
            const std::uint32_t hash = static_cast<std::uint32_t>(index * index) * 2654435761U >> 16;
            return range.origin + index * stride + (hash * stride >> 16);
        };
        const int firstInRange = firstIndex + static_cast<int>(getPosition(firstIndex) < begin);
        const int endInRange = endIndex - static_cast<int>(getPosition(endIndex - 1) >= end);
        for (int index = firstInRange + first; index < endInRange; index += step) {
            const float score = scores[getPosition(index) - firstPosition];
            row[index] = score != 0 ? score : NAN;
        }
    }
};

/// Returns the first of the sorted `ranges` that ends after `position`, or `end`.
LAGLENS_PORTABLE const SampledRange* findSampledRange(const SampledRange* begin, const SampledRange* end,
                                                      Index position) {
    while (begin < end) {
        const SampledRange* middle = begin + (end - begin) / 2;
        if (middle->positions.end <= position) {
            begin = middle + 1;
        } else {
            end = middle;
        }
    }
    return begin;
}

/// The median and MAD of the sampled scores of one window and kernel. The MAD is at least a third of the upper quartile
/// of the deviations.
struct NoiseStatistics {
    float median = 0;
    float mad = 0;
};

/// One kernel's default threshold as a function of the noise. Margins are in units of atanh(score), in which the scores
/// of noise are nearly Gaussian even where they come close to 1.
struct NoiseRule {
    static constexpr float kMarginInMads = 9;

    float minMargin = 1;
    float maxMargin = INFINITY;
    float ignoredOffset = 0;  ///< The margin covers a median up to this fraction of itself from 0.
    int minScoreCount = 1;    ///< A window with fewer sampled scores has no threshold of its own.
    float marginScale = 1;    ///< Multiplies the margin and both of its limits.

    /// Bisects for both statistics. `countWithin(centre, radius)` counts the `scoreCount` scores in that interval.
    template <class CountWithin>
    LAGLENS_PORTABLE NoiseStatistics computeStatistics(int scoreCount, CountWithin countWithin) const {
        const auto findDistance = [&](float centre, float maxDistance, float fraction) {
            float distance = maxDistance / 2;
            float step = maxDistance / 4;
            while (step > minMargin / 4000 && step > 0x1p-22F) {
                distance += countWithin(centre, distance) < fraction * scoreCount ? step : -step;
                step /= 2;
            }
            return distance;
        };
        const float median = findDistance(-1, 2, 0.5F) - 1;
        const float mad = findDistance(median, 1, 0.5F);
        // The scores of a tone with a period of three or four samples take so few values that their MAD can be 0.
        if (countWithin(median, 3 * mad) >= 0.75F * scoreCount) return {median, mad};
        return {median, findDistance(median, 2, 0.75F) / 3};
    }

    LAGLENS_PORTABLE static float applyFisherTransform(float score) { return atanhf(clampMagnitude(score, 0.999999F)); }

    LAGLENS_PORTABLE static float computeMargin(NoiseStatistics noise) {
        return kMarginInMads *
               (applyFisherTransform(noise.median + noise.mad) - applyFisherTransform(noise.median - noise.mad)) / 2;
    }

    /// The result is low enough for an exact copy of the kernel to reach it despite rounding.
    LAGLENS_PORTABLE float computeThreshold(float median, float margin) const {
        const float offset = fmaxf(fabsf(applyFisherTransform(median)) - ignoredOffset * margin, 0);
        return fminf(tanhf(fmaxf(offset + marginScale * fminf(margin, maxMargin),
                                 fabsf(applyFisherTransform(median)) + marginScale * minMargin)),
                     0.99999F);
    }

    /// Returns NaN if a window has too few scores. `countWithin` is as for computeStatistics.
    template <class CountWithin>
    LAGLENS_PORTABLE float computeWindowThreshold(CountWithin countWithin) const {
        const int scoreCount = countWithin(0, 2);
        if (scoreCount < minScoreCount) return NAN;
        const NoiseStatistics noise = computeStatistics(scoreCount, countWithin);
        return computeThreshold(noise.median, computeMargin(noise));
    }
};

/// The sampled scores of some windows and kernels, in a back end's memory. They start as NaN.
class SampledScoreBuffer {
public:
    virtual ~SampledScoreBuffer() = default;

    /// For ScoreSampling::values.
    virtual float* getValues() = 0;

    /// Returns NoiseRule::computeWindowThreshold per window and kernel, given each kernel's rule.
    virtual std::vector<float> computeThresholds(std::span<const NoiseRule> rules) = 0;

    /// Returns the range `indices` of the values.
    virtual std::vector<float> download(Range indices) = 0;
};

}  // namespace laglens
