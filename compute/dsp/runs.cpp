#include "compute/dsp/runs.h"

#include <tbb/parallel_for.h>

#include <cmath>

#include "compute/data/lazy_samples.h"
#include "compute/dsp/vector_math/standardisation.h"

namespace laglens {
namespace {

constexpr Index kBlockLength = Index{1} << 16;

/// Returns `function(values, block)` for each block, in order, so that sums do not depend on the number of threads.
template <class BlockResult, class Function>
std::vector<BlockResult> mapBlocks(const Samples& samples, Function function) {
    std::vector<BlockResult> results(divideRoundingUp(samples.size(), kBlockLength));
    const auto mapBlock = [&](Index block) {
        const Range range{block * kBlockLength, std::min((block + 1) * kBlockLength, samples.size())};
        results[block] = samples.visit([&](auto values) { return function(values, range); });
    };
    if (results.size() == 1) {
        mapBlock(0);
    } else {
        tbb::parallel_for(Index{0}, std::ssize(results), mapBlock);
    }
    return results;
}

}  // namespace

std::vector<Range> findFiniteRuns(const LazySamples& samples) {
    if (isLazy(samples)) {
        std::vector<Range> runs;
        for (const BlockStatistics& run : computeRunStatistics(samples)) runs.push_back(run.range);
        return runs;
    }
    const auto blockResults =
        mapBlocks<std::vector<Range>>(loadSamples(samples), [](auto values, Range block) -> std::vector<Range> {
            if (allFinite(Samples(values.subspan(block.begin, block.size()), nullptr))) return {block};
            std::vector<Range> runs;
            for (Index i = block.begin; i < block.end; ++i) {
                const Index begin = i;
                while (i < block.end && std::isfinite(values[i])) ++i;
                if (i > begin) runs.push_back({begin, i});
            }
            return runs;
        });
    std::vector<Range> runs;
    for (const auto& element : blockResults) runs.insert(runs.end(), element.begin(), element.end());
    return mergeRanges(std::move(runs));
}

DetrendTaper fitTrend(const Samples& run, bool isLinear) {
    const double pivot = run[0];
    const double count = run.size();
    const double middle = (count - 1) / 2;
    using Sums = std::pair<double, double>;
    const auto blockResults = mapBlocks<Sums>(run, [&](auto values, Range block) {
        const auto* first = values.data() + block.begin;
        const int size = block.size();
        double sum = 0;
        double moment = 0;
#pragma omp simd simdlen(16) reduction(+ : sum)
        for (int i = 0; i < size; ++i) sum += first[i] - pivot;
        if (isLinear) {
#pragma omp simd reduction(+ : moment)
            for (int i = 0; i < size; ++i) moment += (first[i] - pivot) * i;
        }
        return Sums(sum, moment + sum * (block.begin - middle));
    });
    double sum = 0;
    double moment = 0;
    for (const Sums& sums : blockResults) {
        sum += sums.first;
        moment += sums.second;
    }
    const double slope = isLinear && count > 1 ? 12 * moment / (count * (count * count - 1)) : 0;
    return {.dcOffset = pivot + sum / count - slope * middle, .slope = slope};
}

std::vector<Range> findConstantRanges(const Trace& trace, Index minLength) {
    if (!trace.constantRanges.empty()) return trace.constantRanges;
    std::vector<Range> constantRanges;
    for (const Segment& segment : trace.segments) {
        const Samples* samples = segment.samples.getIfLoaded();
        if (samples == nullptr) continue;  // Found as blocks are loaded.
        // A range that is long enough contains two consecutive probes. A block lists the ranges that start in it.
        const auto blockResults = mapBlocks<std::vector<Range>>(*samples, [&](auto values, Range block) {
            std::vector<Range> blockRanges;
            const Index size = std::ssize(values);
            const Index stride = minLength / 2;
            Index probe = block.begin;
            while (probe > 0 && probe < block.end && values[probe] == values[probe - 1]) ++probe;
            for (const Index first = probe; probe < block.end + stride && probe + stride < size && first < block.end;) {
                Range equalRange{probe, probe + 1};
                if (values[probe] == values[probe + stride]) {
                    while (equalRange.begin > first && values[equalRange.begin - 1] == values[probe])
                        --equalRange.begin;
                    while (equalRange.end < size && values[equalRange.end] == values[probe]) ++equalRange.end;
                }
                if (equalRange.size() >= minLength && equalRange.begin < block.end && std::isfinite(values[probe])) {
                    blockRanges.push_back({segment.position + equalRange.begin, segment.position + equalRange.end});
                }
                probe = std::max(equalRange.end, probe + stride);
            }
            return blockRanges;
        });
        for (const auto& element : blockResults)
            constantRanges.insert(constantRanges.end(), element.begin(), element.end());
    }
    return constantRanges;
}

}  // namespace laglens
