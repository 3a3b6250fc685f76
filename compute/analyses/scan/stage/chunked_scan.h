#pragma once

#include "compute/analyses/scan/stage/chunk_reducer.h"
#include "compute/analyses/scan/stage/scan_stage.h"
#include "compute/core/read_ahead.h"
#include "compute/pipeline/stopwatch.h"

namespace laglens {

/// Returns true if `chunk` is set, the samples are lazily loaded, or the job is long enough to be worth resuming and
/// sharding.
bool shouldScanInChunks(const AnalysisRun& run, const ScanInputs& scanInputs);

/// Scans each ScanInput chunk by chunk. An input is a single chunk if it is short or shouldScanInChunks is false. Scans
/// only the shard that RunOptions::shardIo selects, and resumes from the work saved there.
class ChunkedScan {
public:
    /// The accumulated result of consecutive chunks of one ScanInput.
    struct TaskState {
        Index task = 0;  ///< Index in the constructor's `indices`.
        Index completedChunkCount = 0;
        PartialScan partialScan;           ///< Used until all chunks are complete.
        std::shared_ptr<ScanResult> scan;  ///< Set once all chunks are complete.
        Warnings warnings;

        /// The thresholds of the next pass, if the pass over all chunks was insufficient.
        std::vector<PassThresholds> thresholds;
        int passCount = 1;
        Index pendingRepeatCount = 0;
    };

    /// `scanInputs` and `options` are parallel arrays, of which the elements at `indices` are scanned. All arguments
    /// but `indices` must outlive this object.
    ChunkedScan(AnalysisRun& run, const ScanInputs& scanInputs, std::span<const ScanOptions> options,
                std::vector<Index> indices);

    /// Called periodically with an input's index and its partial overview, which the callback must copy.
    std::function<void(Index, const SurfaceBins&)> onOverview;

    /// Called with the index in `scanInputs` of each input that is finished.
    std::function<void(Index, const TaskState&)> onTaskFinished = [](Index, const TaskState&) {};

    /// Called in the first pass with the index of an input, its signal with the samples of a chunk, that chunk's
    /// positions and its result. A chunk that is loaded in several parts is left out.
    std::function<void(Index, const Signal&, Range, const PartialScan&)> onChunkScanned;

    /// Called for an input that was loaded and scanned in one piece, with its index, itself, its loaded signal and its
    /// result.
    std::function<void(Index, const ScanInput&, const Signal&, const ScanResult&)> onInputScanned;

    /// Returns the description of the back end.
    std::string run(Warnings& warnings);

private:
    struct Step {
        Index task = 0;
        Index chunk = 0;              ///< In the task's grid.
        Index firstSubchunk = 0;      ///< Index in m_subchunks.
        double startCoreSeconds = 0;  ///< Estimated total of the preceding steps.
    };

    const ScanInput& getScanInput(Index task) const { return *m_scanInputs[m_indices[task]]; }
    Index chunkCount(Index task) const { return m_grids.empty() ? 1 : std::ssize(m_grids[task].chunks()); }
    Dictionary makeRenamedDictionary(Index task) const;
    const ChunkReducer& getReducer(Index task);
    const Signal& getSubchunk(Index index, const Job& job);

    void buildSteps();
    void startReader(Backend& backend);
    TaskState runStep(const Step& step, const Job& job);
    PartialScan reduceChunk(const Step& step, std::span<const PassThresholds> thresholds, SurfaceBins* overview,
                            const Job& job);
    void repeatChunk(TaskState& state, const Job& job);
    void mergeState(TaskState later);
    void finalizeTask(TaskState& state);
    void countMatches(const TaskState& state);

    /// Returns the task that needs another pass before later ones can be finalised, or null.
    TaskState* finalizeCompletedTasks();
    void mergeSerializedState(std::string_view bytes);
    std::string serializeState();
    void saveIfDue(bool isMilestone);
    void waitForSave();

    AnalysisRun& m_run;
    const ScanInputs& m_scanInputs;
    std::span<const ScanOptions> m_options;
    std::vector<Index> m_indices;
    std::vector<ChunkGrid> m_grids;                    ///< One per task; empty if not chunked.
    std::vector<std::pair<Index, Range>> m_subchunks;  ///< Task index and positions.
    std::vector<Step> m_steps;                         ///< The last is an end sentinel.
    Range m_shardSteps;                                ///< Indices in m_steps.
    Index m_nextStep = 0;

    std::vector<TaskState> m_taskStates;
    std::size_t m_finalizedCount = 0;
    Index m_matchCount = 0;  ///< Over the finalised tasks, like m_tableBytes.
    double m_tableBytes = 0;
    std::optional<std::pair<Index, ChunkReducer>> m_reducer;
    std::pair<Index, std::vector<PassThresholds>> m_initialThresholds{-1, {}};
    SurfaceBins m_overview;  ///< Of the task whose chunks are being scanned.
    Stopwatch m_timeSinceSave;
    double m_lastSaveSeconds = 0;
    std::future<void> m_pendingSave;
    std::optional<ReadAhead<Signal>> m_reader;  ///< Declared last: its thread uses the other members.
};

}  // namespace laglens
