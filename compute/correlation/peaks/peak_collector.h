#pragma once

#include <tbb/task_group.h>

#include "compute/correlation/peaks/peaks.h"

namespace laglens {

/// Collects the peaks of all kernels of a bank. Large candidate lists are processed on background threads while the
/// back end continues. Only the back end's thread may use or destroy it.
class PeakCollector {
public:
    /// Takes one picker per kernel. `positions` is the approximate range of the candidates, used to reserve memory.
    PeakCollector(std::vector<PeakPicker> pickers, Polarity polarity, Range positions);
    ~PeakCollector();

    /// If `frontier` is set, all candidates before that position have been added.
    void add(const PeakLists& peakLists, std::optional<Index> frontier);

    /// Ends the input and starts the final merge.
    void close();

    /// Returns each kernel's peaks, best first. Call after close().
    std::vector<std::vector<Peak>> takePeaks();

private:
    struct KernelPeaks {
        PeakPicker picker;
        std::vector<Candidate> pendingCandidates;  ///< Buffered until the sub-blocks of a split block arrive.
        std::vector<std::vector<Peak>> runs;       ///< Each is sorted best first.
    };

    void forEachKernel(bool inBackground, std::function<void(int)> action);
    void pickPeaks(KernelPeaks& kernelPeaks, std::span<Candidate> candidates, std::optional<Index> frontier) const;
    std::vector<Peak> mergeWithFinalPeaks(const std::vector<Peak>& peaks, const PeakLists& peakLists, int kernel) const;

    std::vector<KernelPeaks> m_kernels;
    Polarity m_polarity;
    Range m_positions;
    std::size_t m_candidateCount = 0;

    /// The largest list of final peaks stays in the back end's buffer, so that it is copied only once.
    PeakLists m_largestFinalPeaks;
    PeakLists m_latestLists;
    tbb::task_group m_backgroundTasks;
};

}  // namespace laglens
