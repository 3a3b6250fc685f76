#include "compute/analyses/windowed/stage/windowed_job.h"

#include "compute/analyses/windowed/window_sums.h"

namespace laglens {
namespace {

Range getShardRows(const WindowPlan& plan, Shard shard) {
    const auto isInShard = [&](Range chunk) { return shard.contains(1.0 * chunk.begin / plan.getRowCount()); };
    const auto first = std::ranges::find_if(plan.chunks, isInShard);
    const auto end = std::find_if_not(first, plan.chunks.end(), isInShard);
    return first == end ? Range() : Range{first->begin, std::prev(end)->end};
}

}  // namespace

WindowedJob::WindowedJob(AnalysisRun& run, std::shared_ptr<const WindowPlan> plan)
    : m_run(run),
      m_plan(std::move(plan)),
      m_rows(getShardRows(*m_plan, run.options.shardIo.shard.value_or(Shard()))),
      m_nextComputedRow(m_rows.begin),
      m_stacker(*m_plan, m_rows),
      m_windowCounts(m_plan->pairs.size()) {
    const bool isStreamed =
        run.options.onStacks && run.parameters.report() == Report::Windowed && m_plan->periods.size() > 1;
    if (!run.options.shardIo.shard && !isStreamed)
        m_collector.emplace(m_plan, Range{0, std::ssize(m_plan->periods)}, run.options.forDisplay);
}

void WindowedJob::waitForPendingPass() {
    if (m_pendingPass.valid()) m_pendingPass.get();
}

void WindowedJob::submitPass(std::vector<StackBlock> blocks) {
    waitForPendingPass();
    m_nextComputedRow = blocks.back().rows.end;
    if (m_nextComputedRow == m_rows.end) return consumeBlocks(std::move(blocks), false);
    m_pendingPass = std::async(
        std::launch::async, [this, blocks = std::move(blocks)]() mutable { consumeBlocks(std::move(blocks), false); });
}

/// A checkpoint has the finished periods or, if there is only one, the sum so far.
void WindowedJob::consumeBlocks(std::vector<StackBlock> blocks, bool isRestored) {
    const ShardIo& shardIo = m_run.options.shardIo;
    std::vector<StackBlock> periods;
    for (StackBlock& block : blocks) {
        if (std::optional<StackBlock> period = m_stacker.add(std::move(block))) periods.push_back(std::move(*period));
    }
    const bool savesProgress = !isRestored && m_plan->loadTraces && m_stacker.getNextRow() < m_rows.end;
    for (const StackBlock& period : periods) {
        if (savesProgress && shardIo.appendProgress) shardIo.appendProgress(serializeStackBlock(period));
        if (shardIo.shard) shardIo.write(serializeStackBlock(period));
        if (m_collector) m_collector->add(period);
        for (std::size_t pair = 0; pair < period.infos.size(); ++pair)
            m_windowCounts[pair] += period.infos[pair].windowCount;
    }
    if (!shardIo.shard && !m_collector && !periods.empty()) streamPeriods(periods);
    const bool hasOnePeriod = m_plan->findPeriod(m_rows.begin) == m_plan->findPeriod(m_rows.end - 1);
    if (savesProgress && hasOnePeriod && shardIo.saveProgress) saveSnapshotIfDue();
}

void WindowedJob::streamPeriods(std::span<const StackBlock> periods) const {
    const Index firstPeriod = m_plan->findPeriod(periods.front().rows.begin);
    StackCollector collector(m_plan, {firstPeriod, firstPeriod + std::ssize(periods)});
    for (const StackBlock& period : periods) collector.add(period);
    AnalysisResult result = m_run.result;
    result.output = makeShared(collector.finish());
    result.isComplete = true;
    m_run.options.onStacks(result);
}

/// Saving takes at most about 1/20 of the time, whatever the size of the sums.
void WindowedJob::saveSnapshotIfDue() {
    constexpr double kMinIntervalSeconds = 1;
    constexpr double kAssumedValuesPerSecond = 5e7;
    const double intervalSeconds = m_lastSaveSeconds
                                       ? std::max(kMinIntervalSeconds, 20 * *m_lastSaveSeconds)
                                       : 20 * std::ssize(m_plan->pairs) * m_plan->lags.size() / kAssumedValuesPerSecond;
    if (m_timeSinceSave.seconds() < intervalSeconds) return;
    const Stopwatch saveTimer;
    const std::string bytes = serializeStackBlock(m_stacker.getPendingSum().computeMean<double>());
    m_run.options.shardIo.saveProgress(bytes);
    m_lastSaveSeconds = saveTimer.seconds();
    m_timeSinceSave = {};
}

void WindowedJob::reportUnusedPairs(Warnings& warnings) const {
    const Index unusedCount = std::ranges::count(m_windowCounts, 0);
    if (unusedCount == 0) return;
    if (unusedCount == std::ssize(m_windowCounts)) throwNoUsableWindow(*m_plan);
    const WindowedPair& pair = m_plan->pairs[std::ranges::find(m_windowCounts, 0) - m_windowCounts.begin()];
    warnings.push_back(concatText("Gaps leave no usable window for ", formatCount(unusedCount, "pair"), ", such as ",
                                  m_plan->traces[pair.first].name, " with ", m_plan->traces[pair.second].name, "."));
}

std::pair<Shared<WindowedPairs>, std::string> WindowedJob::run(Warnings& warnings) {
    const ShardIo& shardIo = m_run.options.shardIo;
    if (shardIo.readSavedWork) {
        shardIo.readSavedWork([&](std::string_view bytes) {
            consumeBlocks({deserializeStackBlock(bytes, *m_plan)}, true);
            m_run.options.checkpoint("Restoring", 1.0 * (m_stacker.getNextRow() - m_rows.begin) / m_rows.size());
        });
    }
    m_nextComputedRow = m_stacker.getNextRow();
    const Index remainingCount = m_rows.end - m_nextComputedRow;

    // The back end is chosen for the whole job, so that all shards choose the same. If it fails, the fallback resumes
    // at m_nextComputedRow.
    const double coreSeconds = remainingCount == 0 ? 0 : estimateWindowedCost(*m_plan) / kScoresPerCoreSecond;
    const Stopwatch runTimer;
    double secondsWaited = 0;
    std::string backend = m_run.runOnBackend(coreSeconds, warnings, [&](const Job& job) {
        if (m_nextComputedRow == m_rows.end) return;
        secondsWaited = correlateWindows(
            *m_plan, {0, std::ssize(m_plan->pairs)}, {m_nextComputedRow, m_rows.end}, m_plan->getRowCount(),
            [&](std::vector<StackBlock> blocks) { submitPass(std::move(blocks)); },
            job.makeSubJob(1.0 * (m_nextComputedRow - m_rows.begin) / m_rows.size(), 1));
    });
    if (m_plan->loadTraces && !m_run.options.forDisplay && remainingCount > 0) {
        warnings.emplace_back(
            Severity::Information, DiagnosticCode::General,
            concatText("Correlated ", remainingCount, " of ", formatCount(m_plan->getRowCount(), "window"), " in ",
                       formatRounded(runTimer.seconds(), 4), " s, and waited ", formatRounded(secondsWaited, 4),
                       " s of that for reading."));
    }
    if (shardIo.shard) {
        shardIo.write({});  // A shard without chunks has a part too.
        return {nullptr, std::move(backend)};
    }
    reportUnusedPairs(warnings);
    return {makeShared(m_collector ? m_collector->finish() : WindowedPairs{m_plan}), std::move(backend)};
}

}  // namespace laglens
