#pragma once

// The driver that all scans share: it divides blocks into tiles that fit the device, calls a TileScorer on each, and
// applies the Reduction.

#include "compute/backend/channel_sums.h"
#include "compute/backend/cuda/runtime/launch.cuh"

namespace laglens::cuda {

struct ScoreTile {
    const Block* blocks;
    int firstBlock;  ///< The index of `blocks` among those of the call.
    int blockCount;
    int kernelCount;
    bool* needsSplit;  ///< Per block.

    /// For each block, one row per kernel in its range. Null in the pruning pass.
    float* scores;
    const Index* firstRows;  ///< Per block, counted from the first block of the call.
    Index firstRow;
    Index rowCount;
    int stride;

    /// For the channels of a network, one of these replaces `scores`.
    ChannelScore* channelScores;
    QuantizedUpperBound* channelUpperBounds;
    Index channelStride;

    __device__ bool hasScores(int block, int kernel) const {
        return kernel >= blocks[block].firstKernel && kernel < blocks[block].endKernel && !needsSplit[block];
    }
    __device__ int getRowIndex(int block, int kernel) const {
        return static_cast<int>(firstRows[block] - firstRow) + kernel - blocks[block].firstKernel;
    }
    __device__ float* getScores(int block, int kernel) const {
        return scores + Index{getRowIndex(block, kernel)} * stride;
    }

    /// Returns the offset of a row in `channelScores` or `channelUpperBounds`.
    __device__ Index getChannelRowOffset(int block, int kernel) const {
        const Block& blockInfo = blocks[block];
        return blockInfo.channelOrigin + blockInfo.position + (kernel - blockInfo.firstKernel) * channelStride;
    }

    __device__ bool hasScoreAt(int block, int kernel, int position) const {
        if (scores != nullptr) return !isnan(getScores(block, kernel)[position]);
        if (channelScores != nullptr)
            return channelScores[getChannelRowOffset(block, kernel) + position] != kNoChannelScore;
        return channelUpperBounds[getChannelRowOffset(block, kernel) + position] != kNoUpperBound;
    }

    /// For upper bounds, `value` must be 0 or NaN.
    __device__ void setScore(int block, int kernel, int position, float value) const {
        if (scores != nullptr) {
            getScores(block, kernel)[position] = value;
        } else if (channelScores != nullptr) {
            channelScores[getChannelRowOffset(block, kernel) + position] = encodeScore(value);
        } else {
            channelUpperBounds[getChannelRowOffset(block, kernel) + position] =
                value == 0 ? kZeroUpperBound : kNoUpperBound;
        }
    }
};

struct Tiling {
    int kernelCount;
    Index scratchBytesPerBlock;
};

/// Calls `process` for tiles of `blocks` that fit the device. Allocates their scores if `hasScores`.
void forEachTile(Device& device, const Tiling& tiling, std::span<const Block> blocks, bool hasScores,
                 const std::function<void(ScoreTile&, std::span<const Block>)>& process);

/// Writes the scores of a tile's blocks, except those for which it requests a split.
using TileScorer = std::function<void(const ScoreTile&, std::span<const Block>, ListWriter<BlockSplitRequest>)>;

ReductionResult evaluateInTiles(Device& device, const Tiling& tiling, std::span<const Block> blocks,
                                std::span<const Fill> fills, const Reduction& reduction, const TileScorer& scoreTile);

/// A Reduction on the device. A null pointer disables that result.
struct ReductionRef {
    Polarity polarity;
    const float* thresholds;
    ListWriter<Candidate> candidates;  ///< That of CandidateLists.
    BinGrid grid;
    Range columns;
    PackedBin* bins;
    const HistogramScale* histograms;
    int histogramBinCount;
    std::uint32_t* histogramCounts;
    TopPeaks* topPeaks;
};

void reduceScores(Device& device, const ScoreTile& tile, const ReductionRef& reduction);

/// Applies Reduction::sampling.
void sampleScores(Device& device, const ScoreTile& tile, const Reduction& reduction);

}  // namespace laglens::cuda
