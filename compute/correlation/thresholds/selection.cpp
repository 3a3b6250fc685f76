#include "compute/correlation/thresholds/selection.h"

#include <ranges>

#include "compute/correlation/peaks/radix_sort.h"

namespace laglens {
namespace {

bool reachesDefaultThreshold(const KernelScan& scan, const Peak& peak) {
    const auto& steps = scan.defaultThreshold;
    const auto next =
        std::ranges::upper_bound(steps.begin() + 1, steps.end(), peak.position, {}, &std::pair<Index, double>::first);
    return peak.statistic >= next[-1].second;
}

double getMinDefaultThreshold(const KernelScan& scan) {
    return std::ranges::min(scan.defaultThreshold | std::views::values);
}

/// Returns the number of leading peaks that reach the default threshold anywhere. Only those can be out of order.
Index countUnsortedPeaks(const KernelScan& scan) {
    if (scan.defaultThreshold.empty()) return 0;
    const double threshold = getMinDefaultThreshold(scan);
    return std::ranges::partition_point(scan.peaks, [&](const Peak& peak) { return peak.statistic >= threshold; }) -
           scan.peaks.begin();
}

Index countPeaksAtLeast(const KernelScan& scan, double threshold) {
    const auto isAtLeast = [&](const Peak& peak) { return peak.statistic >= threshold; };
    const auto firstSorted = scan.peaks.begin() + countUnsortedPeaks(scan);
    return std::count_if(scan.peaks.begin(), firstSorted, isAtLeast) +
           (std::partition_point(firstSorted, scan.peaks.end(), isAtLeast) - firstSorted);
}

}  // namespace

KernelSelection::KernelSelection(const ScanOptions& options, Index kernel)
    : m_isAboveMedian(options.surface.maxChannelShift > 0),
      m_hasMadWindow(options.madWindow.has_value()),
      m_top(options.selection.top) {
    constexpr Index kDefaultDotTop = 100;
    const auto kernelThreshold = options.selection.thresholdByKernel.find(kernel);
    const Threshold requestedThreshold = kernelThreshold != options.selection.thresholdByKernel.end()
                                             ? kernelThreshold->second
                                             : options.selection.threshold;
    if (requestedThreshold.kind != Threshold::Kind::Default) {
        m_threshold = requestedThreshold;
    } else if (!m_top && options.surface.score == Score::Pearson) {
        m_usesDefaultThreshold = true;
    } else if (!m_top) {
        m_top = kDefaultDotTop;
    }
}

bool KernelSelection::needsMad() const { return m_threshold && m_threshold->kind == Threshold::Kind::Mad; }

std::optional<double> KernelSelection::getThreshold(const std::optional<MedianMad>& medianMad) const {
    if (m_usesDefaultThreshold) return INFINITY;
    if (!m_threshold) return std::nullopt;
    if (!needsMad()) return m_threshold->value;
    if (!medianMad) return INFINITY;
    // The maximum over several shifts is above 0 on average, so noise scores are distributed around their median.
    return (m_isAboveMedian ? std::max(medianMad->median, 0.0) : 0) + m_threshold->value * medianMad->mad;
}

std::optional<Index> KernelSelection::countMatches(const KernelScan& scan) const {
    if (scan.peaks.empty() && scan.candidateThreshold == -INFINITY) return 0;
    if (m_usesDefaultThreshold) {
        if (scan.defaultThreshold.empty()) return std::nullopt;
        return std::ranges::count_if(std::span(scan.peaks).first(countUnsortedPeaks(scan)),
                                     [&](const Peak& peak) { return reachesDefaultThreshold(scan, peak); });
    }
    if (needsMad() && !scan.medianMad) return std::nullopt;
    const double threshold = getThreshold(scan.medianMad).value_or(-INFINITY);
    const Index peakCount = countPeaksAtLeast(scan, threshold);
    // A scan in chunks may keep one peak below its candidate threshold, which need not be the best.
    if (m_top && peakCount >= *m_top && countPeaksAtLeast(scan, scan.candidateThreshold) >= *m_top) return m_top;
    return threshold >= scan.candidateThreshold ? std::optional(peakCount) : std::nullopt;
}

void KernelSelection::apply(KernelScan& scan) const {
    scan.matchCount = *countMatches(scan);
    std::span<Peak> unsortedPeaks = std::span(scan.peaks).first(countUnsortedPeaks(scan));
    if (!scan.defaultThreshold.empty()) {
        radixSort(unsortedPeaks, [](const Peak& peak) { return makeDescendingKey(peak.statistic); });
        scan.movingThreshold.clear();
    }
    scan.threshold = getThreshold(scan.medianMad);
    if (m_usesDefaultThreshold && !scan.defaultThreshold.empty()) {
        std::ranges::stable_partition(unsortedPeaks,
                                      [&](const Peak& peak) { return reachesDefaultThreshold(scan, peak); });
        scan.threshold = getMinDefaultThreshold(scan);
        if (scan.defaultThreshold.size() > 1) scan.movingThreshold = scan.defaultThreshold;
    }
    if (scan.threshold == INFINITY) scan.threshold.reset();
}

Index getPeakSeparation(const Signal& signal, const Kernel& kernel, const ScanOptions& options) {
    const bool isNetwork = signal.kind() == Signal::Kind::Network;
    // With a maximum channel shift, this many positions can belong to one match.
    Index separation = isNetwork ? 2 * options.surface.maxChannelShift + 1 : 0;
    if (options.separation) {
        // Seconds times a rate can round to slightly above the intended integer.
        const double positions = std::ceil(*options.separation / signal.samplesPerPosition() - 1e-6);
        return std::max(separation, static_cast<Index>(std::min(positions, 0x1p60)));
    }
    if (!isNetwork) return signal.getExtent(kernel);
    for (const KernelChannel& channel : kernel.channels) separation = std::max(separation, channel.waveform.size());
    return separation;
}

bool reselect(ScanResult& result, const ScanOptions& options) {
    for (Index kernel = 0; const KernelScan& scan : result.kernels) {
        const KernelSelection selection(options, kernel++);
        // Statistics in moving windows are valid only for the threshold that they were scaled to.
        const bool hasOtherWindows =
            options.madWindow && scan.threshold && !selection.usesDefaultThreshold() &&
            (!scan.defaultThreshold.empty() || scan.threshold != selection.getThreshold(scan.medianMad));
        const bool lacksWindows = selection.usesMadWindows() && scan.medianMad && !scan.threshold;
        if (hasOtherWindows || lacksWindows || !selection.countMatches(scan)) return false;
    }
    for (Index kernel = 0; KernelScan& scan : result.kernels) KernelSelection(options, kernel++).apply(scan);
    return true;
}

}  // namespace laglens
