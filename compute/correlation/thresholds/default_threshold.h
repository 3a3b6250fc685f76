#pragma once

// The threshold of a Pearson scan for which the user gave none. docs/accuracy.md defines it.

#include <map>

#include "compute/correlation/banks/network_channels.h"
#include "compute/correlation/thresholds/noise_windows.h"

namespace laglens {

/// What consecutive ranges of positions have shown about the noise in one kernel's scores.
struct NoiseProfile {
    /// The scores of a window that a range's boundary cuts. Those that are still to come are NaN.
    struct OpenWindow {
        Index window = 0;
        std::vector<float> scores;
    };

    Index firstWindow = 0;
    std::vector<float> thresholds;  ///< Per window from `firstWindow` on, by its own scores alone. NaN if unknown.
    std::vector<OpenWindow> openWindows;

    float getThreshold(Index window) const;
    void setThreshold(Index window, float threshold);
};

/// The default threshold of one kernel on one record.
class DefaultThreshold {
public:
    /// Kernels of similar lengths share their windows. The key is the kernel length, rounded to a power of two.
    using WindowCache = std::map<Index, std::shared_ptr<const NoiseWindows>>;

    /// `signal` is the whole record, whose samples are not read, and must outlive this object. `validRanges` is as for
    /// NoiseWindows.
    DefaultThreshold(const Signal& signal, const Kernel& kernel, const ScanOptions& options,
                     std::span<const Range> validRanges, WindowCache& windowCache);

    const NoiseWindows& windows() const { return *m_windows; }
    const NoiseRule& rule() const { return m_rule; }

    /// Records the result of NoiseRule::computeWindowThreshold for a window that was sampled in one piece.
    void addWindow(NoiseProfile& profile, Index window, float threshold) const;

    /// Merges `later` into `total`, which precedes it.
    void merge(NoiseProfile& total, NoiseProfile later) const;

    /// Computes the thresholds of the open windows, once `profile` covers the record.
    void closeWindows(NoiseProfile& profile) const;

    /// Returns the lowest threshold on the record, given its closed profile.
    float getMinThreshold(const NoiseProfile& profile) const;

    /// Returns the threshold from each of these positions on, given the closed profile of the record.
    std::vector<std::pair<Index, double>> makeSteps(const NoiseProfile& profile) const;

    /// Returns a lower bound of the threshold at `positions`, whatever the rest of the record holds. `assumedMinimum`
    /// stands in near windows that `profile` lacks, and then `usesAssumption` is set.
    float getLowerBound(const NoiseProfile& profile, Range positions, float assumedMinimum, bool& usesAssumption) const;

    /// Returns a probable lower bound of getMinThreshold, from the scores of a sample of the record.
    float estimateMinThreshold(const MedianMad& sample) const;

private:
    float computeShortRecordThreshold(std::vector<float>& scores) const;
    void closeWindow(NoiseProfile& profile, NoiseProfile::OpenWindow& window) const;
    float getFloor() const { return m_rule.computeThreshold(0, 0); }

    const Signal* m_signal;
    std::vector<ShiftedChannel> m_channels;  ///< Empty unless the signal is a network.
    Index m_kernelLength = 0;                ///< In positions, of the longest channel.
    NoiseRule m_rule;
    std::shared_ptr<const NoiseWindows> m_windows;
};

}  // namespace laglens
