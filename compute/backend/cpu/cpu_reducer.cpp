#include "compute/backend/cpu/cpu_reducer.h"

#include <tbb/parallel_for.h>

#include "compute/backend/channel_sums.h"
#include "compute/dsp/vector_math/score_loops.h"
#include "compute/dsp/vector_math/vectorised.h"

namespace laglens::cpu {
namespace {

void updateAtomicMax(PackedArgMax& shared, PackedArgMax value) {
    const std::atomic_ref atomic(shared);
    PackedArgMax current = atomic.load(std::memory_order_relaxed);
    while (value > current && !atomic.compare_exchange_weak(current, value, std::memory_order_relaxed)) {
    }
}

/// `row` points to the kernel's bin for grid column `firstColumn`.
void binScores(const Block& block, const float* scores, BinGrid grid, Index firstColumn, PackedBin* row) {
    for (int index = block.ownedBegin; index < block.ownedEnd;) {
        const auto [column, offsetInBin] = std::div(block.position + index - grid.first, grid.width);
        const int count = static_cast<int>(std::min<Index>(grid.width - offsetInBin, block.ownedEnd - index));
        const auto [lowest, highest] = findScoreExtremes(scores + index, count);
        if (lowest <= highest) {
            PackedBin& bin = row[column - firstColumn];
            updateAtomicMax(bin.negatedMinimum,
                            packArgMax(-lowest, offsetInBin + findScoreIndex(scores + index, count, lowest)));
            updateAtomicMax(bin.maximum,
                            packArgMax(highest, offsetInBin + findScoreIndex(scores + index, count, highest)));
        }
        index += count;
    }
}

void findCandidates(const Block& block, int kernel, const float* scores, const Reduction& reduction,
                    std::vector<Candidate>& candidates) {
    const float threshold = reduction.candidateThresholds[kernel];
    int offsets[kMaxThresholdSearchLength];
    for (int begin = block.ownedBegin; begin < block.ownedEnd; begin += kMaxThresholdSearchLength) {
        const int count = getSimdKernels().findIndicesAtLeast(
            scores + begin, std::min(kMaxThresholdSearchLength, block.ownedEnd - begin),
            getPolarityMasks(reduction.polarity), threshold, offsets);
        for (const int offset : std::span(offsets, count)) {
            const int index = begin + offset;
            const Candidate candidate = makeCandidate(block, kernel, scores, index);
            if (isCandidate(block, index, candidate, reduction.polarity, threshold)) candidates.push_back(candidate);
        }
    }
}

LAGLENS_VECTORISED void encodeScores(std::span<const float> scores, ChannelScore* __restrict codes) {
    for (std::size_t i = 0; i < scores.size(); ++i) codes[i] = encodeScore(scores[i]);
}

LAGLENS_VECTORISED void mapAndEncodeScores(const float* values, const float* weights, ScoreMap map, int count,
                                           ChannelScore* __restrict codes) {
    for (int i = 0; i < count; ++i) codes[i] = encodeScore(map(values[i], weights[i]));
}

LAGLENS_VECTORISED void copySampledScores(const Block& block, int kernel, const float* scores,
                                          const Reduction& reduction) {
    const SampledRange* endRange = std::to_address(reduction.sampledRanges.end());
    for (const SampledRange* range =
             findSampledRange(reduction.sampledRanges.data(), endRange, block.ownedRange().begin);
         range != endRange && range->positions.begin < block.ownedRange().end; ++range)
        reduction.sampling.copyScores(*range, block.ownedRange(), kernel, scores, block.position);
}

}  // namespace

CpuReducer::CpuReducer(int kernelCount, std::span<const Block> blocks, std::span<const Fill> fills,
                       const Reduction& reduction)
    : m_kernelCount(kernelCount),
      m_blocks(blocks),
      m_fills(fills),
      m_reduction(reduction),
      m_columns(reduction.grid ? reduction.grid->getColumnRange(blocks) : Range()),
      m_result{
          .bins = HostArray(std::vector<PackedBin>(kernelCount * m_columns.size())),
          .histogramCounts = HostArray(std::vector<std::uint32_t>(reduction.histograms.size() *
                                                                  (reduction.histogramBinCount + kExtraCounterCount))),
          .topPeaks = HostArray(std::vector<TopPeaks>(reduction.needsTopPeaks ? blocks.size() * kernelCount : 0))} {}

void CpuReducer::add(int blockIndex, int kernel, float* scores) {
    const Block& block = m_blocks[blockIndex];
    ThreadResult& threadResult = m_threadResults.local();
    applyFills(blockIndex, kernel, scores);
    const std::span owned(scores + block.ownedBegin, scores + block.ownedEnd);
    if (!m_reduction.candidateThresholds.empty()) {
        const Index previousCount = std::ssize(threadResult.candidates);
        findCandidates(block, kernel, scores, m_reduction, threadResult.candidates);
        if (std::ssize(threadResult.candidates) > previousCount)
            m_candidateCount += std::ssize(threadResult.candidates) - previousCount;
    }
    if (m_reduction.grid)
        binScores(block, scores, *m_reduction.grid, m_columns.begin, &m_result.bins[kernel * m_columns.size()]);
    if (!m_reduction.histograms.empty()) {
        threadResult.histogramCounts.resize(m_kernelCount * getHistogramStride());
        addToHistogram(owned.data(), owned.size(), m_reduction.histograms[kernel], m_reduction.histogramBinCount,
                       &threadResult.histogramCounts[kernel * getHistogramStride()]);
    }
    if (!m_reduction.sampledRanges.empty()) copySampledScores(block, kernel, scores, m_reduction);
    if (m_reduction.needsTopPeaks) {
        m_result.topPeaks[Index{blockIndex} * m_kernelCount + kernel] =
            findTopPeaks({scores, scores + block.scoreCount}, {block.ownedBegin, block.ownedEnd}, m_reduction.polarity,
                         threadResult.scratch);
    }
    if (!m_reduction.scoreRows.empty()) {
        std::copy(owned.begin(), owned.end(),
                  m_reduction.scoreRows[kernel] + (block.ownedRange().begin - m_reduction.firstScorePosition));
    }
    if (m_reduction.channelScores != nullptr) encodeScores(owned, getChannelScores(block, kernel));
}

void CpuReducer::addChannelValues(int blockIndex, int kernel, const float* values, const float* weights, ScoreMap map) {
    const Block& block = m_blocks[blockIndex];
    mapAndEncodeScores(values + block.ownedBegin, weights + block.ownedBegin, map, block.ownedEnd - block.ownedBegin,
                       getChannelScores(block, kernel));
}

bool CpuReducer::acceptsChannelValues(int block) const {
    return m_reduction.channelScores != nullptr && !std::ranges::binary_search(m_fills, block, {}, &Fill::block);
}

ChannelScore* CpuReducer::getChannelScores(const Block& block, int kernel) const {
    const Index row = block.channelOrigin + (kernel - block.firstKernel) * m_reduction.channelStride;
    return m_reduction.channelScores + (row + block.ownedRange().begin);
}

Index CpuReducer::getHistogramStride() const {
    return m_reduction.histogramBinCount + kExtraCounterCount + kDummyCounterCount;
}

void CpuReducer::applyFills(int block, int kernel, float* scores) const {
    const auto isScore = [](float score) { return !std::isnan(score); };
    auto fill = std::partition_point(m_fills.begin(), m_fills.end(), [&](const Fill& f) { return f.block < block; });
    for (; fill != m_fills.end() && fill->block == block; ++fill) {
        if (fill->kernel == kernel) std::replace_if(scores + fill->begin, scores + fill->end, isScore, fill->value);
    }
}

ReductionResult CpuReducer::finalize() {
    // Evaluation stopped at the capacity, so the true load factor is unknown.
    if (isOverCapacity()) return {.candidateLoadFactor = 3};
    std::vector<Index> sizes(m_kernelCount);
    for (const ThreadResult& threadResult : m_threadResults) {
        for (const Candidate& candidate : threadResult.candidates) ++sizes[candidate.kernel];
    }
    Index count = 0;
    for (const Index size : sizes) {
        m_result.peakLists.candidates.ranges.push_back({count, count});
        count += size;
    }
    if (count > 0)
        m_result.candidateLoadFactor =
            static_cast<double>(count) / (m_reduction.getCandidateCapacity(m_kernelCount) * m_kernelCount);
    m_result.peakLists.candidates.values = HostArray(std::vector<Candidate>(count));
    for (const ThreadResult& threadResult : m_threadResults) {
        for (const Candidate& candidate : threadResult.candidates) {
            m_result.peakLists.candidates.values[m_result.peakLists.candidates.ranges[candidate.kernel].end++] =
                candidate;
        }
        m_result.splitRequests.insert(m_result.splitRequests.end(), threadResult.splitRequests.begin(),
                                      threadResult.splitRequests.end());
    }
    const Index width = m_reduction.histogramBinCount + kExtraCounterCount;
    tbb::parallel_for(Index{0}, std::ssize(m_reduction.histograms), [&](Index kernel) {
        const std::span total = m_result.histogramCounts.subspan(kernel * width, width);
        for (const ThreadResult& threadResult : m_threadResults) {
            if (threadResult.histogramCounts.empty()) continue;
            std::transform(total.begin(), total.end(), &threadResult.histogramCounts[kernel * getHistogramStride()],
                           total.begin(), std::plus());
        }
    });
    return std::move(m_result);
}

}  // namespace laglens::cpu
