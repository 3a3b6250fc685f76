#include <tbb/parallel_for.h>

#include "compute/backend/cuda/peaks/candidate_lists.cuh"
#include "compute/backend/cuda/scan/score_tile.cuh"

namespace laglens::cuda {
namespace {

__global__ void fillScores(ScoreTile tile, const Fill* fills) {
    const Fill fill = fills[blockIdx.x];
    const int block = fill.block - tile.firstBlock;
    if (!tile.hasScores(block, fill.kernel)) return;
    for (int position = fill.begin + threadIdx.x; position < fill.end; position += blockDim.x) {
        if (tile.hasScoreAt(block, fill.kernel, position)) tile.setScore(block, fill.kernel, position, fill.value);
    }
}

void applyFills(Device& device, const ScoreTile& tile, std::span<const Fill> fills) {
    // Zero fills and NaN fills can overlap, so they are launched separately.
    for (const bool isNan : {false, true}) {
        std::vector<Fill> selected;
        std::copy_if(fills.begin(), fills.end(), std::back_inserter(selected),
                     [&](const Fill& fill) { return std::isnan(fill.value) == isNan; });
        launchKernel(device, fillScores, {dim3(selected.size())}, tile, device.upload(selected).get());
    }
}

/// Each block of threads copies the owned scores of one row of the tile.
__global__ void storeScoreRows(ScoreTile tile, float* const* rows, Index firstPosition) {
    const int index = blockIdx.x / tile.kernelCount;
    const int kernel = blockIdx.x % tile.kernelCount;
    if (tile.needsSplit[index]) return;
    const Block block = tile.blocks[index];
    const float* __restrict__ scores = tile.getScores(index, kernel);
    float* __restrict__ row = rows[kernel] + (block.position - firstPosition);
#pragma unroll 4
    for (int position = block.ownedBegin + threadIdx.x; position < block.ownedEnd; position += blockDim.x)
        __stcs(row + position, __ldcs(scores + position));
}

/// Every block must cover all kernels of the bank.
void fetchScores(Device& device, const ScoreTile& tile, std::span<const Block> blocks, const Reduction& reduction) {
    if (reduction.areScoreRowsOnDevice) {
        return launchKernel(device, storeScoreRows, {dim3(tile.blockCount * tile.kernelCount)}, tile,
                            device.upload(reduction.scoreRows).get(), reduction.firstScorePosition);
    }
    const auto needsSplit = device.copyToHost(tile.needsSplit, tile.blockCount);
    const Index rowCount = Index{tile.blockCount} * tile.kernelCount;
    const Index rowsPerCopy = std::clamp<Index>((16 << 20) / sizeof(float) / tile.stride, 1, rowCount);
    for (Index first = 0; first < rowCount; first += rowsPerCopy) {
        const Index count = std::min(rowsPerCopy, rowCount - first);
        const auto buffer = device.copyToHost(tile.scores + first * tile.stride, count * tile.stride);
        device.synchronize();
        tbb::parallel_for(first, first + count, [&](Index row) {
            const Block& block = blocks[row / tile.kernelCount];
            if (needsSplit[row / tile.kernelCount]) return;
            std::copy_n(&buffer[(row - first) * tile.stride + block.ownedBegin], block.ownedRange().size(),
                        reduction.scoreRows[row % tile.kernelCount] +
                            (block.ownedRange().begin - reduction.firstScorePosition));
        });
    }
}

}  // namespace

void forEachTile(Device& device, const Tiling& tiling, std::span<const Block> blocks, bool hasScores,
                 const std::function<void(ScoreTile&, std::span<const Block>)>& process) {
    std::vector<Index> firstRows{0};
    firstRows.reserve(hasScores ? blocks.size() + 1 : 1);
    int stride = 0;
    for (const Block& block : blocks.first(hasScores ? blocks.size() : 0)) {
        firstRows.push_back(firstRows.back() + block.endKernel - block.firstKernel);
        stride = std::max(stride, (block.scoreCount + 31) / 32 * 32);
    }
    const auto deviceBlocks = device.upload(blocks);
    const auto deviceFirstRows = device.upload(std::span(firstRows).first(firstRows.size() - 1));
    const auto needsSplit = device.allocateZeroed<bool>(std::ssize(blocks));
    const Index scoreBytes = divideRoundingUp(firstRows.back(), std::ssize(blocks)) * stride * sizeof(float);
    Index blocksPerTile = std::clamp<Index>(device.tileBytes() / (scoreBytes + tiling.scratchBytesPerBlock), 1, 65535);
    blocksPerTile = divideRoundingUp(std::ssize(blocks), divideRoundingUp(std::ssize(blocks), blocksPerTile));
    for (Index first = 0; first < std::ssize(blocks); first += blocksPerTile) {
        const Index count = std::min(blocksPerTile, std::ssize(blocks) - first);
        const Index rowCount = hasScores ? firstRows[first + count] - firstRows[first] : 0;
        const auto scores = device.allocate<float>(rowCount * stride);
        ScoreTile tile{&deviceBlocks[first],
                       static_cast<int>(first),
                       static_cast<int>(count),
                       tiling.kernelCount,
                       &needsSplit[first],
                       scores.get(),
                       hasScores ? &deviceFirstRows[first] : nullptr,
                       hasScores ? firstRows[first] : 0,
                       rowCount,
                       stride};
        process(tile, blocks.subspan(first, count));
    }
}

ReductionResult evaluateInTiles(Device& device, const Tiling& tiling, std::span<const Block> blocks,
                                std::span<const Fill> fills, const Reduction& reduction, const TileScorer& scoreTile) {
    const Range columns = reduction.grid ? reduction.grid->getColumnRange(blocks) : Range();
    const Index binCount = tiling.kernelCount * columns.size();
    const Index counterCount = std::ssize(reduction.histograms) * (reduction.histogramBinCount + kExtraCounterCount);
    const Index peakCount = reduction.needsTopPeaks ? std::ssize(blocks) * tiling.kernelCount : 0;
    const auto thresholds = device.upload(reduction.candidateThresholds);
    const auto histograms = device.upload(reduction.histograms);
    const auto bins = device.allocateZeroed<PackedBin>(binCount);
    const auto histogramCounts = device.allocateZeroed<std::uint32_t>(counterCount);
    const auto topPeaks = device.allocate<TopPeaks>(peakCount);
    const CandidateLists candidates(device, blocks, reduction);
    const DeviceList<BlockSplitRequest> splitRequests(device, std::ssize(blocks));
    const ReductionRef ref{reduction.polarity,
                           thresholds.get(),
                           candidates.writer(),
                           reduction.grid.value_or(BinGrid()),
                           columns,
                           bins.get(),
                           histograms.get(),
                           reduction.histogramBinCount,
                           histogramCounts.get(),
                           topPeaks.get()};

    forEachTile(
        device, tiling, blocks, reduction.channelStride == 0, [&](ScoreTile& tile, std::span<const Block> tileBlocks) {
            tile.channelScores = reduction.channelScores;
            tile.channelUpperBounds = reduction.channelUpperBounds;
            tile.channelStride = reduction.channelStride;
            scoreTile(tile, tileBlocks, splitRequests.writer());
            const auto isInTile = [&](const Fill& fill) { return fill.block < tile.firstBlock + tile.blockCount; };
            const auto fillCount = std::partition_point(fills.begin(), fills.end(), isInTile) - fills.begin();
            applyFills(device, tile, fills.first(fillCount));
            fills = fills.subspan(fillCount);
            reduceScores(device, tile, ref);
            if (!reduction.sampledRanges.empty()) sampleScores(device, tile, reduction);
            if (!reduction.scoreRows.empty()) fetchScores(device, tile, tileBlocks, reduction);
        });

    ReductionResult result{.bins = device.copyToHost(bins.get(), binCount),
                           .histogramCounts = device.copyToHost(histogramCounts.get(), counterCount),
                           .topPeaks = device.copyToHost(topPeaks.get(), peakCount)};
    const auto candidateCounts = candidates.fetchCounts();
    // The upper-bound pass requests no splits, so the channel sums can be enqueued without synchronising.
    if (reduction.channelUpperBounds == nullptr) result.splitRequests = *splitRequests.download();
    if (thresholds) candidates.fetchCandidates(candidateCounts, result);
    return result;
}

}  // namespace laglens::cuda
