#include "compute/backend/cuda/peaks/candidate_lists.cuh"
#include "compute/backend/cuda/peaks/non_max_suppression.cuh"

namespace laglens::cuda {
namespace {

/// Starts an asynchronous copy into `copy` from the beginnings of `rowCount` rows that are `stride` apart.
template <class Value>
void startAsyncCopy(Device& device, const DeviceArray<Value>& values, std::span<Value> copy, Index rowCount = 1,
                    Index stride = 0) {
    const Index bytes = copy.size_bytes() / rowCount;
    device.copyToHostAsync(values, stride * sizeof(Value), copy.data(), bytes, bytes, rowCount);
}

}  // namespace

CandidateLists::CandidateLists(Device& device, std::span<const Block> blocks, const Reduction& reduction)
    : m_device(device),
      m_blocks(blocks),
      m_reduction(reduction),
      m_kernelCount(std::ssize(reduction.candidateThresholds)) {
    // The more candidates one non-maximum suppression (NMS) call takes, the fewer sorted runs the host has to merge.
    constexpr Index kMaxDeviceNmsCount = 1 << 24;
    constexpr Index kNmsBytesPerCandidate = 80;
    if (m_kernelCount == 0) return;
    Index positionCount = 0;
    Index end = 0;
    for (const Block& block : blocks) {
        positionCount += block.ownedRange().size();
        end = std::max(end, block.ownedRange().end);
    }
    m_canSuppressOnDevice = !reduction.separations.empty() && end - blocks.front().ownedRange().begin <= UINT32_MAX;
    m_hostCapacity = reduction.getCandidateCapacity(m_kernelCount, device.tileBytes());
    const Index deviceNmsCapacity =
        m_canSuppressOnDevice ? std::min(kMaxDeviceNmsCount, device.tileBytes() / kNmsBytesPerCandidate) : 0;
    m_capacity = std::max(m_hostCapacity, deviceNmsCapacity / m_kernelCount);
    m_stride = std::min(m_capacity, positionCount);
    m_counts = device.allocateZeroed<unsigned long long>(m_kernelCount);
    m_values = device.allocate<Candidate>(m_kernelCount * m_stride);
}

void CandidateLists::fetchCandidates(const Counts& counts, ReductionResult& result) const {
    const auto maxCount = static_cast<Index>(std::ranges::max(counts));
    result.candidateLoadFactor = static_cast<double>(maxCount) / m_capacity;
    if (maxCount > m_capacity) return;
    const bool isLarge = maxCount * m_kernelCount >= Index{kLargeCandidateCount};
    if (m_canSuppressOnDevice && isLarge) return fetchFinalPeaks(counts, result);
    auto& [values, ranges] = result.peakLists.candidates;
    for (Index kernel = 0; kernel < m_kernelCount; ++kernel)
        ranges.push_back({kernel * maxCount, kernel * maxCount + static_cast<Index>(counts[kernel])});
    if (isLarge) {
        values = m_device.allocateHostArray<Candidate>(maxCount * m_kernelCount);
        startAsyncCopy(m_device, m_values, values, m_kernelCount, m_stride);
        result.peakLists.waitForCopy = m_device.recordCopyEvent();
    } else {
        values = m_device.copyToHost(m_values.get(), maxCount, m_kernelCount, m_stride);
        m_device.synchronize();
    }
}

void CandidateLists::fetchFinalPeaks(const Counts& counts, ReductionResult& result) const {
    const Index origin = m_blocks.front().ownedRange().begin;
    const SuppressionResult nmsResult =
        suppressNonMaxima(m_device, writer(), static_cast<int>(std::ranges::max(counts)),
                          getCompleteRanges(result.splitRequests), origin, m_reduction);
    const Index remainingCount = nmsResult.candidateRanges.back().end;
    result.candidateLoadFactor =
        std::max(result.candidateLoadFactor, static_cast<double>(remainingCount) / (m_hostCapacity * m_kernelCount));
    if (result.candidateLoadFactor > 1) return;
    // Allocate both buffers first: if the second allocation failed, the first would be released during its copy.
    PeakLists& peakLists = result.peakLists;
    peakLists = {{m_device.allocateHostArray<Candidate>(remainingCount), nmsResult.candidateRanges},
                 {m_device.allocateHostArray<FinalPeak>(nmsResult.peakRanges.back().end), nmsResult.peakRanges},
                 origin};
    startAsyncCopy(m_device, nmsResult.candidates, peakLists.candidates.values);
    startAsyncCopy(m_device, nmsResult.peaks, peakLists.peaks.values);
    peakLists.waitForCopy = m_device.recordCopyEvent();
}

/// The positions whose candidates are all in the lists.
std::vector<Range> CandidateLists::getCompleteRanges(std::span<const BlockSplitRequest> splitRequests) const {
    std::vector<bool> needsSplit(m_blocks.size());
    for (const BlockSplitRequest& request : splitRequests) needsSplit[request.block] = true;
    std::vector<Range> ranges;
    for (std::size_t index = 0; const Block& block : m_blocks) {
        if (!needsSplit[index++] && block.firstKernel == 0 && block.endKernel == m_kernelCount)
            ranges.push_back(block.ownedRange());
    }
    return mergeRanges(std::move(ranges));
}

}  // namespace laglens::cuda
