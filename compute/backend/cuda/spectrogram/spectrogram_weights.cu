#include <cuda_pipeline.h>

#include "compute/backend/cuda/scan/window_weights.cuh"
#include "compute/backend/cuda/spectrogram/spectrogram_tile.cuh"
#include "compute/backend/spectrogram_frames.h"

namespace laglens::cuda {
namespace {

constexpr int kBandsPerThread = 20;
constexpr int kRowsPerStage = 16;

/// Each thread iterates over the rows of one frame, and computes each band's sum and sum of squares. Rows that belong
/// to the same set of bands are summed once for all of them.
__global__ __launch_bounds__(128) void computeFrameSums(SpectrogramTile tile, double2* frameSums) {
    extern __shared__ unsigned rowBandMasks[];
    const int block = blockIdx.z;
    const int first = blockIdx.x * kBandsPerThread;
    const int count = min(kBandsPerThread, tile.bank.kernelCount - first);
    const int rowCount = tile.cells.rowCount;
    for (int row = threadIdx.x; row < rowCount + kRowsPerStage; row += blockDim.x) {
        unsigned bandMask = 0;
        for (int i = 0; i < count; ++i)
            bandMask |= tile.bank.kernels[first + i].rows().contains(tile.cells.firstRow + row) << i;
        rowBandMasks[row] = bandMask;
    }
    __syncthreads();
    const int frame = blockIdx.y * blockDim.x + threadIdx.x;
    // The padding avoids shared memory bank conflicts among a warp's quads.
    __shared__ float4 staged[2][32][kRowsPerStage + 1];
    const auto prefetchStage = [&](int row) {
#pragma unroll
        for (int i = Warp::lane(); i < 8 * kRowsPerStage; i += kWarpSize) {
            const int quad = threadIdx.x / kWarpSize * 8 + i / kRowsPerStage;
            const float* source = tile.cells.getQuad(block, blockIdx.y * blockDim.x + 4 * quad,
                                                     tile.cells.firstRow + min(row + i % kRowsPerStage, rowCount - 1));
            __pipeline_memcpy_async(&staged[row / kRowsPerStage % 2][quad][i % kRowsPerStage], source, sizeof(float4));
        }
        __pipeline_commit();
    };
    float* cells = tile.cells.getRow(block, tile.cells.firstRow) + frame;
    double2 totals[kBandsPerThread] = {};
    double2 partialSum{};
    prefetchStage(0);
    for (int row = 0; row < rowCount; ++row) {
        if (row % kRowsPerStage == 0) {
            Warp::sync();
            prefetchStage(row + kRowsPerStage);
            __pipeline_wait_prior(1);
            Warp::sync();
        }
        const float cellValue =
            (&staged[row / kRowsPerStage % 2][threadIdx.x / 4][row % kRowsPerStage].x)[threadIdx.x % 4];
        if (first == 0) cells[Index{row} * tile.bank.fftSize] = cellValue;
        const double cell = cellValue;
        partialSum = {partialSum.x + cell, partialSum.y + cell * cell};
        const unsigned bandMask = rowBandMasks[row];
        if (bandMask == rowBandMasks[row + 1]) continue;
#pragma unroll
        for (int i = 0; i < kBandsPerThread; ++i) {
            if ((bandMask >> i & 1) != 0) totals[i] = {totals[i].x + partialSum.x, totals[i].y + partialSum.y};
        }
        partialSum = {};
    }
    __pipeline_wait_prior(0);
#pragma unroll
    for (int i = 0; i < kBandsPerThread; ++i) {
        if (i < count) frameSums[tile.getPairIndex(block, first + i) * tile.bank.fftSize + frame] = totals[i];
    }
}

/// Without `scratch`, the running sums are in shared memory.
__global__ __launch_bounds__(256) void computeWeightsFromSums(SpectrogramTile tile, const double2* frameSums,
                                                              RunningSums* scratch) {
    using Threads = ThreadGroup<256>;
    extern __shared__ RunningSums sharedSums[];
    WeightStatistics& weightStatistics = initSharedWeightStatistics();
    const Block block = tile.blocks[blockIdx.y];
    const Index cell = tile.getPairIndex(blockIdx.y, blockIdx.x);
    const int size = tile.bank.fftSize;
    RunningSums* sums = scratch != nullptr ? scratch + cell * (size + 1) : sharedSums;
    // The terms are loaded with coalesced reads, and then prefix-summed in place.
#pragma unroll 4
    for (int frame = threadIdx.x; frame < block.sampleCount; frame += Threads::size) {
        const double2 frameSum = __ldcs(frameSums + cell * size + frame);
        sums[frame + 1] = makeFrameSums(
            frameSum.x, frameSum.y,
            __ldg(reinterpret_cast<const char*>(tile.cells.isMissing) + Index{blockIdx.y} * size + frame) != 0);
    }
    __syncthreads();
    const RunningSums total =
        computePrefixSums<Threads>(block.sampleCount, sums, [&](int frame) { return sums[frame + 1]; });
    const BlockScale scale = BlockScale::create(Score::Pearson, {}, total.sumOfSquares);
    computeWindowWeights<Threads>(block, tile.bank.kernels[blockIdx.x], 0, tile.bank, sums, scale,
                                  tile.weights + cell * size, weightStatistics);
    __syncthreads();
    if (threadIdx.x != 0) return;
    tile.gains[cell] = getSpectrogramGain(scale);
    tile.illConditioned[cell] = weightStatistics.illConditioned;
}

__global__ void requestBlockSplits(SpectrogramTile tile, ListWriter<BlockSplitRequest> splitRequests) {
    const auto block = static_cast<int>(globalThreadIndex());
    if (block >= tile.blockCount) return;
    for (int kernel = tile.blocks[block].firstKernel; kernel < tile.blocks[block].endKernel; ++kernel) {
        const IllConditionedRange illConditioned = tile.illConditioned[tile.getPairIndex(block, kernel)];
        if (!shouldSplitBlock(illConditioned, tile.bank.kernels[kernel].length, tile.bank.fftSize)) continue;
        tile.needsSplit[block] = true;
        return splitRequests.append({tile.firstBlock + block, illConditioned});
    }
}

}  // namespace

void computeTemplateWeights(Device& device, const SpectrogramTile& tile, ListWriter<BlockSplitRequest> splitRequests) {
    const int size = tile.bank.fftSize;
    const Index pairCount = Index{tile.blockCount} * tile.bank.kernelCount;
    const auto frameSums = device.allocate<double2>(pairCount * size);
    const auto sums = device.allocate<RunningSums>(canFitSumsOnChip(device, size) ? 0 : pairCount * (size + 1));
    const dim3 grid(divideRoundingUp(tile.bank.kernelCount, kBandsPerThread), size / 128, tile.blockCount);
    launchKernel(device, computeFrameSums, {grid, 128, (tile.cells.rowCount + kRowsPerStage) * int{sizeof(unsigned)}},
                 tile, frameSums.get());
    launchKernel(device, computeWeightsFromSums,
                 {dim3(tile.bank.kernelCount, tile.blockCount), 256, sums ? 0 : (size + 1) * int{sizeof(RunningSums)}},
                 tile, frameSums.get(), sums.get());
    launchKernel(device, requestBlockSplits, makeLinearConfig(tile.blockCount), tile, splitRequests);
}

}  // namespace laglens::cuda
