// Reduces a tile of scores to candidates, bins, histograms and top peaks.
#include "compute/backend/cuda/peaks/candidate_bitmap.cuh"
#include "compute/backend/cuda/peaks/top_two.cuh"
#include "compute/backend/fft_error_guard.h"

namespace laglens::cuda {
namespace {

/// One warp's range of the scores of a block and kernel. Scores that the block does not own are NaN.
struct WarpTile {
    int begin;  ///< In the block.
    float scores[kValuesPerThread];

    /// Each thread has four runs of four.
    __device__ static int getOffset(int i) { return i / 4 * 4 * kWarpSize + 4 * Warp::lane() + i % 4; }

    __device__ __forceinline__ WarpTile(const Block& block, const float* row, int begin) : begin(begin) {
#pragma unroll
        for (int i = 0; i < kValuesPerThread; i += 4) {
            const int position = begin + getOffset(i);
            const float4 quad =
                position < block.ownedEnd ? __ldcs(reinterpret_cast<const float4*>(row + position)) : float4{};
            scores[i] = quad.x, scores[i + 1] = quad.y, scores[i + 2] = quad.z, scores[i + 3] = quad.w;
        }
        if (begin >= block.ownedBegin && begin + kWarpTileSize <= block.ownedEnd) return;
#pragma unroll
        for (int i = 0; i < kValuesPerThread; ++i) {
            if (begin + getOffset(i) < block.ownedBegin || begin + getOffset(i) >= block.ownedEnd) scores[i] = NAN;
        }
    }
};

/// Returns a mask whose bit i is set if the thread's score i is a candidate.
__device__ __forceinline__ unsigned findCandidateBits(const WarpTile& warpTile, const Block& block, int kernel,
                                                      const float* row, const ReductionRef& reduction) {
    const float threshold = reduction.thresholds[kernel];
    const float positiveThreshold = reduction.polarity == Polarity::Negative ? NAN : threshold;
    const float negativeThreshold = reduction.polarity == Polarity::Positive ? NAN : -threshold;
    unsigned candidateBits = 0;
#pragma unroll
    for (int i = 0; i < kValuesPerThread; ++i)
        candidateBits |= (warpTile.scores[i] >= positiveThreshold || warpTile.scores[i] <= negativeThreshold) << i;
    for (unsigned remainingBits = candidateBits; remainingBits != 0; remainingBits &= remainingBits - 1) {
        const int position = warpTile.begin + WarpTile::getOffset(__ffs(remainingBits) - 1);
        if (!isCandidate(block, position, makeCandidate(block, kernel, row, position), reduction.polarity, threshold))
            candidateBits ^= remainingBits & -remainingBits;
    }
    return candidateBits;
}

__device__ __forceinline__ void binWarpTile(const WarpTile& warpTile, const Block& block, PackedBin* bins,
                                            const ReductionRef& reduction) {
    const Index width = reduction.grid.width;
    const int end = min(kWarpTileSize, block.ownedEnd - warpTile.begin);
    int begin = max(block.ownedBegin - warpTile.begin, 0);
    const Index gridOffset = block.position + warpTile.begin + begin - reduction.grid.first;
    PackedBin* bin = bins + (gridOffset / width - reduction.columns.begin);
    for (Index offsetInBin = gridOffset % width; begin < end; offsetInBin = 0, ++bin) {
        const auto count = static_cast<unsigned>(min(width - offsetInBin, Index{end - begin}));
        float extremes[2] = {-INFINITY, -INFINITY};
        int extremeOffsets[2] = {};
#pragma unroll
        for (int i = 0; i < kValuesPerThread; ++i) {
            const int offset = WarpTile::getOffset(i) - begin;
            if (static_cast<unsigned>(offset) >= count) continue;
            if (-warpTile.scores[i] > extremes[0]) extremes[0] = -warpTile.scores[i], extremeOffsets[0] = offset;
            if (warpTile.scores[i] > extremes[1]) extremes[1] = warpTile.scores[i], extremeOffsets[1] = offset;
        }
        const PackedArgMax low = Warp::reduceWarpMax(packArgMax(extremes[0], offsetInBin + extremeOffsets[0]));
        const PackedArgMax high = Warp::reduceWarpMax(packArgMax(extremes[1], offsetInBin + extremeOffsets[1]));
        if (Warp::lane() == 0 && -unpackValue(low) <= unpackValue(high)) {
            atomicMax(&bin->negatedMinimum, low);
            atomicMax(&bin->maximum, high);
        }
        begin += count;
    }
}

/// Calls `process` for this warp's share of the warp tiles whose block has scores for `kernel`. After the pruning pass
/// few have, so each lane tests one.
template <class Process>
__device__ __forceinline__ void forEachScoredTask(const ScoreTile& tile, int kernel, int warpTilesPerBlock,
                                                  Process process) {
    const int warpCount = gridDim.x * blockDim.x / kWarpSize;
    const int taskCount = tile.blockCount * warpTilesPerBlock;
    for (auto first = static_cast<int>(globalThreadIndex() / kWarpSize); first < taskCount;
         first += kWarpSize * warpCount) {
        const int task = first + Warp::lane() * warpCount;
        for (unsigned laneMask =
                 __ballot_sync(~0U, task < taskCount && tile.hasScores(task / warpTilesPerBlock, kernel));
             laneMask != 0; laneMask &= laneMask - 1)
            process(first + (__ffs(laneMask) - 1) * warpCount);
    }
}

/// Each block of threads serves one kernel, so that its histogram can stay in shared memory.
__global__ __launch_bounds__(256) void reduceWarpTiles(ScoreTile tile, ReductionRef reduction, CandidateBitmap bitmap) {
    extern __shared__ std::uint32_t sharedHistogram[];
    const int kernel = blockIdx.y;
    const bool hasHistogram = reduction.histogramCounts != nullptr;
    const int binCount = hasHistogram ? reduction.histogramBinCount : 0;
    for (int i = threadIdx.x; i < binCount; i += blockDim.x) sharedHistogram[i] = 0;
    __syncthreads();
    const HistogramScale scale = hasHistogram ? reduction.histograms[kernel] : HistogramScale();
    std::uint32_t extraCounters[kExtraCounterCount] = {};

    const int warpTilesPerBlock = (tile.stride + kWarpTileSize - 1) / kWarpTileSize;
    forEachScoredTask(tile, kernel, warpTilesPerBlock, [&](int task) {
        const int index = task / warpTilesPerBlock;
        const int begin = task % warpTilesPerBlock * kWarpTileSize;
        const Block block = tile.blocks[index];
        if (begin >= block.ownedEnd) return;
        const float* row = tile.getScores(index, kernel);
        const WarpTile warpTile(block, row, begin);
        if (reduction.thresholds != nullptr)
            bitmap.setBits(kernel, task, tile.getRowIndex(index, kernel),
                           findCandidateBits(warpTile, block, kernel, row, reduction));
        if (reduction.bins != nullptr) {
            binWarpTile(warpTile, block, reduction.bins + kernel * (reduction.columns.end - reduction.columns.begin),
                        reduction);
        }
        if (!hasHistogram) return;
#pragma unroll
        for (const float score : warpTile.scores) {
            const float position = (score - scale.low) * scale.binsPerUnit;
            extraCounters[0] += position < 0;
            extraCounters[1] += position >= binCount;
            if (position >= 0 && position < binCount) atomicAdd(&sharedHistogram[static_cast<int>(position)], 1);
        }
    });
    if (!hasHistogram) return;
    __syncthreads();
    std::uint32_t* total = reduction.histogramCounts + kernel * (binCount + kExtraCounterCount);
    for (int i = threadIdx.x; i < binCount; i += blockDim.x) {
        if (sharedHistogram[i] != 0) atomicAdd(&total[i + 1], sharedHistogram[i]);
    }
#pragma unroll
    for (int counter = 0; counter < kExtraCounterCount; ++counter) {
        const std::uint32_t warpResult =
            Warp::reduceLanes(extraCounters[counter], [](std::uint32_t a, std::uint32_t b) { return a + b; });
        if (Warp::lane() == 0) atomicAdd(&total[counter == 0 ? 0 : binCount + counter], warpResult);
    }
}

/// Half a warp for each cell.
__global__ void findBlockTopPeaks(ScoreTile tile, Polarity polarity, TopPeaks* peaks) {
    using Threads = ThreadGroup<kWarpSize / 2>;
    const Index cell = globalThreadIndex() / Threads::size;
    const auto index = static_cast<int>(cell / tile.kernelCount);
    const auto kernel = static_cast<int>(cell % tile.kernelCount);
    if (index >= tile.blockCount) return;
    const Block block = tile.blocks[index];
    const int scoreCount = tile.hasScores(index, kernel) ? block.scoreCount : 0;
    const float* row = tile.getScores(index, kernel);
    const auto getScore = [&](int position) { return position >= 0 && position < scoreCount ? row[position] : NAN; };
    TopTwo topTwo{};
    for (int first = block.ownedBegin + Threads::rank() * kValuesPerThread; first < block.ownedEnd;
         first += Threads::size * kValuesPerThread) {
        float rectified[kValuesPerThread + 2];
#pragma unroll
        for (int i = 0; i < kValuesPerThread + 2; ++i) {
            const int position = first + i - 1;
            const bool isOwned = position >= block.ownedBegin && position < block.ownedEnd;
            rectified[i] =
                fmaxf(applyPolarity(getScore(position), polarity) - (isOwned ? 0 : kBlockBoundaryTolerance), -INFINITY);
        }
        topTwo.addRun(rectified, first, block.ownedEnd - first);
    }
    topTwo = topTwo.reduceWarp<Threads>();
    if (Threads::rank() == 0) peaks[Index{tile.firstBlock} * tile.kernelCount + cell] = topTwo.makeTopPeaks(getScore);
}

}  // namespace

void reduceScores(Device& device, const ScoreTile& tile, const ReductionRef& reduction) {
    if (reduction.topPeaks != nullptr) {
        launchKernel(device, findBlockTopPeaks,
                     makeLinearConfig(Index{tile.blockCount} * tile.kernelCount * kWarpSize / 2), tile,
                     reduction.polarity, reduction.topPeaks);
    }
    if (reduction.thresholds == nullptr && reduction.bins == nullptr && reduction.histogramCounts == nullptr) return;
    const Index warpCount = tile.blockCount * divideRoundingUp(tile.stride, kWarpTileSize);
    const Index threadBlocksPerKernel =
        std::min(divideRoundingUp(warpCount, 8), divideRoundingUp(16 * device.multiprocessorCount(), tile.kernelCount));
    const int sharedBytes =
        reduction.histogramCounts != nullptr ? reduction.histogramBinCount * sizeof(std::uint32_t) : 0;
    const auto launchReduction = [&](const CandidateBitmap& bitmap) {
        launchKernel(device, reduceWarpTiles, {dim3(threadBlocksPerKernel, tile.kernelCount), 256, sharedBytes}, tile,
                     reduction, bitmap);
    };
    if (reduction.thresholds == nullptr) return launchReduction({});
    listCandidates(device, tile, reduction.candidates, launchReduction);
}

}  // namespace laglens::cuda
