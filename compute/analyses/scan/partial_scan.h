#pragma once

// The state of a scan between its passes, and between the chunks of a pass.

#include "compute/analyses/scan/scan.h"
#include "compute/core/binary_archive.h"
#include "compute/correlation/thresholds/default_threshold.h"

namespace laglens {

/// One kernel's thresholds for a pass over a record. They are fixed before the pass, so that the chunks are
/// independent. The default value skips the kernel.
struct PassThresholds {
    float candidateThreshold = INFINITY;  ///< Maxima at or above it are kept.

    /// Descending candidate thresholds to try, one per pass, until the top N are known.
    std::vector<float> topThresholds;

    /// If set, the pass measures the default threshold and lowers `candidateThreshold` to it. Where a chunk is too
    /// short for that, it takes `assumedMinThreshold`.
    bool measuresNoise = false;
    float assumedMinThreshold = -INFINITY;

    bool needsHistogram = false;
    HistogramMadEstimator madEstimator{1, 0};  ///< Gives the histogram's range.
    std::optional<MedianMad> madEstimate;
};

/// One kernel's results, accumulated over consecutive ranges of positions.
struct PartialKernelScan {
    PartialKernelScan() = default;
    explicit PartialKernelScan(const PassThresholds& passThresholds);

    PassThresholds thresholds;

    /// See maxima.h. If `isSuppressed`, they are the peaks after non-maximum suppression instead, best first.
    std::vector<Peak> maxima;
    bool isSuppressed = false;
    float pruneThreshold = -INFINITY;  ///< Maxima below it were dropped as outside the top N.
    std::optional<Peak> bestPeak;      ///< Set only for chunks. It may be below the candidate threshold.

    Histogram histogram;  ///< No counts if not needed, or if histograms with different bins were merged.

    NoiseProfile noise;
    float noiseCandidateThreshold = -INFINITY;  ///< The highest candidate threshold that followed from the noise.
    bool usesAssumedThreshold = false;

    struct MadWindow {
        Index first = 0;
        double threshold = NAN;  ///< NaN if the record's threshold applies.
    };
    std::vector<MadWindow> madWindows;
};

/// One element per kernel. Merging partial scans gives the same matches however the chunks were grouped.
using PartialScan = std::vector<PartialKernelScan>;

/// Returns the empty result of a pass with these thresholds.
PartialScan makePartialScan(std::span<const PassThresholds> thresholds);

void serialize(BinaryArchive& archive, PassThresholds& thresholds);
void serialize(BinaryArchive& archive, PartialScan& partialScan);

}  // namespace laglens
