#pragma once

#include "compute/analyses/scan/scan_driver.h"
#include "compute/analyses/scan/stage/chunk_grid.h"
#include "compute/correlation/banks/bank_setup.h"

namespace laglens {

/// Applies a ScanDriver to the chunks of a signal that is never entirely in memory.
class ChunkReducer {
public:
    /// Returns the signal with the samples of one subchunk in memory, given its index in the chunk.
    using SubchunkLoader = std::function<const Signal&(Index subchunk)>;

    /// `scanInput` and `grid` must outlive this object.
    ChunkReducer(const ScanInput& scanInput, Dictionary dictionary, ScanOptions options, const ChunkGrid& grid);

    /// Warns about the kernels that have no scores on the whole record.
    void warnAboutKernels(const Job& job) const;

    /// Plans the first pass from ranges sampled across the record. `traces` is AnalysisResult::traces.
    std::vector<PassThresholds> planFirstPass(const Traces& traces, const Job& job) const;

    /// Adds the scores to `overview` unless it is null. `previous` is the result of earlier chunks, and may be empty.
    /// Until it has a match, the chunk's best peak is searched for too, for the message that there are none.
    PartialScan reduceChunk(const ChunkGrid::Chunk& chunk, std::span<const PassThresholds> passThresholds,
                            const SubchunkLoader& load, const PartialScan& previous, SurfaceBins* overview,
                            const Job& job) const;

    /// Merges `later` into `total`, which precedes it and may be empty. Throws Error if there is not enough memory to
    /// save the merged scan, finalise it and list its matches.
    void merge(PartialScan& total, PartialScan later) const;

    /// `partialScan` must cover all chunks, and `passCount` counts the passes so far. If another pass is needed,
    /// returns nullopt and updates the thresholds in `partialScan`.
    std::optional<ScanResult> finalize(PartialScan& partialScan, int passCount) const;

private:
    bool needsSample() const;
    ScoreRegion makeRegion(const Signal& signal, Range positions) const;
    PartialScan reduceSlice(const Signal& signal, Range positions, std::span<const PassThresholds> passThresholds,
                            SurfaceBins* overview, float bestStatistic, const Job& job) const;
    void findBestPeaks(PartialScan& slice, const Signal& signal, Range positions, float minStatistic,
                       const Job& job) const;
    void checkFreeMemory(const PartialScan& partialScan) const;

    const ScanInput& m_scanInput;
    Dictionary m_dictionary;
    const ChunkGrid& m_grid;
    ScanDriver m_driver;
    std::shared_ptr<NetworkPlan> m_networkPlan;
};

}  // namespace laglens
