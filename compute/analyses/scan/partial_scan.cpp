#include "compute/analyses/scan/partial_scan.h"

#include <tbb/parallel_for.h>

#include "compute/correlation/banks/accumulation.h"

namespace laglens {

PartialKernelScan::PartialKernelScan(const PassThresholds& passThresholds) : thresholds(passThresholds) {
    if (thresholds.needsHistogram)
        histogram =
            makeEmptyHistogram(thresholds.madEstimator.low(), thresholds.madEstimator.high(), kMaxHistogramBinCount);
}

PartialScan makePartialScan(std::span<const PassThresholds> thresholds) {
    if (std::ranges::none_of(thresholds, &PassThresholds::needsHistogram))
        return {thresholds.begin(), thresholds.end()};
    PartialScan partialScan(thresholds.size());
    tbb::parallel_for(std::size_t{0}, thresholds.size(),
                      [&](std::size_t kernel) { partialScan[kernel] = PartialKernelScan(thresholds[kernel]); });
    return partialScan;
}

void serialize(BinaryArchive& archive, PassThresholds& thresholds) {
    archive(thresholds.candidateThreshold, thresholds.topThresholds, thresholds.needsHistogram, thresholds.madEstimate);
    archive(thresholds.measuresNoise, thresholds.assumedMinThreshold);
    thresholds.madEstimator.serialize(archive);
}

void serialize(BinaryArchive& archive, PartialScan& partialScan) {
    archive.transferEach(partialScan, [&](PartialKernelScan& kernel) {
        Histogram& histogram = kernel.histogram;
        serialize(archive, kernel.thresholds);
        archive(kernel.maxima, kernel.pruneThreshold, kernel.bestPeak, kernel.madWindows);
        archive(kernel.noise.firstWindow, kernel.noise.thresholds, kernel.noiseCandidateThreshold,
                kernel.usesAssumedThreshold);
        archive.transferEach(kernel.noise.openWindows,
                             [&](NoiseProfile::OpenWindow& window) { archive(window.window, window.scores); });
        archive(histogram.low, histogram.high, histogram.below, histogram.above, histogram.counts);
    });
}

}  // namespace laglens
