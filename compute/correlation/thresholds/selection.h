#pragma once

#include "compute/analyses/scan/scan.h"

namespace laglens {

/// The threshold and top N of one kernel, with the defaults resolved.
class KernelSelection {
public:
    KernelSelection(const ScanOptions& options, Index kernel);

    bool needsMad() const;
    bool usesMadWindows() const { return m_hasMadWindow && needsMad(); }

    /// Whether the threshold is the default one of Pearson scores, which follows the noise.
    bool usesDefaultThreshold() const { return m_usesDefaultThreshold; }

    const std::optional<Index>& top() const { return m_top; }

    /// Returns the statistic that a match must reach: nullopt if there is no threshold, and infinity if a required
    /// `medianMad` is absent or it is the default threshold.
    std::optional<double> getThreshold(const std::optional<MedianMad>& medianMad) const;

    /// Returns how many of `scan`'s peaks are matches, or nullopt if that depends on peaks below its candidate
    /// threshold.
    std::optional<Index> countMatches(const KernelScan& scan) const;

    /// Moves the matches to the front of `scan.peaks`, and records the threshold. countMatches must have succeeded.
    void apply(KernelScan& scan) const;

private:
    bool m_isAboveMedian;
    bool m_hasMadWindow;
    bool m_usesDefaultThreshold = false;
    std::optional<Threshold> m_threshold;
    std::optional<Index> m_top;
};

/// In positions: a peak that is closer than this to a better one of the kernel is dropped.
Index getPeakSeparation(const Signal& signal, const Kernel& kernel, const ScanOptions& options);

}  // namespace laglens
