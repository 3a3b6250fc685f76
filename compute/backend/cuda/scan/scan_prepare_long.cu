// Prepares blocks whose prefix sums exceed shared memory. Many warps share a block, and prefix sums are stored only
// every 256 samples. The window sums in between are updated from the entering and leaving samples.
#include <cub/warp/warp_scan.cuh>

#include "compute/backend/cuda/scan/scan_prepare.cuh"

namespace laglens::cuda {
namespace {

constexpr int kSamplesPerLane = 8;
constexpr int kWarpTileLength = kSamplesPerLane * kWarpSize;
constexpr int kTilesPerWarp = 4;
constexpr int kPartitionLength = kWarpTileLength * kTilesPerWarp;
using Threads = ThreadGroup<256>;

struct LongBlockState {
    Centring centring;
    WeightStatistics weightStatistics;
    bool needsOtherLengths;
};

struct LongTile : ScanTile {
    LongBlockState* states;
    SampleStatistics* sampleStatistics;  ///< Per block and partition.
    RunningSums* tileSums;               ///< Per block, the prefix sums at each warp tile and at the end.

    __host__ __device__ int partitionCount() const { return bank.fftSize / kPartitionLength; }
    __device__ RunningSums* getTileSums(int block) const {
        return tileSums + Index{block} * (bank.fftSize / kWarpTileLength + 1);
    }

    /// One warp per partition of each block.
    LaunchConfig launchConfig() const { return makeLinearConfig(Index{blockCount} * partitionCount() * kWarpSize); }
    __device__ int getWarpBlock() const { return static_cast<int>(globalThreadIndex() / kWarpSize / partitionCount()); }
    __device__ int getWarpPartition() const {
        return static_cast<int>(globalThreadIndex() / kWarpSize % partitionCount());
    }
};

/// Returns the exclusive prefix sum over the warp's lanes, and sets `total`.
__device__ __forceinline__ RunningSums scanLanes(const RunningSums& laneSums, RunningSums& total) {
    using Scan = cub::WarpScan<RunningSums>;
    __shared__ typename Scan::TempStorage scanStorage[Threads::kWarpCount];
    RunningSums prefix;
    Scan(scanStorage[threadIdx.x / kWarpSize]).ExclusiveScan(laneSums, prefix, RunningSums{}, std::plus(), total);
    return prefix;
}

/// Sums the terms from `begin` to `end`, but at most kWarpTileLength of them.
template <class Terms>
__device__ __forceinline__ RunningSums sumTerms(const Terms& terms, int begin, int end) {
    RunningSums laneSums{};
#pragma unroll
    for (int i = 0; i < kSamplesPerLane; ++i) {
        const int index = begin + i * kWarpSize + Warp::lane();
        if (index < end) laneSums = laneSums + terms(index);
    }
    RunningSums total;
    scanLanes(laneSums, total);
    return total;
}

__global__ void computePartitionStatistics(LongTile tile) {
    if (tile.getWarpBlock() >= tile.blockCount) return;
    const Block block = tile.blocks[tile.getWarpBlock()];
    const int begin = tile.getWarpPartition() * kPartitionLength;
    dispatchSampleType(block, [&](auto samples) {
        const SampleStatistics partitionStatistics =
            computeSampleStatistics<Warp>(samples + begin, min(block.sampleCount - begin, kPartitionLength));
        if (Warp::lane() == 0) tile.sampleStatistics[globalThreadIndex() / kWarpSize] = partitionStatistics;
    });
}

__global__ void centreBlocks(LongTile tile) {
    const SampleStatistics* sampleStatistics = tile.sampleStatistics + Index{blockIdx.x} * tile.partitionCount();
    const int count = tile.partitionCount();
    const Centring centring =
        Centring::create(Threads::maximum(count, [&](int i) { return sampleStatistics[i].maxMagnitude; }),
                         Threads::sum(count, [&](int i) { return sampleStatistics[i].sum; }),
                         static_cast<int>(Threads::sum(count, [&](int i) { return sampleStatistics[i].finiteCount; })));
    if (threadIdx.x == 0) tile.states[blockIdx.x] = {centring, WeightStatistics::makeEmpty(), false};
}

__global__ void sumWarpTiles(LongTile tile) {
    const int index = tile.getWarpBlock();
    if (index >= tile.blockCount) return;
    const Block block = tile.blocks[index];
    dispatchSampleType(block, [&](auto samples) {
        const BlockTerms terms{samples, tile.states[index].centring, tile.bank.score};
#pragma unroll
        for (int i = 0; i < kTilesPerWarp; ++i) {
            const int warpTile = tile.getWarpPartition() * kTilesPerWarp + i;
            const RunningSums sums = sumTerms(terms, warpTile * kWarpTileLength, block.sampleCount);
            if (Warp::lane() == 0) tile.getTileSums(index)[warpTile + 1] = sums;
        }
    });
}

__global__ __launch_bounds__(Threads::size) void prefixSumWarpTiles(LongTile tile) {
    RunningSums* tileSums = tile.getTileSums(blockIdx.x);
    const RunningSums total = computePrefixSums<Threads>(tile.bank.fftSize / kWarpTileLength, tileSums,
                                                         [&](int warpTile) { return tileSums[warpTile + 1]; });
    if (threadIdx.x == 0)
        tile.scaleInfo[blockIdx.x].scale =
            BlockScale::create(tile.bank.score, tile.states[blockIdx.x].centring, total.sumOfSquares);
}

template <class Terms>
__device__ void computePartitionWeights(const LongTile& tile, int index, const Terms& terms, const BankKernel& kernel) {
    const Block& block = tile.blocks[index];
    const RunningSums* tileSums = tile.getTileSums(index);
    const int length = kernel.length;
    const int begin = tile.getWarpPartition() * kPartitionLength;
    const int count = block.sampleCount;
    WindowWeightCalculator calculator(block, kernel, tile.bank, tile.scaleInfo[index].scale,
                                      tileSums[tile.bank.fftSize / kWarpTileLength]);
    const int changeCountOffset = getChangeCountOffset(tile.bank.score);
    RunningSums window{};
    if (begin < calculator.validCount()) {
        const int end = begin + length;
        window = (tileSums[end / kWarpTileLength] - tileSums[begin / kWarpTileLength]) +
                 sumTerms(terms, end / kWarpTileLength * kWarpTileLength, end);
    }
    for (int warpTile = begin; warpTile < begin + kPartitionLength; warpTile += kWarpTileLength) {
        const int first = warpTile + Warp::lane() * kSamplesPerLane;
        alignas(16) float weights[kSamplesPerLane];
        if (warpTile < calculator.validCount()) {
            RunningSums deltas[kSamplesPerLane];
            RunningSums laneDelta{};
#pragma unroll
            for (int i = 0; i < kSamplesPerLane; ++i) {
                // A window that extends past the samples has no weight, so clamping its entering sample is harmless.
                const RunningSums leaving = terms(min(first + i, count - 1));
                deltas[i] = laneDelta;
                deltas[i].changeCount -= changeCountOffset * leaving.changeCount;
                laneDelta = laneDelta + (terms(min(first + i + length, count - 1)) - leaving);
            }
            RunningSums tileDelta;
            const RunningSums laneSums = window + scanLanes(laneDelta, tileDelta);
            window = window + tileDelta;
#pragma unroll
            for (int i = 0; i < kSamplesPerLane; ++i)
                weights[i] = first + i < calculator.validCount() ? calculator(first + i, laneSums + deltas[i]) : NAN;
        } else {
#pragma unroll
            for (float& weight : weights) weight = NAN;
        }
        auto* quads = reinterpret_cast<float4*>(tile.getWeights(index, kernel.lengthIndex) + first);
        quads[0] = {weights[0], weights[1], weights[2], weights[3]};
        quads[1] = {weights[4], weights[5], weights[6], weights[7]};
    }
    calculator.mergeStatisticsInto(tile.states[index].weightStatistics);
}

/// Also writes the normalised samples.
__global__ __launch_bounds__(Threads::size, 2) void computeShortestKernelWeights(LongTile tile) {
    const int index = tile.getWarpBlock();
    if (index >= tile.blockCount) return;
    const Block& block = tile.blocks[index];
    dispatchSampleType(block, [&](auto samples) {
        const BlockTerms terms{samples, tile.states[index].centring, tile.bank.score};
        const int begin = tile.getWarpPartition() * kPartitionLength;
        writeNormalized<Warp>(tile, index, terms, tile.scaleInfo[index].scale, begin, begin + kPartitionLength);
        computePartitionWeights(tile, index, terms, tile.bank.kernels[block.firstKernel]);
    });
}

__global__ __launch_bounds__(Threads::size, 2) void computeOtherKernelWeights(LongTile tile) {
    const int index = tile.getWarpBlock();
    if (index >= tile.blockCount || !tile.states[index].needsOtherLengths) return;
    dispatchSampleType(tile.blocks[index], [&](auto samples) {
        const BlockTerms terms{samples, tile.states[index].centring, tile.bank.score};
        forEachOtherLength(tile, index,
                           [&](const BankKernel& kernel) { computePartitionWeights(tile, index, terms, kernel); });
    });
}

/// With a single kernel length, one launch both classifies and finalises.
__global__ void finalizeBlocks(LongTile tile, GuardLists guardLists, bool shouldClassify, bool shouldFinalize) {
    const auto index = static_cast<int>(globalThreadIndex());
    if (index >= tile.blockCount) return;
    LongBlockState& state = tile.states[index];
    if (shouldClassify) {
        state.needsOtherLengths = classifyBlock(tile, guardLists, index, state.weightStatistics,
                                                tile.getTileSums(index)[tile.bank.fftSize / kWarpTileLength]);
    }
    if (shouldFinalize) finalizeBlock(tile, guardLists, index, state.weightStatistics);
}

}  // namespace

void prepareLongBlocks(Device& device, const ScanTile& scanTile, const GuardLists& guardLists) {
    const Index count = scanTile.blockCount;
    const auto states = device.allocate<LongBlockState>(count);
    const auto sampleStatistics = device.allocate<SampleStatistics>(count * (scanTile.bank.fftSize / kPartitionLength));
    const auto tileSums = device.allocate<RunningSums>(count * (scanTile.bank.fftSize / kWarpTileLength + 1));
    const LongTile tile{scanTile, states.get(), sampleStatistics.get(), tileSums.get()};
    const bool hasMultipleLengths = tile.bank.lengthCount > 1;
    launchKernel(device, computePartitionStatistics, tile.launchConfig(), tile);
    launchKernel(device, centreBlocks, {dim3(count)}, tile);
    launchKernel(device, sumWarpTiles, tile.launchConfig(), tile);
    launchKernel(device, prefixSumWarpTiles, {dim3(count)}, tile);
    launchKernel(device, computeShortestKernelWeights, tile.launchConfig(), tile);
    launchKernel(device, finalizeBlocks, makeLinearConfig(count), tile, guardLists, true, !hasMultipleLengths);
    if (!hasMultipleLengths) return;
    launchKernel(device, computeOtherKernelWeights, tile.launchConfig(), tile);
    launchKernel(device, finalizeBlocks, makeLinearConfig(count), tile, guardLists, false, true);
}

}  // namespace laglens::cuda
