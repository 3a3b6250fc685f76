#pragma once

// Computes a block's prefix sums and window weights in one thread block.

#include <cub/block/block_scan.cuh>

#include "compute/backend/cuda/scan/device_bank.cuh"

namespace laglens::cuda {

/// CUB's scan and the reductions need a few kilobytes beside the sums.
inline bool canFitSumsOnChip(const Device& device, int size) {
    return (size + 1) * sizeof(RunningSums) + 4096 <= device.sharedBytesPerBlock();
}

/// Writes the `count` + 1 running sums of termsAt(0) and on, and returns the last.
template <class Threads, class GetTerm>
__device__ __forceinline__ RunningSums computePrefixSums(int count, RunningSums* sums, GetTerm getTerm) {
    // Odd, to avoid shared memory bank conflicts.
    constexpr int kTermsPerThread = 9;
    using Scan = cub::BlockScan<RunningSums, Threads::size, cub::BLOCK_SCAN_WARP_SCANS>;
    __shared__ typename Scan::TempStorage scanStorage;
    RunningSums total{};
    if (Threads::rank() == 0) sums[0] = total;
    for (int chunk = 0; chunk < count; chunk += Threads::size * kTermsPerThread) {
        const int first = chunk + Threads::rank() * kTermsPerThread;
        const int end = min(first + kTermsPerThread, count);
        RunningSums running{};
#pragma unroll 3
        for (int i = first; i < end; ++i) running = running + getTerm(i);
        RunningSums chunkTotal;
        Scan(scanStorage).ExclusiveScan(running, running, RunningSums{}, std::plus(), chunkTotal);
        running = running + total;
        total = total + chunkTotal;
#pragma unroll 3
        for (int i = first; i < end; ++i) sums[i + 1] = running = running + getTerm(i);
        __syncthreads();
    }
    return total;
}

/// Statistics of a block's weights, accumulated over its kernel lengths.
struct WeightStatistics {
    unsigned maxWeightBits;  ///< The bits of a float that is not negative.
    IllConditionedRange illConditioned;
    int hasNonUnitWeight;  ///< Nonzero if any weight differs from 1.

    __device__ static WeightStatistics makeEmpty() { return {0, {0, INT_MAX, 0}, 0}; }
};

/// Returns empty statistics in shared memory, which are valid after the next barrier.
__device__ __forceinline__ WeightStatistics& initSharedWeightStatistics() {
    __shared__ unsigned storage[sizeof(WeightStatistics) / sizeof(unsigned)];
    auto& weightStatistics = reinterpret_cast<WeightStatistics&>(storage);
    if (threadIdx.x == 0) weightStatistics = WeightStatistics::makeEmpty();
    return weightStatistics;
}

/// Computes the weights of one thread's windows for one kernel, and accumulates their statistics.
class WindowWeightCalculator {
public:
    /// `total` are the sums of the whole block.
    __device__ __forceinline__ WindowWeightCalculator(const Block& block, const BankKernel& kernel, const BankRef& bank,
                                                      const BlockScale& scale, const RunningSums& total)
        : m_bank(bank),
          m_scale(scale),
          m_validCount(min(block.sampleCount - kernel.length + 1, block.scoreCount)),
          m_forcedChangeBits(bank.hasQuantizedLengths ? total.changeCount : 0),
          m_cellCount(kernel.cellCount()),
          m_reciprocalCellCount(1 / m_cellCount) {}

    /// How many windows have a weight.
    __device__ int validCount() const { return m_validCount; }

    __device__ __forceinline__ float operator()(int position, RunningSums window) {
        window.changeCount |= m_forcedChangeBits;
        const float weight =
            computeWindowWeight(m_bank.score, window, m_reciprocalCellCount, m_cellCount, m_scale, m_bank.maxNormRatio);
        m_hasNonUnitWeight |= weight != 1;
        m_maxWeight = fmaxf(m_maxWeight, fabsf(weight));
        if (weight < 0)
            m_illConditioned = {m_illConditioned.count + 1, min(m_illConditioned.first, position), position};
        return weight;
    }

    /// All lanes of a warp must call it.
    __device__ __forceinline__ void mergeStatisticsInto(WeightStatistics& weightStatistics) const {
        const std::uint32_t warpResult = Warp::reduceWarpMax(__float_as_uint(m_maxWeight));
        if (Warp::lane() == 0) atomicMax(&weightStatistics.maxWeightBits, warpResult);
        if (__any_sync(~0U, m_hasNonUnitWeight) && Warp::lane() == 0) atomicOr(&weightStatistics.hasNonUnitWeight, 1);
        if (m_illConditioned.count == 0) return;
        atomicAdd(&weightStatistics.illConditioned.count, m_illConditioned.count);
        atomicMin(&weightStatistics.illConditioned.first, m_illConditioned.first);
        atomicMax(&weightStatistics.illConditioned.last, m_illConditioned.last);
    }

private:
    const BankRef& m_bank;
    BlockScale m_scale;
    int m_validCount;
    int m_forcedChangeBits;
    double m_cellCount;
    double m_reciprocalCellCount;
    float m_maxWeight = 0;
    bool m_hasNonUnitWeight = false;
    IllConditionedRange m_illConditioned = WeightStatistics::makeEmpty().illConditioned;
};

template <class Threads>
__device__ void computeWindowWeights(const Block& block, const BankKernel& kernel, int changeCountOffset,
                                     const BankRef& bank, const RunningSums* sums, const BlockScale& scale,
                                     float* weights, WeightStatistics& weightStatistics) {
    const int length = kernel.length;
    WindowWeightCalculator calculator(block, kernel, bank, scale, sums[block.sampleCount]);
#pragma unroll 2
    for (int j = Threads::rank(); j < bank.fftSize; j += Threads::size) {
        float weight = NAN;
        if (j < calculator.validCount()) {
            RunningSums begin = sums[j];
            begin.changeCount = sums[j + changeCountOffset].changeCount;
            weight = calculator(j, sums[j + length] - begin);
        }
        weights[j] = weight;
    }
    calculator.mergeStatisticsInto(weightStatistics);
}

}  // namespace laglens::cuda
