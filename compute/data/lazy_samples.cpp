#include "compute/data/lazy_samples.h"

#include <tbb/parallel_for.h>

#include <cmath>

#include "compute/data/trace.h"

namespace laglens {
namespace {

/// How far the centre of `part` lies after that of `range`.
double getCentreOffset(Range part, Range range) { return (part.begin + part.end - range.begin - range.end) / 2.0; }

/// `parts` must be contiguous.
BlockStatistics combineStatistics(std::span<const BlockStatistics> parts) {
    BlockStatistics result{{parts.front().range.begin, parts.back().range.end}, 0, 0, INFINITY, -INFINITY};
    const double count = result.range.size();
    const double pivot = parts.front().mean;
    double moment = 0;
    for (const BlockStatistics& part : parts) {
        const double sum = (part.mean - pivot) * part.range.size();
        result.mean += sum / count;
        result.minimum = std::min(result.minimum, part.minimum);
        result.maximum = std::max(result.maximum, part.maximum);
        moment +=
            part.slope * sumSquaredDeviations(part.range.size()) + sum * getCentreOffset(part.range, result.range);
    }
    result.mean += pivot;
    result.slope = count > 1 ? moment / sumSquaredDeviations(count) : 0;
    return result;
}

/// Its mean is not finite if one of the values is not.
template <class Value>
BlockStatistics computeStatistics(std::span<const Value> values, Range range) {
    const Value* first = values.data() + range.begin;
    const auto count = static_cast<int>(range.size());
    const double pivot = *first;
    double sum = 0;
    double moment = 0;
    Value minimum = *first;
    Value maximum = *first;
#pragma omp simd simdlen(8) reduction(+ : sum, moment) reduction(min : minimum) reduction(max : maximum)
    for (int i = 0; i < count; ++i) {
        sum += first[i] - pivot;
        moment += (first[i] - pivot) * i;
        minimum = first[i] < minimum ? first[i] : minimum;
        maximum = first[i] > maximum ? first[i] : maximum;
    }
    return makeBlockStatistics(range, pivot, sum, moment, static_cast<float>(minimum), static_cast<float>(maximum));
}

class MissingSource final : public SampleSource {
public:
    SampleBlock read(Range range) const override { return {Samples(std::vector<float>(range.size(), NAN))}; }
    std::vector<BlockStatistics> getBlockStatistics() const override { return {}; }
};

class SlicedSource final : public SampleSource {
public:
    SlicedSource(LazySamples parent, Range range) : m_parent(std::move(parent)), m_range(range) {}

    SampleBlock read(Range range) const override { return m_parent.getSource()->read(range.movedBy(m_range.begin)); }

    std::vector<BlockStatistics> getBlockStatistics() const override {
        std::vector<BlockStatistics> result;
        for (const BlockStatistics& block : computeBlockStatistics(m_parent)) {
            const Range part = block.range.intersection(m_range);
            if (part.empty()) continue;
            result.push_back(part == block.range ? block : cutBlock(block, part));
            result.back().range = part.movedBy(-m_range.begin);
        }
        return result;
    }

private:
    /// Reads `part` or the rest of `block`, whichever is shorter.
    BlockStatistics cutBlock(const BlockStatistics& block, Range part) const {
        const auto readRuns = [&](Range range) {
            return computeRunStatistics(loadSamples(m_parent.slice(range)), range.begin);
        };
        if (2 * part.size() <= block.range.size()) {
            if (const std::vector<BlockStatistics> runs = readRuns(part); runs.size() == 1)
                return {part, runs.front().mean, runs.front().slope, block.minimum, block.maximum};
        }
        std::vector<BlockStatistics> removed = readRuns({block.range.begin, part.begin});
        std::ranges::copy(readRuns({part.end, block.range.end}), std::back_inserter(removed));
        return subtractStatistics(block, removed, part);
    }

    LazySamples m_parent;
    Range m_range;
};

class JoinedSource final : public SampleSource {
public:
    explicit JoinedSource(std::span<const LazySamples> parts) {
        for (const LazySamples& part : parts) {
            if (!part.empty()) m_parts.segments.push_back({m_parts.length(), part});
        }
    }

    Index size() const { return m_parts.length(); }

    SampleBlock read(Range range) const override {
        Trace part = loadSamples(m_parts, {&range, 1});
        part.moveBy(-range.begin);
        std::vector<Range> constantRanges;
        for (const Range constantRange : part.constantRanges) {
            const bool crossesBoundary =
                !constantRanges.empty() && constantRanges.back().end == constantRange.begin &&
                part.findSegmentContaining({constantRange.begin - 1, constantRange.begin + 1}) == nullptr;
            (crossesBoundary ? constantRanges.back() : constantRanges.emplace_back(constantRange)).end =
                constantRange.end;
        }
        return {part.samplesIn({0, range.size()}), constantRanges};
    }

    std::vector<BlockStatistics> getBlockStatistics() const override {
        const std::vector<Segment>& parts = m_parts.segments;
        std::vector<std::vector<BlockStatistics>> blocksPerPart(parts.size());
        tbb::parallel_for(std::size_t{0}, parts.size(),
                          [&](std::size_t part) { blocksPerPart[part] = computeBlockStatistics(parts[part].samples); });
        std::vector<BlockStatistics> result;
        for (std::size_t part = 0; part < parts.size(); ++part) {
            for (const BlockStatistics& block : blocksPerPart[part])
                result.emplace_back(block).range = block.range.movedBy(parts[part].position);
        }
        return result;
    }

private:
    Trace m_parts;
};

}  // namespace

BlockStatistics makeBlockStatistics(Range range, double pivot, double sum, double moment, float minimum,
                                    float maximum) {
    const double count = range.size();
    const double slope = count > 1 ? (moment - sum * (count - 1) / 2) / sumSquaredDeviations(count) : 0;
    return {range, pivot + sum / count, slope, minimum, maximum};
}

LazySamples::LazySamples(std::shared_ptr<const SampleSource> source, Index size) {
    if (size > 0) m_state = Unloaded{std::move(source), size};
}

LazySamples LazySamples::concatenate(std::span<const LazySamples> parts) {
    if (parts.size() == 1) return parts.front();
    if (std::ranges::any_of(parts, [](const LazySamples& part) { return isLazy(part); })) {
        const auto source = std::make_shared<JoinedSource>(parts);
        return {source, source->size()};
    }
    std::vector<Samples> loadedParts(parts.size());
    std::ranges::transform(parts, loadedParts.begin(), [](const LazySamples& part) { return *part.getIfLoaded(); });
    return Samples::concatenate(loadedParts);
}

LazySamples LazySamples::slice(Range range) const {
    if (const Samples* samples = getIfLoaded()) return samples->slice(range);
    range = range.intersection({0, size()});
    if (range.empty()) return {};
    if (range.size() == size()) return *this;
    if (auto source = getSource()->trySlice(range)) return {std::move(source), range.size()};
    return {std::make_shared<SlicedSource>(*this, range), range.size()};
}

SampleBlock loadSampleBlock(const LazySamples& samples) {
    return isLazy(samples) ? samples.getSource()->read({0, samples.size()}) : SampleBlock{*samples.getIfLoaded()};
}

LazySamples makeLazyMissingSamples(Index size) { return {std::make_shared<MissingSource>(), size}; }

BlockStatistics subtractStatistics(const BlockStatistics& whole, std::span<const BlockStatistics> removed,
                                   Range range) {
    BlockStatistics result = whole;
    result.range = range;
    double moment = whole.slope * sumSquaredDeviations(whole.range.size());
    for (const BlockStatistics& part : removed) {
        const double sum = (part.mean - whole.mean) * part.range.size();
        result.mean -= sum / range.size();
        moment -= part.slope * sumSquaredDeviations(part.range.size()) + sum * getCentreOffset(part.range, range);
    }
    result.slope = range.size() > 1 ? moment / sumSquaredDeviations(range.size()) : 0;
    return result;
}

std::vector<BlockStatistics> mergeAdjacentBlocks(std::span<const BlockStatistics> blocks, Index length) {
    std::vector<BlockStatistics> joined;
    for (std::size_t first = 0, end = 1; first < blocks.size(); first = end++) {
        while (end < blocks.size() && blocks[end].range.begin == blocks[end - 1].range.end &&
               blocks[end].range.begin - blocks[first].range.begin < length)
            ++end;
        joined.push_back(combineStatistics(blocks.subspan(first, end - first)));
    }
    return joined;
}

std::vector<BlockStatistics> computeRunStatistics(const LazySamples& samples, Index origin) {
    std::vector<BlockStatistics> runs = mergeAdjacentBlocks(computeBlockStatistics(samples), samples.size());
    for (BlockStatistics& run : runs) run.range = run.range.movedBy(origin);
    return runs;
}

std::vector<BlockStatistics> computeBlockStatistics(const LazySamples& lazySamples, Index maxBlockLength) {
    if (isLazy(lazySamples)) return lazySamples.getSource()->getBlockStatistics();
    const Samples& samples = *lazySamples.getIfLoaded();
    std::vector<std::vector<BlockStatistics>> statisticsPerBlock(divideRoundingUp(samples.size(), maxBlockLength));
    tbb::parallel_for(Index{0}, std::ssize(statisticsPerBlock), [&](Index block) {
        samples.visit([&](auto values) {
            const Range range{block * maxBlockLength, std::min((block + 1) * maxBlockLength, samples.size())};
            if (const BlockStatistics statistics = computeStatistics(values, range); std::isfinite(statistics.mean))
                return statisticsPerBlock[block].push_back(statistics);
            for (Index end = range.begin; end < range.end; ++end) {
                const Index begin = end;
                while (end < range.end && std::isfinite(values[end])) ++end;
                if (end > begin) statisticsPerBlock[block].push_back(computeStatistics(values, {begin, end}));
            }
        });
    });
    std::vector<BlockStatistics> result;
    for (const std::vector<BlockStatistics>& element : statisticsPerBlock)
        result.insert(result.end(), element.begin(), element.end());
    return result;
}

}  // namespace laglens
