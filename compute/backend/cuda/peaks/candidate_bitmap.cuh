#pragma once

// Candidates are flagged in a bitmap in any order, and then compacted in order of position, which saves a sort on the
// host.

#include "compute/backend/cuda/fft/on_chip_fft.cuh"
#include "compute/backend/cuda/scan/score_tile.cuh"

namespace laglens::cuda {

/// Number of scores that a warp reduces at a time. A kernel's warp tiles are numbered consecutively across the blocks
/// of the ScoreTile.
inline constexpr int kWarpTileSize = kWarpSize * kValuesPerThread;

struct CandidateBitmap {
    static constexpr int kWordsPerWarpTile = kWarpTileSize / 32;
    static constexpr int kWarpTilesPerBatch = 256;

    int warpTilesPerBlock;
    int batchCount;
    std::uint32_t* words;        ///< Per row and warp tile, one bit per score.
    std::uint32_t* batchCounts;  ///< Per kernel and batch of warp tiles.

    __device__ std::uint32_t* getWords(int row, int warpTile) const {
        return words + (Index{row} * warpTilesPerBlock + warpTile % warpTilesPerBlock) * kWordsPerWarpTile;
    }

    /// All lanes of a warp must call it. Bits 4i to 4i + 3 of `threadBits` flag the scores from 4 * (32i + lane) on.
    __device__ __forceinline__ void setBits(int kernel, int warpTile, int row, unsigned threadBits) const {
        const int lane = Warp::lane();
        std::uint32_t word = 0;
        if (__any_sync(~0U, threadBits != 0)) {
#pragma unroll
            for (int quad = 0; quad < 8; ++quad)
                word |= (__shfl_sync(~0U, threadBits, lane % 4 * 8 + quad) >> lane / 4 * 4 & 15) << 4 * quad;
            const int count = Warp::reduceLanes(__popc(threadBits), [](int a, int b) { return a + b; });
            if (lane == 0) atomicAdd(&batchCounts[kernel * batchCount + warpTile / kWarpTilesPerBatch], count);
        }
        if (lane < kWordsPerWarpTile) getWords(row, warpTile)[lane] = word;
    }
};

/// Calls `writeBitmap`, which must set the bits of every warp tile that starts before its block's ownedEnd, and appends
/// the flagged candidates to `lists`, from CandidateLists::writer.
void listCandidates(Device& device, const ScoreTile& tile, ListWriter<Candidate> lists,
                    const std::function<void(const CandidateBitmap&)>& writeBitmap);

}  // namespace laglens::cuda
