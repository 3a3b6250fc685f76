#include <cub/block/block_scan.cuh>

#include "compute/backend/cuda/peaks/candidate_bitmap.cuh"
#include "compute/backend/fft_error_guard.h"

namespace laglens::cuda {
namespace {

constexpr int kBitmapThreads = CandidateBitmap::kWarpTilesPerBatch;
using CountScan = cub::BlockScan<Index, kBitmapThreads, cub::BLOCK_SCAN_WARP_SCANS>;

/// One thread block per kernel computes the offset of each batch in the kernel's list.
__global__ __launch_bounds__(kBitmapThreads) void computeBatchOffsets(CandidateBitmap bitmap,
                                                                      unsigned long long* counts, Index* batchOffsets) {
    __shared__ CountScan::TempStorage scanStorage;
    Index count = counts[blockIdx.x];
    for (int batch = threadIdx.x; batch - threadIdx.x < bitmap.batchCount; batch += kBitmapThreads) {
        const int index = blockIdx.x * bitmap.batchCount + batch;
        Index prefixCount = 0;
        Index totalCount = 0;
        CountScan(scanStorage)
            .ExclusiveSum(batch < bitmap.batchCount ? bitmap.batchCounts[index] : 0, prefixCount, totalCount);
        if (batch < bitmap.batchCount) batchOffsets[index] = count + prefixCount;
        count += totalCount;
        __syncthreads();
    }
    if (threadIdx.x == 0) counts[blockIdx.x] = count;
}

/// One thread per warp tile.
__global__ __launch_bounds__(kBitmapThreads) void compactBatch(ScoreTile tile, CandidateBitmap bitmap,
                                                               const Index* batchOffsets, ListWriter<Candidate> lists) {
    __shared__ CountScan::TempStorage scanStorage;
    const int kernel = blockIdx.y;
    const int batch = kernel * bitmap.batchCount + blockIdx.x;
    if (bitmap.batchCounts[batch] == 0 || batchOffsets[batch] + bitmap.batchCounts[batch] > lists.capacity) return;
    const auto warpTile = static_cast<int>(globalThreadIndex());
    const int index = warpTile / bitmap.warpTilesPerBlock;
    const int begin = warpTile % bitmap.warpTilesPerBlock * kWarpTileSize;
    const std::uint32_t* words = nullptr;
    unsigned nonzeroWordMask = 0;
    int count = 0;
    if (index < tile.blockCount && tile.hasScores(index, kernel) && begin < tile.blocks[index].ownedEnd) {
        words = bitmap.getWords(tile.getRowIndex(index, kernel), warpTile);
#pragma unroll
        for (int word = 0; word < CandidateBitmap::kWordsPerWarpTile; word += 4) {
            const uint4 quad = *reinterpret_cast<const uint4*>(words + word);
            count += __popc(quad.x) + __popc(quad.y) + __popc(quad.z) + __popc(quad.w);
            nonzeroWordMask |= ((quad.x != 0) | (quad.y != 0) << 1 | (quad.z != 0) << 2 | (quad.w != 0) << 3) << word;
        }
    }
    Index prefixCount = 0;
    CountScan(scanStorage).ExclusiveSum(count, prefixCount);
    if (count == 0) return;
    const Block block = tile.blocks[index];
    const float* row = tile.getScores(index, kernel);
    Candidate* next = lists.values + kernel * lists.capacity + batchOffsets[batch] + prefixCount;
    for (; nonzeroWordMask != 0; nonzeroWordMask &= nonzeroWordMask - 1) {
        const int word = __ffs(nonzeroWordMask) - 1;
        for (std::uint32_t bits = words[word]; bits != 0; bits &= bits - 1)
            *next++ = makeCandidate(block, kernel, row, begin + 32 * word + __ffs(bits) - 1);
    }
}

}  // namespace

void listCandidates(Device& device, const ScoreTile& tile, ListWriter<Candidate> lists,
                    const std::function<void(const CandidateBitmap&)>& writeBitmap) {
    const auto warpTilesPerBlock = static_cast<int>(divideRoundingUp(tile.stride, kWarpTileSize));
    const auto batchCount = static_cast<int>(divideRoundingUp(tile.blockCount * warpTilesPerBlock, kBitmapThreads));
    const auto words =
        device.allocate<std::uint32_t>(tile.rowCount * warpTilesPerBlock * CandidateBitmap::kWordsPerWarpTile);
    const auto batchCounts = device.allocateZeroed<std::uint32_t>(tile.kernelCount * batchCount);
    const auto batchOffsets = device.allocate<Index>(tile.kernelCount * batchCount);
    const CandidateBitmap bitmap{warpTilesPerBlock, batchCount, words.get(), batchCounts.get()};
    writeBitmap(bitmap);
    launchKernel(device, computeBatchOffsets, {dim3(tile.kernelCount), kBitmapThreads}, bitmap, lists.count,
                 batchOffsets.get());
    launchKernel(device, compactBatch, {dim3(batchCount, tile.kernelCount), kBitmapThreads}, tile, bitmap,
                 batchOffsets.get(), lists);
}

}  // namespace laglens::cuda
