#pragma once

#include <future>

#include "compute/analyses/windowed/windowed.h"
#include "compute/pipeline/stage.h"
#include "compute/pipeline/stopwatch.h"

namespace laglens {

/// Takes a WindowPlan, or a shard's share of its chunks, through the back end. While one pass is computed, a background
/// thread stacks the previous one, and passes finished periods to the result, the stream, the part or the checkpoint.
class WindowedJob {
public:
    /// `run` must outlive it.
    WindowedJob(AnalysisRun& run, std::shared_ptr<const WindowPlan> plan);

    /// Returns the output, which is null for a shard, and the description of the back end. May be called once.
    std::pair<Shared<WindowedPairs>, std::string> run(Warnings& warnings);

private:
    void submitPass(std::vector<StackBlock> blocks);
    void waitForPendingPass();

    /// `isRestored` is set for blocks that come from a checkpoint or a part.
    void consumeBlocks(std::vector<StackBlock> blocks, bool isRestored);
    void streamPeriods(std::span<const StackBlock> periods) const;
    void saveSnapshotIfDue();
    void reportUnusedPairs(Warnings& warnings) const;

    AnalysisRun& m_run;
    std::shared_ptr<const WindowPlan> m_plan;
    Range m_rows;  ///< Those of the shard.
    Index m_nextComputedRow;
    PeriodStacker m_stacker;
    std::optional<StackCollector> m_collector;  ///< Unset for a shard, and if the stacks are streamed.
    std::vector<Index> m_windowCounts;          ///< For each pair.
    Stopwatch m_timeSinceSave;
    std::optional<double> m_lastSaveSeconds;
    std::future<void> m_pendingPass;  ///< Declared last: its thread uses the other members.
};

}  // namespace laglens
