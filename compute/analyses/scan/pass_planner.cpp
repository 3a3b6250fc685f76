#include "compute/analyses/scan/pass_planner.h"

namespace laglens {
namespace {

/// Each further pass for a top N expects this many times as many peaks.
constexpr double kPeakCountGrowth = 4;
constexpr int kTopThresholdCount = 4;

/// The fraction by which a tight bound may exceed the best score of its block.
constexpr double kBoundMargin = 0.002;

/// Returns a threshold that about `peakCount` peaks in the blocks with the descending `bounds` exceed.
float estimateThresholdForCount(std::span<const float> bounds, double peakCount) {
    if (bounds.empty()) return -INFINITY;
    const double blockCount = std::ssize(bounds);
    const float bound = bounds[static_cast<Index>(std::clamp(peakCount, 1.0, blockCount)) - 1];
    // A block has one bound however many peaks it holds, so lower thresholds are extrapolated with a Gaussian tail. A
    // block has about e^6 independent scores.
    const double squaredRatio = 1 - std::log(std::max(peakCount / blockCount, 1.0)) / 6;
    if (std::isinf(bound) || squaredRatio <= 0) return -INFINITY;
    return reduceByFraction(bound, 1 + kBoundMargin - std::sqrt(squaredRatio));
}

/// Returns a threshold that one position in 4096 peaks above, or fewer in a long record: low enough for a display to
/// move the threshold without a new scan, and high enough to keep the peaks in memory.
float getDisplayThreshold(const KernelSample& sample, double sampleFraction) {
    constexpr double kMaxPeakCount = 8192;
    const double peakCount =
        std::min(std::min(0.5, sample.blockLength / 4096.0) * sample.bounds.size(), kMaxPeakCount * sampleFraction);
    const float threshold = estimateThresholdForCount(sample.bounds, peakCount + 1);
    return threshold > 0 ? threshold : INFINITY;
}

}  // namespace

float reduceByFraction(double value, double fraction) {
    return std::isinf(value) ? value
                             : std::nextafter(static_cast<float>(value - fraction * std::abs(value)), -INFINITY);
}

HistogramMadEstimator makeMadEstimator(Score score, double magnitude, const std::optional<MedianMad>& guess) {
    const double negligible = score == Score::Dot ? std::max(1e-25 * magnitude, 1e-34) : 1e-9;
    return guess ? HistogramMadEstimator(*guess, negligible) : HistogramMadEstimator(1.001 * magnitude, negligible);
}

PassThresholds planFirstPass(const KernelSample& sample, double sampleFraction, const KernelSelection& selection,
                             Index separation, const ScanOptions& options) {
    constexpr double kMadMargin = 0.2;
    const bool isForDisplay = options.overviewColumns > 0;
    PassThresholds thresholds{
        .candidateThreshold = reduceByFraction(selection.getThreshold(sample.medianMad).value_or(-INFINITY),
                                               selection.needsMad() ? kMadMargin : 0),
        .measuresNoise = selection.usesDefaultThreshold(),
        .needsHistogram = isForDisplay || selection.needsMad(),
        .madEstimator = makeMadEstimator(options.surface.score, sample.magnitude, sample.medianMad),
        .madEstimate = sample.medianMad};
    if (selection.usesMadWindows()) return thresholds;
    if (selection.top()) {
        // This many peaks in the sample correspond to several times `top` peaks in the record.
        double peakCount =
            (4 * sampleFraction * *selection.top() + 6) * std::max(1.0 * separation / sample.blockLength, 1.0);
        for (int pass = 0; pass < kTopThresholdCount; ++pass, peakCount *= kPeakCountGrowth)
            thresholds.topThresholds.push_back(estimateThresholdForCount(sample.bounds, peakCount));
        thresholds.candidateThreshold = std::max(thresholds.candidateThreshold, thresholds.topThresholds.front());
    }
    if (isForDisplay)
        thresholds.candidateThreshold =
            std::min(thresholds.candidateThreshold, getDisplayThreshold(sample, sampleFraction));
    return thresholds;
}

void raiseThresholdsForTop(PassThresholds& thresholds, std::span<const float> bounds, Index top) {
    double peakCount = 1.25 * top + 2;
    for (int pass = 0; pass < kTopThresholdCount; ++pass, peakCount *= kPeakCountGrowth)
        thresholds.topThresholds.push_back(estimateThresholdForCount(bounds, peakCount));
    std::ranges::sort(thresholds.topThresholds, std::greater());
    thresholds.candidateThreshold = std::max(thresholds.candidateThreshold, thresholds.topThresholds.front());
}

}  // namespace laglens
