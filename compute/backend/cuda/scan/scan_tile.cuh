#pragma once

// The stages of a waveform scan of one tile.

#include "compute/backend/cuda/fft/spectra.h"
#include "compute/backend/cuda/scan/device_bank.cuh"
#include "compute/backend/cuda/scan/score_tile.cuh"

namespace laglens::cuda {

struct BlockScaleInfo {
    BlockScale scale;
    float maxWeight;
    bool sharesWeights;  ///< The weights of its shortest kernel apply to all kernels.
};

struct ScanTile : ScoreTile {
    BankRef bank;
    BlockScaleInfo* scaleInfo;
    float* normalized;  ///< Per block, its samples at zero mean and unit norm.
    float* weights;     ///< Per block and kernel length, the window weight at each FFT index.

    __device__ float* getWeights(int block, int lengthIndex) const {
        return weights + (Index{block} * bank.lengthCount + lengthIndex) * bank.fftSize;
    }
};

/// Outputs of the FFT error guard. The pruning pass does not need them and leaves both null.
struct GuardLists {
    ListWriter<BlockSplitRequest> splitRequests;
    ListWriter<int> illConditionedBlocks;
};

/// Writes the tile's `scaleInfo`, `normalized` and `weights`.
void prepareBlocks(Device& device, const ScanTile& tile, const GuardLists& guardLists);

struct PruningOptions {
    Spectra spectra;
    Spectra fp16Spectra;   ///< If set, blocks use float16 where that adds less than `maxBoundMargin`.
    float maxBoundMargin;  ///< Maximum increase of a bound due to float16 error.
    Polarity polarity;
    const float* thresholds;
    ListWriter<Cell> cells;
};

/// Returns the scaled float16 spectra for the pruning passes.
Spectra makePruningSpectra(Device& device, const Spectra& spectra);

/// Appends the cells whose bound is at least their kernel's threshold.
void computeBlockBounds(Device& device, const ScanTile& tile, std::span<const Block> blocks,
                        const PruningOptions& pruning);

/// Writes the scores from the FFT, without recomputing ill-conditioned ones.
void scoreBlocks(Device& device, const ScanTile& tile, std::span<const Block> blocks, const Spectra& spectra);

/// Writes `tile.channelUpperBounds`. Each block's firstKernel must be a multiple of 4, and its rows must be padded to a
/// multiple of 4.
void computeChannelUpperBounds(Device& device, const ScanTile& tile, std::span<const Block> blocks,
                               const Spectra& fp16Spectra);

void recomputeInFloat64(Device& device, const ScanTile& tile, ListWriter<int> illConditionedBlocks);

}  // namespace laglens::cuda
