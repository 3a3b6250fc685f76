#include "compute/analyses/windowed/stack_block.h"

#include <tbb/parallel_for.h>

#include <cstring>
#include <utility>

#include "compute/core/binary_archive.h"
#include "compute/core/memory.h"
#include "compute/core/text_format.h"

namespace laglens {
namespace {

/// Calls `work(pair)` in parallel, unless the stacks are too small to gain from that.
template <class Work>
void forEachStack(Index pairCount, Index lagCount, const Work& work) {
    constexpr Index kValuesPerTask = 1 << 16;
    tbb::parallel_for(tbb::blocked_range<Index>(0, pairCount, divideRoundingUp(kValuesPerTask, lagCount)),
                      [&](const tbb::blocked_range<Index>& pairs) {
                          for (Index pair = pairs.begin(); pair < pairs.end(); ++pair) work(pair);
                      });
}

template <class Value>
Samples copyBytesToSamples(std::string_view bytes) {
    const std::size_t count = bytes.size() / sizeof(Value);
    const auto values = allocateLargeArray<Value>(count);
    std::memcpy(values.get(), bytes.data(), bytes.size());
    return {std::span<const Value>(values.get(), count), values};
}

}  // namespace

std::string serializeStackBlock(const StackBlock& block) {
    auto [rows, infos, means] = block;
    bool isDouble = means.samples.isDouble();
    BinaryArchive archive;
    archive(rows, infos, isDouble);
    std::string bytes = archive.takeBytes();
    bytes.append(static_cast<const char*>(means.samples.data()), means.samples.size() * means.samples.bytesPerSample());
    return bytes;
}

StackBlock deserializeStackBlock(std::string_view bytes, const WindowPlan& plan) {
    StackBlock block;
    bool isDouble = false;
    BinaryArchive archive(bytes);
    archive(block.rows, block.infos, isDouble);
    const std::size_t byteCount = plan.pairs.size() * plan.lags.size() * (isDouble ? sizeof(double) : sizeof(float));
    if (block.infos.size() != plan.pairs.size() || byteCount > bytes.size()) {
        throw Error(concatText("The checkpoint or shard does not match this job: it has ", block.infos.size(),
                               " pairs in ", bytes.size(), " bytes, expected ", plan.pairs.size(), " pairs of ",
                               plan.lags.size(), " lags."));
    }
    bytes.remove_prefix(bytes.size() - byteCount);
    block.means = {isDouble ? copyBytesToSamples<double>(bytes) : copyBytesToSamples<float>(bytes), plan.lags.size()};
    return block;
}

void StackSum::add(const StackBlock& block) {
    if (m_rows.empty()) {
        m_rows = block.rows;
        m_lagCount = block.means.length;
        m_infos.resize(block.infos.size());
        m_sums = allocateLargeArray<double>(block.means.samples.size());
    }
    m_rows.end = block.rows.end;
    block.means.samples.visit([&](auto means) {
        forEachStack(std::ssize(m_infos), m_lagCount, [&](Index pair) {
            const double weight = block.infos[pair].windowCount;
            if (weight == 0) return;
            const std::span sums(&m_sums[pair * m_lagCount], m_lagCount);
            if (m_infos[pair].windowCount == 0) std::ranges::fill(sums, 0);
            std::ranges::transform(sums, means.subspan(pair * m_lagCount, m_lagCount), sums.begin(),
                                   [weight](double sum, double mean) { return sum + weight * mean; });
            m_infos[pair].add(block.infos[pair]);
        });
    });
}

template <class Value>
StackBlock StackSum::computeMean() const {
    const Index valueCount = std::ssize(m_infos) * m_lagCount;
    const auto means = allocateLargeArray<Value>(valueCount);
    forEachStack(std::ssize(m_infos), m_lagCount, [&](Index pair) {
        const std::span pairMeans(&means[pair * m_lagCount], m_lagCount);
        const double count = m_infos[pair].windowCount;
        if (count == 0) {
            std::ranges::fill(pairMeans, NAN);
        } else {
            std::ranges::transform(std::span(&m_sums[pair * m_lagCount], m_lagCount), pairMeans.begin(),
                                   [count](double sum) { return static_cast<Value>(sum / count); });
        }
    });
    return {m_rows, m_infos, {Samples(std::span<const Value>(means.get(), valueCount), means), m_lagCount}};
}

template StackBlock StackSum::computeMean<float>() const;
template StackBlock StackSum::computeMean<double>() const;

std::optional<StackBlock> PeriodStacker::add(StackBlock block) {
    const Range periodRows = m_nextRow < m_rows.end ? m_plan.periods[m_plan.findPeriod(m_nextRow)].rows : Range();
    const Index endRow = std::min(periodRows.end, m_rows.end);
    if (block.rows.begin != m_nextRow || block.rows.empty() || block.rows.end > endRow) {
        throw Error(concatText("The checkpoint or shard does not match this job: it has the windows [",
                               block.rows.begin, ", ", block.rows.end, "), expected a range from ", m_nextRow, '.'));
    }
    m_nextRow = block.rows.end;
    if (block.rows == periodRows && !block.means.samples.isDouble()) return block;
    m_pendingSum.add(block);
    if (m_nextRow < endRow) return {};
    block = {};
    const StackSum sum = std::exchange(m_pendingSum, {});
    return sum.getRows() == periodRows ? sum.computeMean<float>() : sum.computeMean<double>();
}

}  // namespace laglens
