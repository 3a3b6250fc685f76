#pragma once

// Chooses the thresholds of a scan's first pass from a sample of the record.

#include "compute/analyses/scan/partial_scan.h"
#include "compute/correlation/thresholds/selection.h"

namespace laglens {

/// What a sample of a record's blocks shows about one kernel.
struct KernelSample {
    std::vector<float> bounds;  ///< The upper bound of each block, in descending order.
    Index blockLength = 1;
    double magnitude = 1;  ///< A power of two near the maximum absolute score.
    std::optional<MedianMad> medianMad;
};

/// Returns an estimator for scores of up to about `magnitude`, whose range is narrowed to `guess` if there is one.
HistogramMadEstimator makeMadEstimator(Score score, double magnitude, const std::optional<MedianMad>& guess = {});

/// `sample` covers `sampleFraction` of the record. `separation` is in positions.
PassThresholds planFirstPass(const KernelSample& sample, double sampleFraction, const KernelSelection& selection,
                             Index separation, const ScanOptions& options);

/// Raises the candidate threshold of a kernel that needs only its `top` best peaks, given the descending `bounds` of
/// all of the record's blocks that reach the present one.
void raiseThresholdsForTop(PassThresholds& thresholds, std::span<const float> bounds, Index top);

/// Returns value - fraction * |value|, lowered by one more float ULP to cover rounding.
float reduceByFraction(double value, double fraction);

}  // namespace laglens
