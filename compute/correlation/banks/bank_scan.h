#pragma once

#include "compute/correlation/banks/bank_setup.h"

namespace laglens {

/// Scans one signal with one bank of kernels by passing its blocks to the scanner in batches. Kernel indices are
/// relative to the bank.
class BankScan {
public:
    /// Receives the reduction of one batch. If `frontier` is set, all blocks before that position have been reported.
    using BatchCallback =
        std::function<void(std::span<const Block> blocks, ReductionResult& reduced, std::optional<Index> frontier)>;

    /// The `region` of a network must have its plan.
    BankScan(const ScoreRegion& region, BankSetup setup, Backend& backend);

    int kernelCount() const { return static_cast<int>(m_setup.kernelIndices.size()); }
    Index dictionaryIndex(int kernel) const { return m_setup.kernelIndices[kernel]; }
    std::span<const Index> dictionaryIndices() const { return m_setup.kernelIndices; }
    bool hasPruningPass() const { return m_setup.hasPruningPass; }
    double maxCellFraction() const { return m_setup.maxCellFraction; }
    Index blockLength() const { return m_setup.step; }

    bool hasChannelCountCorrection() const { return m_setup.channelCountCorrection != nullptr; }

    /// Returns the detection statistic of a rectified score at `position`. Thread-safe.
    float correctForChannelCount(int kernel, Index position, float rectifiedScore) const {
        return m_setup.channelCountCorrection ? m_setup.channelCountCorrection(kernel, position, rectifiedScore)
                                              : rectifiedScore;
    }

    /// Every block, each with all kernels.
    const std::vector<Block>& blocks() const { return m_blocks; }
    Range positions() const { return {m_blocks.front().ownedRange().begin, m_blocks.back().ownedRange().end}; }
    std::vector<Block> makeBlocksIn(Range positions) const;

    /// Returns an evenly spaced subset of `blocks`.
    static std::vector<Block> sampleBlocks(std::span<const Block> blocks);

    /// Returns the cells of `blocks` whose tight upper bound reaches their kernel's candidate threshold.
    std::vector<Cell> computeBounds(std::span<const Block> blocks, Polarity polarity,
                                    std::span<const float> candidateThresholds, const Job& job);

    /// Like computeBounds, but faster and with loose bounds. Returns nullopt if more than
    /// `maxCellFraction` of all cells pass.
    std::optional<std::vector<Cell>> computeCoarseBounds(std::span<const Block> blocks, Polarity polarity,
                                                         std::span<const float> candidateThresholds,
                                                         double maxCellFraction, const Job& job);

    /// Returns those of `blocks`, narrowed to kernel ranges, that cover the `cells` whose bound reaches the candidate
    /// threshold.
    std::vector<Block> selectBlocksCovering(std::span<const Block> blocks, std::span<const Cell> cells,
                                            std::span<const float> candidateThresholds) const;

    void evaluate(std::span<const Block> blocks, Reduction reduction, const BatchCallback& onBatch, const Job& job);

private:
    /// Returns the cells of a batch, or nullopt if there are more than `limit`.
    using BoundPass = std::function<std::optional<std::vector<Cell>>(std::span<const Block> batch, Index limit)>;

    std::optional<std::vector<Cell>> collectCells(std::span<const Block> blocks, Index limit, const BoundPass& pass,
                                                  const Job& job) const;
    bool canNoiseExceed(Index blockCount, std::span<const float> candidateThresholds) const;
    Index findNextBreak(Index position) const;
    Index estimateCost(std::span<const Block> blocks) const;
    std::size_t computeBatchLength(std::span<const Block> blocks, Index scoreBudget) const;
    std::vector<Block> splitBlocks(std::span<const Block> blocks,
                                   std::span<const BlockSplitRequest> splitRequests) const;

    BankSetup m_setup;
    BlockLayout m_layout;
    std::vector<Block> m_blocks;
};

/// Returns `region` with a NetworkPlan, if it is of a network and has none. Throws Error for an invalid kernel.
ScoreRegion addNetworkPlan(ScoreRegion region);

/// Calls `scanBank` with a sub-job for each bank of the region's kernels that fit the signal.
void forEachBank(const ScoreRegion& unplannedRegion, const Job& job,
                 const std::function<void(BankScan&, const Job&)>& scanBank);

/// Writes the region's scores to `scores`: one row of `rowLength` per kernel, whose column 0 is position `first`.
void computeScores(const ScoreRegion& region, Index first, Index rowLength, float* scores, const Job& job);

/// Returns the sorted ranges of positions that have samples and are not excluded. It depends on neither the kernels nor
/// `region.positions`, and reads no samples.
std::vector<Range> findRecordedPositions(const ScoreRegion& region);

/// Returns the maximum number of positions that a kernel can span and still have a score.
Index getMaxScannableLength(const ScoreRegion& region);

}  // namespace laglens
