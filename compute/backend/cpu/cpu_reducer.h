#pragma once

#include <tbb/enumerable_thread_specific.h>

#include <atomic>

#include "compute/backend/channel_sums.h"
#include "compute/backend/fft_error_guard.h"

namespace laglens::cpu {

/// Applies a Reduction to rows of scores as threads produce them. The constructor's arguments must outlive it.
class CpuReducer {
public:
    CpuReducer(int kernelCount, std::span<const Block> blocks, std::span<const Fill> fills, const Reduction& reduction);

    /// Whether the candidates exceed the capacity, in which case further results are discarded.
    bool isOverCapacity() const {
        return m_candidateCount > m_reduction.getCandidateCapacity(m_kernelCount) * m_kernelCount;
    }

    void requestSplit(int block, const IllConditionedRange& illConditioned) {
        m_threadResults.local().splitRequests.push_back({block, illConditioned});
    }

    /// `scores` has the block's scoreCount elements. The fills are applied to it in place.
    void add(int block, int kernel, float* scores);

    /// Whether addChannelValues can replace add for this block.
    bool acceptsChannelValues(int block) const;

    /// Turns correlation values into channel scores without storing them as floats in between.
    void addChannelValues(int block, int kernel, const float* values, const float* weights, ScoreMap map);

    /// Returns where the kernel's channel scores for the block's owned positions go.
    ChannelScore* getChannelScores(const Block& block, int kernel) const;

    ReductionResult finalize();

private:
    struct ThreadResult {
        std::vector<BlockSplitRequest> splitRequests;
        std::vector<Candidate> candidates;
        std::vector<std::uint32_t> histogramCounts;
        std::vector<float> scratch;
    };

    Index getHistogramStride() const;
    void applyFills(int block, int kernel, float* scores) const;

    int m_kernelCount;
    std::span<const Block> m_blocks;
    std::span<const Fill> m_fills;
    const Reduction& m_reduction;
    Range m_columns;
    ReductionResult m_result;
    std::atomic<Index> m_candidateCount = 0;
    tbb::enumerable_thread_specific<ThreadResult> m_threadResults;
};

}  // namespace laglens::cpu
