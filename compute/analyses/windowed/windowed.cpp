#include "compute/analyses/windowed/windowed.h"

#include <utility>

#include "compute/analyses/windowed/window_sums.h"
#include "compute/core/memory.h"
#include "compute/core/spill_file.h"
#include "compute/core/text_format.h"

namespace laglens {
namespace {

std::span<const float> getFloatValues(const Samples& samples) {
    return {static_cast<const float*>(samples.data()), static_cast<std::size_t>(samples.size())};
}

}  // namespace

Samples WindowedPairs::loadStack(Index stack) const {
    if (!spillFile) return stacks.row(stack);
    std::vector<float> values(stacks.length);
    spillFile->readAt(stack * stacks.length * Index{sizeof(float)}, std::as_writable_bytes(std::span(values)));
    return Samples(std::move(values));
}

std::vector<Index> WindowedPairs::getShape() const {
    std::vector<Index> shape{std::ssize(plan->periods), std::ssize(plan->pairs), plan->lags.size()};
    if (!plan->options.periodSeconds) shape.erase(shape.begin());
    return shape;
}

StackCollector::StackCollector(std::shared_ptr<const WindowPlan> plan, Range periods, bool computesOverall)
    : m_output{std::move(plan), periods}, m_computesOverall(computesOverall) {
    constexpr Index kMaxResidentValueCount = 1 << 26;
    // With the measurement that is derived from it.
    constexpr double kBytesPerStack = 48;
    const Index stackCount = periods.size() * std::ssize(m_output.plan->pairs);
    checkFitsInMemory(kBytesPerStack * stackCount, "The list of " + formatCount(stackCount, "stack"),
                      "Raise {--stack-length}, or limit the pairs with {--max-distance}."_message);
    m_output.infos.reserve(stackCount);
    if (periods.size() <= 1) return;
    const Index valueCount = stackCount * m_output.plan->lags.size();
    if (valueCount <= kMaxResidentValueCount) {
        m_values = allocateLargeArray<float>(valueCount);
    } else {
        m_spillFile = std::make_shared<SpillFile>();
    }
}

void StackCollector::add(const StackBlock& block) {
    const std::span<const float> values = getFloatValues(block.means.samples);
    if (m_values) std::ranges::copy(values, &m_values[std::ssize(m_output.infos) * block.means.length]);
    if (m_spillFile) m_spillFile->append(std::as_bytes(values));
    m_output.infos.insert(m_output.infos.end(), block.infos.begin(), block.infos.end());
    if (m_output.periods.size() == 1) {
        m_output.stacks = block.means;
        if (m_computesOverall) m_output.overall = block;
    } else if (m_computesOverall) {
        m_overallSum.add(block);
    }
}

WindowedPairs StackCollector::finish() {
    if (m_output.periods.size() > 1) {
        const Index lagCount = m_output.plan->lags.size();
        const auto owner = m_spillFile ? m_spillFile->mapIntoMemory() : std::shared_ptr<const void>(m_values);
        const std::span values(static_cast<const float*>(owner.get()), m_output.infos.size() * lagCount);
        m_output.stacks = {Samples(values, owner), lagCount};
        m_output.spillFile = m_spillFile;
        if (m_computesOverall) m_output.overall = m_overallSum.computeMean<float>();
    }
    return std::move(m_output);
}

WindowedPairs correlateWindowedPairs(std::span<const Trace> traces, Range range, const WindowedOptions& options,
                                     const Job& job) {
    const auto plan = std::make_shared<const WindowPlan>(planWindows({traces.begin(), traces.end()}, range, options));
    const Range rows{0, plan->getRowCount()};
    PeriodStacker stacker(*plan, rows);
    StackCollector collector(plan, {0, std::ssize(plan->periods)});
    const auto addBlocks = [&](std::vector<StackBlock> blocks) {
        for (StackBlock& block : blocks) {
            if (const std::optional<StackBlock> merged = stacker.add(std::move(block))) collector.add(*merged);
        }
    };
    correlateWindows(*plan, {0, std::ssize(plan->pairs)}, rows, rows.size(), addBlocks, job);
    WindowedPairs output = collector.finish();
    if (std::ranges::all_of(output.infos, [](const StackInfo& info) { return info.windowCount == 0; }))
        throwNoUsableWindow(*plan);
    return output;
}

std::vector<float> computeWindowSurfaces(const WindowPlan& plan, Range pairs, const Job& job) {
    const Index rowCount = plan.getRowCount();
    const Index lagCount = plan.lags.size();
    std::vector<float> surfaces(pairs.size() * rowCount * lagCount);
    const auto storeRows = [&](const std::vector<StackBlock>& blocks) {
        for (const StackBlock& block : blocks) {
            for (Index pair = 0; pair < pairs.size(); ++pair) {
                std::ranges::copy(getFloatValues(block.means.samples).subspan(pair * lagCount, lagCount),
                                  &surfaces[(pair * rowCount + block.rows.begin) * lagCount]);
            }
        }
    };
    correlateWindows(plan, pairs, {0, rowCount}, 1, storeRows, job);
    return surfaces;
}

}  // namespace laglens
