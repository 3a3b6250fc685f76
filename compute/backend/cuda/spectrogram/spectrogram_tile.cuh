#pragma once

// The stages of a spectrogram scan of one tile.

#include "compute/backend/cuda/scan/device_bank.cuh"
#include "compute/backend/cuda/scan/score_tile.cuh"

namespace laglens::cuda {

/// The spectrogram of a tile's blocks: for each block `rowCount` rows of `size` frames.
struct CellTile {
    int size;
    int firstRow;
    int rowCount;
    float* cells;     ///< 0 in frames that are missing or beyond the block.
    float* quads;     ///< The same cells in the order of computation: four frames of each row in turn.
    bool* isMissing;  ///< Per block and frame.

    __device__ float* getRow(int block, int row) const {
        return cells + (Index{block} * rowCount + row - firstRow) * size;
    }
    __device__ float* getQuad(int block, int frame, int row) const {
        return quads + ((Index{block} * size + frame / 4 * 4) * rowCount + 4 * (row - firstRow));
    }
};

/// A tile's intermediate results. All are per block and kernel, and then per frame.
struct SpectrogramTile : ScoreTile {
    BankRef bank;
    CellTile cells;

    float* weights;
    float* gains;
    IllConditionedRange* illConditioned;

    __device__ Index getPairIndex(int block, int kernel) const { return Index{block} * bank.kernelCount + kernel; }
};

/// Writes `cells.quads` and `cells.isMissing`.
void computeCells(Device& device, const ScoreTile& tile, const Spectrogram& spectrogram, const CellTile& cells);

/// Writes the tile's cells, weights, gains and ill-conditioned ranges, and requests a split of blocks with too many
/// ill-conditioned positions.
void computeTemplateWeights(Device& device, const SpectrogramTile& tile, ListWriter<BlockSplitRequest> splitRequests);

/// Per block and kernel, the sum over rows of the signal's spectrum times the kernel's, conjugated.
void multiplyTemplateSpectra(Device& device, const SpectrogramTile& tile, const float2* signal, const float2* kernels,
                             float2* products);

}  // namespace laglens::cuda
