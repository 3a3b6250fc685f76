#pragma once

#include "compute/backend/cuda/runtime/launch.cuh"
#include "compute/backend/scanner.h"

namespace laglens::cuda {

/// The per-kernel candidate lists of one evaluation, and their transfer to the host.
class CandidateLists {
public:
    using Counts = HostArray<unsigned long long>;

    /// The arguments must outlive it.
    CandidateLists(Device& device, std::span<const Block> blocks, const Reduction& reduction);

    /// Returns the writer of kernel 0. The counts and values of the other kernels follow its own in memory.
    ListWriter<Candidate> writer() const { return {m_counts.get(), m_values.get(), m_stride}; }

    /// The counts are valid after the next Device::synchronize.
    Counts fetchCounts() const { return m_device.copyToHost(m_counts.get(), m_kernelCount); }

    /// Sets `result.candidateLoadFactor` and `result.peakLists`. `result.splitRequests` must be set already.
    void fetchCandidates(const Counts& counts, ReductionResult& result) const;

private:
    void fetchFinalPeaks(const Counts& counts, ReductionResult& result) const;
    std::vector<Range> getCompleteRanges(std::span<const BlockSplitRequest> splitRequests) const;

    Device& m_device;
    std::span<const Block> m_blocks;
    const Reduction& m_reduction;
    Index m_kernelCount;
    bool m_canSuppressOnDevice = false;

    // Per kernel.
    Index m_hostCapacity = 0;
    Index m_capacity = 0;
    Index m_stride = 0;

    DeviceArray<unsigned long long> m_counts;
    DeviceArray<Candidate> m_values;
};

}  // namespace laglens::cuda
