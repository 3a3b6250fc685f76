#include "compute/analyses/scan/scan_driver.h"

#include <tbb/parallel_for.h>

#include <atomic>
#include <bit>
#include <utility>

#include "compute/correlation/banks/bank_scan.h"
#include "compute/correlation/peaks/maxima.h"

namespace laglens {
namespace {

/// Number of histogram bins that the MAD must span. Counts are interpolated within a bin.
constexpr double kMinBinsPerMad = 500;
constexpr int kMaxPassCount = 100;

/// Covers the difference between two estimates of one MAD.
constexpr double kRefinedMadMargin = 0.05;

void addHistogram(Histogram& total, const Histogram& addend) {
    if (total.low != addend.low || total.high != addend.high || total.counts.size() != addend.counts.size())
        return total.counts.clear();
    total.below += addend.below;
    total.above += addend.above;
    std::ranges::transform(total.counts, addend.counts, total.counts.begin(), std::plus());
}

/// Updates the MAD estimator of `thresholds` with `histogram`, and returns whether the MAD spans kMinBinsPerMad bins.
bool refineMadEstimate(PassThresholds& thresholds, const Histogram& histogram) {
    if (histogram.counts.empty()) return false;
    HistogramMadEstimator next = thresholds.madEstimator;
    const bool hasConverged = next.update(histogram) >= kMinBinsPerMad;
    thresholds.madEstimate = next.estimate();
    if (!hasConverged) thresholds.madEstimator = next;
    return hasConverged;
}

void removeMaximaBelow(std::vector<Peak>& maxima, double threshold) {
    std::erase_if(maxima, [&](const Peak& peak) { return peak.statistic < threshold; });
}

/// Scales each statistic by the record's `threshold` over that of its window, so that one threshold applies to all.
void applyMadWindows(KernelScan& scan, PartialKernelScan& partialScan, double threshold) {
    for (const auto& [first, windowThreshold] : partialScan.madWindows)
        scan.movingThreshold.emplace_back(first, windowThreshold > 0 ? windowThreshold : threshold);
    auto window = scan.movingThreshold.begin();
    for (Peak& peak : partialScan.maxima) {
        while (window + 1 != scan.movingThreshold.end() && window[1].first <= peak.position) ++window;
        peak.statistic = static_cast<float>(peak.statistic * (threshold / window->second));
    }
    const bool allWindowsHaveThreshold =
        std::ranges::all_of(partialScan.madWindows, [](const auto& element) { return element.threshold > 0; });
    scan.candidateThreshold = allWindowsHaveThreshold ? threshold : std::max(scan.candidateThreshold, threshold);
}

}  // namespace

Range getPartition(Range range, Index index, Index count) {
    const auto getStart = [&](double partition) {
        return range.begin + std::llround(range.size() * (partition / count));
    };
    return {getStart(index), getStart(index + 1)};
}

Index countMadWindows(Range positions, const Signal& signal, const ScanOptions& options) {
    constexpr double kMinWindowLength = 100;
    const double length = std::max(*options.madWindow / signal.samplesPerPosition(), kMinWindowLength);
    return std::max<Index>(std::llround(positions.size() / length), 1);
}

ScanDriver::ScanDriver(const Signal& signal, const Dictionary& dictionary, std::span<const Index> kernelIndices,
                       ScanOptions options)
    : m_options(std::move(options)) {
    std::optional<std::vector<Range>> validRanges;
    DefaultThreshold::WindowCache windowCache;
    for (const Index index : kernelIndices) {
        m_kernels.push_back(
            {KernelSelection(m_options, index), getPeakSeparation(signal, dictionary[index], m_options)});
        if (!m_kernels.back().selection.usesDefaultThreshold()) continue;
        if (!validRanges) validRanges = findRecordedPositions({signal, dictionary, m_options.surface});
        m_kernels.back().defaultThreshold =
            std::make_shared<DefaultThreshold>(signal, dictionary[index], m_options, *validRanges, windowCache);
    }
}

bool ScanDriver::usesMadWindows() const {
    return std::ranges::any_of(m_kernels, &KernelSelection::usesMadWindows, &KernelSettings::selection);
}

bool ScanDriver::needsHistograms() const {
    return m_options.overviewColumns > 0 ||
           std::ranges::any_of(m_kernels, &KernelSelection::needsMad, &KernelSettings::selection);
}

bool ScanDriver::hasTop() const {
    return std::ranges::any_of(m_kernels,
                               [](const KernelSettings& kernel) { return kernel.selection.top().has_value(); });
}

std::vector<PassThresholds> ScanDriver::planFirstPass(std::span<const KernelSample> samples,
                                                      double sampleFraction) const {
    std::vector<PassThresholds> thresholds;
    thresholds.reserve(m_kernels.size());
    for (const auto& [selection, separation, defaultThreshold] : m_kernels) {
        const KernelSample& sample = samples[thresholds.size()];
        thresholds.push_back(laglens::planFirstPass(sample, sampleFraction, selection, separation, m_options));
        if (defaultThreshold && sample.medianMad)
            thresholds.back().assumedMinThreshold = defaultThreshold->estimateMinThreshold(*sample.medianMad);
    }
    return thresholds;
}

PartialScan ScanDriver::scanMadWindow(Range window, std::span<const PassThresholds> thresholds,
                                      const RangeScanner& scanRange, const Job& job) const {
    // The first pass keeps the record's histogram ranges, so that its histograms can be merged.
    PartialScan windowScan = scanRange(window, thresholds, job);
    PartialScan refinedScan = windowScan;
    std::vector<PassThresholds> windowThresholds(thresholds.begin(), thresholds.end());
    for (int passCount = 1; passCount < kMaxPassCount; ++passCount) {
        std::atomic<bool> isResolved = true;
        tbb::parallel_for(Index{0}, kernelCount(), [&](Index kernel) {
            PassThresholds& next = windowThresholds[kernel];
            if (!getSelection(kernel).usesMadWindows() || !next.needsHistogram) return;
            const bool hasConverged = refineMadEstimate(next, refinedScan[kernel].histogram);
            // A window that is mostly silence has a MAD of 0, and takes the record's threshold.
            const double threshold = next.madEstimate && next.madEstimate->mad > 0
                                         ? *getSelection(kernel).getThreshold(next.madEstimate)
                                         : NAN;
            if (!hasConverged || threshold < next.candidateThreshold) isResolved = false;
            if (threshold < next.candidateThreshold)
                next.candidateThreshold = reduceByFraction(threshold, kRefinedMadMargin);
            windowScan[kernel].madWindows = {{window.begin, threshold}};
            windowScan[kernel].maxima = std::move(refinedScan[kernel].maxima);
            removeMaximaBelow(windowScan[kernel].maxima, threshold);
        });
        if (isResolved) return windowScan;
        refinedScan = scanRange(window, windowThresholds, job.makeSubJob(1, 1));
    }
    throwScoreOverflow();
}

/// A later peak suppresses at most 2 peaks that are a separation apart, so the best 2 * top + 2 suffice for the top N.
void ScanDriver::pruneForTop(PartialKernelScan& partialScan, Index kernel) const {
    const KernelSelection& selection = getSelection(kernel);
    if (!selection.top() || selection.usesMadWindows() || std::ssize(partialScan.maxima) / 4 <= *selection.top())
        return;
    const Index requiredPeakCount = 2 * *selection.top() + 2;
    const std::vector<Peak> peaks = suppressNonMaxima(partialScan.maxima, getSeparation(kernel));
    if (std::ssize(peaks) >= requiredPeakCount)
        partialScan.pruneThreshold = std::max(partialScan.pruneThreshold, peaks[requiredPeakCount - 1].statistic);
    removeMaximaBelow(partialScan.maxima, partialScan.pruneThreshold);
}

void ScanDriver::merge(PartialScan& total, PartialScan later) const {
    if (total.empty()) {
        total = std::move(later);
        return;
    }
    tbb::parallel_for(Index{0}, std::ssize(later), [&](Index kernel) {
        PartialKernelScan& sum = total[kernel];
        PartialKernelScan& addend = later[kernel];
        sum.thresholds.candidateThreshold =
            std::max(sum.thresholds.candidateThreshold, addend.thresholds.candidateThreshold);
        sum.pruneThreshold = std::max(sum.pruneThreshold, addend.pruneThreshold);
        const std::size_t previousCount = sum.maxima.size();
        appendMaxima(sum.maxima, addend.maxima);
        if (addend.bestPeak && (!sum.bestPeak || addend.bestPeak->statistic > sum.bestPeak->statistic))
            sum.bestPeak = addend.bestPeak;
        addHistogram(sum.histogram, addend.histogram);
        if (const DefaultThreshold* defaultThreshold = getDefaultThreshold(kernel))
            defaultThreshold->merge(sum.noise, std::move(addend.noise));
        sum.noiseCandidateThreshold = std::max(sum.noiseCandidateThreshold, addend.noiseCandidateThreshold);
        sum.usesAssumedThreshold = sum.usesAssumedThreshold || addend.usesAssumedThreshold;
        sum.madWindows.insert(sum.madWindows.end(), addend.madWindows.begin(), addend.madWindows.end());
        // Prunes only when the count doubles, since pruning visits every maximum and may remove none.
        if (std::bit_width(sum.maxima.size()) > std::bit_width(previousCount)) pruneForTop(sum, kernel);
    });
}

KernelScan ScanDriver::takeKernelScan(PartialKernelScan& partialScan, Index kernel) const {
    const KernelSelection& selection = getSelection(kernel);
    KernelScan scan{.candidateThreshold =
                        std::max(partialScan.thresholds.candidateThreshold, partialScan.pruneThreshold)};
    if (m_options.overviewColumns > 0 || selection.needsMad()) scan.medianMad = partialScan.thresholds.madEstimate;
    if (partialScan.isSuppressed) {
        scan.peaks = std::move(partialScan.maxima);
        return scan;
    }
    removeMaximaBelow(partialScan.maxima, partialScan.pruneThreshold);
    const double threshold = selection.getThreshold(scan.medianMad).value_or(-INFINITY);
    if (selection.usesMadWindows() && scan.medianMad && threshold > 0) applyMadWindows(scan, partialScan, threshold);
    scan.peaks = suppressNonMaxima(std::exchange(partialScan.maxima, {}), getSeparation(kernel));
    if (scan.peaks.empty() && partialScan.bestPeak && partialScan.bestPeak->statistic < threshold)
        scan.peaks = {*partialScan.bestPeak};
    return scan;
}

std::optional<KernelScan> ScanDriver::finalizeDefaultThreshold(KernelScan scan, PartialKernelScan& partialScan,
                                                               Index kernel) const {
    // The kernel was in no bank, or no bank had a block.
    if (partialScan.noiseCandidateThreshold == -INFINITY) return KernelScan{.candidateThreshold = -INFINITY};
    const DefaultThreshold& defaultThreshold = *getDefaultThreshold(kernel);
    defaultThreshold.closeWindows(partialScan.noise);
    if (partialScan.usesAssumedThreshold) {
        const float minThreshold = defaultThreshold.getMinThreshold(partialScan.noise);
        if (std::exchange(partialScan.thresholds.assumedMinThreshold, minThreshold) > minThreshold) return {};
    }
    scan.candidateThreshold = std::min<double>(scan.candidateThreshold, partialScan.noiseCandidateThreshold);
    scan.defaultThreshold = defaultThreshold.makeSteps(partialScan.noise);
    // With neither noise nor peaks, there may be no scores at all, and no threshold to report.
    if (scan.peaks.empty() && partialScan.noise.thresholds.empty()) scan.defaultThreshold = {{0, INFINITY}};
    return scan;
}

std::optional<KernelScan> ScanDriver::finalize(PartialKernelScan& partialScan, Index kernel, int passCount) const {
    if (passCount == kMaxPassCount) throwScoreOverflow();
    const KernelSelection& selection = getSelection(kernel);
    PassThresholds& thresholds = partialScan.thresholds;
    const bool hasConverged = !thresholds.needsHistogram || refineMadEstimate(thresholds, partialScan.histogram);
    thresholds.needsHistogram = selection.usesMadWindows() || !hasConverged;

    KernelScan scan = takeKernelScan(partialScan, kernel);
    const bool hasNoScores = (m_options.overviewColumns > 0 || selection.needsMad()) && hasConverged && !scan.medianMad;
    if (hasNoScores) return KernelScan{.candidateThreshold = -INFINITY};
    // A MAD that only a display asks for is not worth another pass over a long record.
    const bool isMadSufficient = hasConverged || (!selection.needsMad() && !partialScan.isSuppressed);
    if (getDefaultThreshold(kernel) != nullptr)
        return isMadSufficient ? finalizeDefaultThreshold(std::move(scan), partialScan, kernel) : std::nullopt;
    if (selection.countMatches(scan)) return isMadSufficient ? std::optional(std::move(scan)) : std::nullopt;
    if (selection.needsMad() && !scan.medianMad) return {};
    std::erase_if(thresholds.topThresholds,
                  [&](float threshold) { return threshold >= thresholds.candidateThreshold; });
    thresholds.candidateThreshold =
        std::max(reduceByFraction(selection.getThreshold(scan.medianMad).value_or(-INFINITY),
                                  hasConverged ? 0 : kRefinedMadMargin),
                 thresholds.topThresholds.empty() ? -INFINITY : thresholds.topThresholds.front());
    return {};
}

}  // namespace laglens
