#pragma once

// Block preparation steps, shared by the single-thread-block and the multi-warp implementation.

#include "compute/backend/cuda/scan/scan_tile.cuh"
#include "compute/backend/cuda/scan/window_weights.cuh"

namespace laglens::cuda {

template <class Process>
__device__ __forceinline__ void dispatchSampleType(const Block& block, Process process) {
    if (block.isDouble) return process(static_cast<const double*>(block.samples));
    process(static_cast<const float*>(block.samples));
}

/// The arguments of Centring::create.
struct SampleStatistics {
    double maxMagnitude;
    double sum;
    int finiteCount;
};

template <class Threads, class Value>
__device__ SampleStatistics computeSampleStatistics(const Value* samples, int count) {
    Value maxMagnitude = 0;
    double sum = 0;
    int finiteCount = 0;
#pragma unroll 8
    for (int i = Threads::rank(); i < count; i += Threads::size) {
        const Value sample = isFinite(samples[i]) ? samples[i] : 0;
        finiteCount += isFinite(samples[i]);
        maxMagnitude = max(maxMagnitude, abs(sample));
        sum += sample * kSumHeadroom;
    }
    const auto add = [](double a, double b) { return a + b; };
    return {Threads::reduce(maxMagnitude, [](double a, double b) { return fmax(a, b); }), Threads::reduce(sum, add),
            static_cast<int>(Threads::reduce(finiteCount, add))};
}

/// What each sample of a block adds to its running sums.
template <class Value>
struct BlockTerms {
    const Value* samples;
    Centring centring;
    Score score;

    __device__ __forceinline__ RunningSums operator()(int i) const {
        const double centred = centring(samples[i]);
        return {centred, centred * centred, isSampleChange(score, samples[max(i - 1, 0)], samples[i]),
                !isFinite(samples[i])};
    }
};

template <class Value>
BlockTerms(const Value*, Centring, Score) -> BlockTerms<Value>;

template <class Threads, class Terms>
__device__ __forceinline__ void writeNormalized(const ScanTile& tile, int index, const Terms& terms,
                                                const BlockScale& scale, int begin, int end) {
    float* normalized = tile.normalized + Index{index} * tile.bank.fftSize;
    const int count = tile.blocks[index].sampleCount;
    const double reciprocalNorm = scale.reciprocalNorm;
#pragma unroll 8
    for (int i = begin + Threads::rank(); i < end; i += Threads::size)
        normalized[i] = i < count ? static_cast<float>(terms.centring(__ldg(terms.samples + i)) * reciprocalNorm) : 0;
}

/// Called by one thread with the weight statistics of the block's shortest kernel. Requests a split if needed. Returns
/// true if weights for the other kernel lengths must be computed.
__device__ inline bool classifyBlock(const ScanTile& tile, const GuardLists& guardLists, int index,
                                     const WeightStatistics& weightStatistics, const RunningSums& total) {
    const Block& block = tile.blocks[index];
    const int minLength = tile.bank.kernels[block.firstKernel].length;
    const int maxLength = tile.bank.kernels[block.endKernel - 1].length;
    // For dot scores, if every shortest window has weight 1, so does every longer one, unless it includes a missing
    // sample.
    const bool sharesWeights = tile.bank.score == Score::Dot && weightStatistics.hasNonUnitWeight == 0 &&
                               total.missingCount == 0 && block.sampleCount >= block.scoreCount + maxLength - 1;
    tile.scaleInfo[index].sharesWeights = sharesWeights;
    if (guardLists.splitRequests.count == nullptr ||
        !shouldSplitBlock(weightStatistics.illConditioned, minLength, tile.bank.fftSize))
        return !sharesWeights && maxLength != minLength;
    tile.needsSplit[index] = true;
    guardLists.splitRequests.append({tile.firstBlock + index, weightStatistics.illConditioned});
    return false;
}

template <class ComputeWeights>
__device__ __forceinline__ void forEachOtherLength(const ScanTile& tile, int index, ComputeWeights computeWeights) {
    const BankKernel* kernels = tile.bank.kernels;
    for (int kernel = tile.blocks[index].firstKernel + 1; kernel < tile.blocks[index].endKernel; ++kernel) {
        if (kernels[kernel].length != kernels[kernel - 1].length) computeWeights(kernels[kernel]);
    }
}

/// Called by one thread with the weight statistics of all kernel lengths.
__device__ inline void finalizeBlock(const ScanTile& tile, const GuardLists& guardLists, int index,
                                     const WeightStatistics& weightStatistics) {
    tile.scaleInfo[index].maxWeight = __uint_as_float(weightStatistics.maxWeightBits);
    if (guardLists.illConditionedBlocks.count != nullptr && weightStatistics.illConditioned.count > 0 &&
        !tile.needsSplit[index])
        guardLists.illConditionedBlocks.append(index);
}

void prepareLongBlocks(Device& device, const ScanTile& tile, const GuardLists& guardLists);

}  // namespace laglens::cuda
