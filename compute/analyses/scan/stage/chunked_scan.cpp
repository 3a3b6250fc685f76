#include "compute/analyses/scan/stage/chunked_scan.h"

#include <utility>

#include "compute/analyses/scan/scan_pass.h"
#include "compute/backend/device_samples.h"
#include "compute/core/memory.h"
#include "compute/correlation/banks/bank_cache.h"
#include "compute/data/lazy_samples.h"

namespace laglens {
namespace {

void serializeTaskStates(BinaryArchive& archive, std::vector<ChunkedScan::TaskState>& states) {
    archive.transferEach(states, [&](ChunkedScan::TaskState& state) {
        bool isFinished = state.scan != nullptr;
        archive(state.task, state.completedChunkCount, state.warnings, isFinished);
        archive.transferEach(state.thresholds,
                             [&](PassThresholds& kernelThresholds) { serialize(archive, kernelThresholds); });
        archive(state.passCount, state.pendingRepeatCount);
        if (!isFinished) return serialize(archive, state.partialScan);
        if (!state.scan) state.scan = std::make_shared<ScanResult>();
        archive.transferEach(state.scan->kernels, [&](KernelScan& kernel) {
            archive(kernel.peaks, kernel.candidateThreshold, kernel.matchCount, kernel.threshold, kernel.medianMad);
        });
    });
}

}  // namespace

bool shouldScanInChunks(const AnalysisRun& run, const ScanInputs& scanInputs) {
    constexpr double kMinCoreSecondsForChunking = 2000;
    double coreSeconds = 0;
    for (const Shared<ScanInput>& scanInput : scanInputs) coreSeconds += estimateScanCoreSeconds(*scanInput);
    return run.parameters.number("chunk") || (!run.options.forDisplay && coreSeconds > kMinCoreSecondsForChunking) ||
           needsReading(*run.result.traces);
}

ChunkedScan::ChunkedScan(AnalysisRun& run, const ScanInputs& scanInputs, std::span<const ScanOptions> options,
                         std::vector<Index> indices)
    : m_run(run), m_scanInputs(scanInputs), m_options(options), m_indices(std::move(indices)) {
    constexpr double kBytesPerKernelAndInput = 250;
    const Index kernelCount = std::ssize(run.result.kernels->dictionary);
    checkFitsInMemory(
        kBytesPerKernelAndInput * kernelCount * std::ssize(m_indices),
        "The results of " + formatCount(kernelCount, "kernel") + " on " + formatCount(std::ssize(m_indices), "trace"),
        "Scan fewer at a time.");
    if (shouldScanInChunks(run, scanInputs)) {
        std::optional<double> samples = run.parameters.number("chunk");
        if (samples) *samples *= run.result.traces->front().rate.value_or(1);
        for (const Index index : m_indices) m_grids.emplace_back(*scanInputs[index], options[index], samples);
    }
    buildSteps();
    const Shard shard = run.options.shardIo.shard.value_or(Shard());
    const auto isInShard = [&](const Step& step) {
        return shard.contains(step.startCoreSeconds / m_steps.back().startCoreSeconds);
    };
    const auto first = std::find_if(m_steps.begin(), m_steps.end() - 1, isInShard);
    m_shardSteps = {first - m_steps.begin(), std::find_if_not(first, m_steps.end() - 1, isInShard) - m_steps.begin()};
    m_nextStep = m_shardSteps.begin;
}

void ChunkedScan::startReader(Backend& backend) {
    // A GPU scans a subchunk faster than one load can keep all cores busy.
    constexpr Index kMaxDeviceSamples = 1 << 26;
    constexpr Index kMaxDepth = 8;
    Index maxSampleCount = 1;
    for (const auto& [task, positions] : m_subchunks) {
        maxSampleCount = std::max(maxSampleCount, m_grids[task].getRequiredSamples(positions).size() *
                                                      std::ssize(getScanInput(task).traceIndices));
    }
    const Index depth =
        backend.isGpu() ? std::clamp<Index>(divideRoundingUp(kMaxDeviceSamples, maxSampleCount), 1, kMaxDepth) : 1;
    const auto load = [this, &backend](Index index) {
        const auto& [task, positions] = m_subchunks[index];
        return loadSignal(getScanInput(task), *m_run.result.traces,
                          std::array{m_grids[task].getRequiredSamples(positions)}, &backend);
    };
    m_reader.emplace(load, Range{m_steps[m_nextStep].firstSubchunk, m_steps[m_shardSteps.end].firstSubchunk},
                     static_cast<int>(depth));
}

void ChunkedScan::buildSteps() {
    double start = 0;
    for (Index task = 0; task < std::ssize(m_indices); ++task) {
        const double coreSeconds =
            estimateScanCoreSeconds(getScanInput(task), m_options[m_indices[task]].surface.range) + 1e-9;
        for (Index chunk = 0; chunk < chunkCount(task); ++chunk, start += coreSeconds / chunkCount(task)) {
            m_steps.push_back({task, chunk, std::ssize(m_subchunks), start});
            if (m_grids.empty()) continue;
            for (const Range positions : m_grids[task].chunks()[chunk].subchunks)
                m_subchunks.emplace_back(task, positions);
        }
    }
    m_steps.push_back({std::ssize(m_indices), 0, std::ssize(m_subchunks), start});
}

/// Returns the task's dictionary with the kernels' current names, which the engine's messages use.
Dictionary ChunkedScan::makeRenamedDictionary(Index task) const {
    Dictionary dictionary = *getScanInput(task).dictionary;
    for (std::size_t row = 0; row < dictionary.size(); ++row)
        dictionary[row].name = m_run.result.kernels->dictionary[(*getScanInput(task).kernelIndices)[row]].name;
    return dictionary;
}

const ChunkReducer& ChunkedScan::getReducer(Index task) {
    if (!m_reducer || m_reducer->first != task) {
        m_reducer.emplace(task, ChunkReducer(getScanInput(task), makeRenamedDictionary(task),
                                             m_options[m_indices[task]], m_grids[task]));
    }
    return m_reducer->second;
}

const Signal& ChunkedScan::getSubchunk(Index index, const Job& job) {
    return m_reader->get(index, [&] { job.checkpoint(0); });
}

PartialScan ChunkedScan::reduceChunk(const Step& step, std::span<const PassThresholds> thresholds,
                                     SurfaceBins* overview, const Job& job) {
    static const PartialScan kNoChunks;
    const bool continuesTask = !m_taskStates.empty() && m_taskStates.back().task == step.task;
    const auto load = [&](Index index) -> const Signal& { return getSubchunk(step.firstSubchunk + index, job); };
    return getReducer(step.task).reduceChunk(m_grids[step.task].chunks()[step.chunk], thresholds, load,
                                             continuesTask ? m_taskStates.back().partialScan : kNoChunks, overview,
                                             job);
}

ChunkedScan::TaskState ChunkedScan::runStep(const Step& step, const Job& job) {
    const Index index = m_indices[step.task];
    TaskState state{step.task, 1};
    const Job collectingJob{job.backend, job.checkpoint,
                            [&](const std::string& warning) { state.warnings.push_back(warning); }};
    if (!m_grids.empty() && !m_grids[step.task].isSingleSubchunk()) {
        if (m_initialThresholds.first != step.task) {
            m_initialThresholds = {step.task,
                                   getReducer(step.task).planFirstPass(*m_run.result.traces, job.makeSubJob(0, 0))};
            m_overview = makeEmptyOverview(getScanInput(step.task).signal, std::ssize(m_initialThresholds.second),
                                           m_options[index]);
        }
        state.partialScan = reduceChunk(step, m_initialThresholds.second, &m_overview, job);
        const std::vector<Range>& subchunks = m_grids[step.task].chunks()[step.chunk].subchunks;
        if (onChunkScanned && subchunks.size() == 1)
            onChunkScanned(index, getSubchunk(step.firstSubchunk, job), subchunks.front(), state.partialScan);
        if (step.chunk == 0) getReducer(step.task).warnAboutKernels(collectingJob);
        return state;
    }
    ScanOptions options = m_options[index];
    if (onOverview) options.onPartialOverview = [&](const SurfaceBins& bins) { onOverview(index, bins); };
    const Signal& signal = m_grids.empty() ? getScanInput(step.task).signal : getSubchunk(step.firstSubchunk, job);

    state.scan = std::make_shared<ScanResult>(scan(signal, makeRenamedDictionary(step.task), options, collectingJob));
    if (onInputScanned && isLazy(getScanInput(step.task).signal.traces()))
        onInputScanned(index, getScanInput(step.task), signal, *state.scan);
    return state;
}

void ChunkedScan::repeatChunk(TaskState& state, const Job& job) {
    const Step step = std::ranges::upper_bound(m_steps, state.task, {}, &Step::task)[-state.pendingRepeatCount];
    const auto reportProgress = [&](double progress) {
        m_run.options.checkpoint("Second pass", (step.chunk + progress) / state.completedChunkCount);
    };
    getReducer(state.task)
        .merge(state.partialScan, reduceChunk(step, state.thresholds, nullptr, {job.backend, reportProgress}));
    --state.pendingRepeatCount;
}

void ChunkedScan::mergeState(TaskState later) {
    m_nextStep += later.completedChunkCount;
    if (m_taskStates.empty() || m_taskStates.back().task != later.task) return m_taskStates.push_back(std::move(later));
    m_taskStates.back().completedChunkCount += later.completedChunkCount;
    getReducer(later.task).merge(m_taskStates.back().partialScan, std::move(later.partialScan));
}

void ChunkedScan::finalizeTask(TaskState& state) {
    state.thresholds.clear();
    if (std::optional<ScanResult> result = getReducer(state.task).finalize(state.partialScan, state.passCount)) {
        result->overview = std::exchange(m_overview, {});
        state.scan = std::make_shared<ScanResult>(std::move(*result));
    } else {
        for (const PartialKernelScan& kernel : state.partialScan) state.thresholds.push_back(kernel.thresholds);
        ++state.passCount;
        state.pendingRepeatCount = state.completedChunkCount;
    }
    state.partialScan = {};
}

/// Accumulates over the tasks, so that a scan with too many matches for the memory fails early.
void ChunkedScan::countMatches(const TaskState& state) {
    for (std::size_t row = 0; const Kernel& kernel : *getScanInput(state.task).dictionary) {
        const Index count = state.scan->kernels[row++].matchCount;
        m_matchCount += count;
        m_tableBytes += count * estimateBytesPerDetection(kernel);
    }
    checkMemoryForMatches(m_matchCount, m_tableBytes);
}

ChunkedScan::TaskState* ChunkedScan::finalizeCompletedTasks() {
    for (; m_finalizedCount < m_taskStates.size(); ++m_finalizedCount) {
        TaskState& state = m_taskStates[m_finalizedCount];
        if (state.completedChunkCount < chunkCount(state.task)) {
            if (m_finalizedCount + 1 == m_taskStates.size()) break;
            continue;  // An earlier shard has its first chunks.
        }
        if (!state.scan && state.pendingRepeatCount == 0) finalizeTask(state);
        if (!state.scan) return &state;
        countMatches(state);
        onTaskFinished(m_indices[state.task], state);
    }
    return nullptr;
}

void ChunkedScan::mergeSerializedState(std::string_view bytes) {
    std::vector<TaskState> states;
    BinaryArchive archive(bytes);
    serializeTaskStates(archive, states);
    for (TaskState& state : states) {
        if (m_nextStep + state.completedChunkCount > m_shardSteps.end || state.task != m_steps[m_nextStep].task)
            throw Error("The checkpoint or shard does not match this scan: its inputs or chunk counts differ.");
        mergeState(std::move(state));
        finalizeCompletedTasks();
    }
}

std::string ChunkedScan::serializeState() {
    BinaryArchive archive;
    serializeTaskStates(archive, m_taskStates);
    return archive.takeBytes();
}

void ChunkedScan::waitForSave() {
    if (m_pendingSave.valid()) m_pendingSave.get();
}

/// The file is written in the background. Except at milestones, saving delays the scan by at most 1/20 of its time,
/// whatever the size of the state.
void ChunkedScan::saveIfDue(bool isMilestone) {
    constexpr double kMinIntervalSeconds = 1;
    const auto& save = m_run.options.shardIo.saveProgress;
    const bool isDue = m_timeSinceSave.seconds() > std::max(kMinIntervalSeconds, 20 * m_lastSaveSeconds);
    if (!save || !(isDue || (isMilestone && !m_grids.empty()))) return;
    const Stopwatch saveTimer;
    waitForSave();
    m_pendingSave = std::async(std::launch::async, [&save, state = serializeState()] { save(state); });
    m_lastSaveSeconds = saveTimer.seconds();
    m_timeSinceSave = {};
}

std::string ChunkedScan::run(Warnings& warnings) {
    const ShardIo& shardIo = m_run.options.shardIo;
    if (shardIo.readSavedWork) shardIo.readSavedWork([&](std::string_view bytes) { mergeSerializedState(bytes); });
    const Range remainingSteps{m_nextStep, m_shardSteps.end};
    const double origin = m_steps[m_shardSteps.begin].startCoreSeconds;
    const double length = std::max(m_steps[m_shardSteps.end].startCoreSeconds - origin, 1e-300);
    const auto getProgressBefore = [&](Index step) { return (m_steps[step].startCoreSeconds - origin) / length; };

    // Adding every score to the MAD histogram takes about as long as computing it.
    const bool needsMad = KernelSelection(m_options.front(), -1).needsMad();
    const double coreSeconds = remainingSteps.empty() && finalizeCompletedTasks() == nullptr
                                   ? 0
                                   : (needsMad ? 2 : 1) * m_steps.back().startCoreSeconds;

    // The back end is chosen for the whole job, so that all shards choose the same. If it fails, the fallback resumes
    // at m_nextStep.
    const Stopwatch runTimer;
    std::string backend = m_run.runOnBackend(coreSeconds, warnings, [&](const Job& job) {
        startReader(job.backend);
        const auto bankCache = m_steps.size() > 2 || m_subchunks.size() > 1 ? enableBankCache(job.backend) : nullptr;
        while (true) {
            if (TaskState* unresolved = finalizeCompletedTasks()) {
                repeatChunk(*unresolved, job);
                saveIfDue(unresolved->pendingRepeatCount == 0 && m_nextStep == m_shardSteps.end);
                continue;
            }
            if (m_nextStep == m_shardSteps.end) break;
            const Step& step = m_steps[m_nextStep];
            mergeState(runStep(step, job.makeSubJob(getProgressBefore(m_nextStep), getProgressBefore(m_nextStep + 1))));
            if (onOverview && !m_taskStates.back().scan) onOverview(m_indices[step.task], m_overview);
            // A scan may be killed right after its first step.
            saveIfDue(m_nextStep == m_shardSteps.begin + 1 || m_nextStep == m_shardSteps.end);
        }
    });
    waitForSave();
    if (shardIo.shard) shardIo.write(serializeState());
    if (!m_grids.empty() && !m_run.options.forDisplay && !remainingSteps.empty()) {
        warnings.push_back(concatText("Scanned ", remainingSteps.size(), " of ",
                                      formatCount(std::ssize(m_steps) - 1, "chunk"), " in ",
                                      formatRounded(runTimer.seconds(), 4), " s, and waited ",
                                      formatRounded(m_reader->secondsWaited(), 4), " s of that for reading."));
    }
    return backend;
}

}  // namespace laglens
