#include "compute/correlation/item_trace.h"

#include "compute/backend/device_samples.h"
#include "compute/core/error.h"
#include "compute/data/lazy_samples.h"
#include "compute/dsp/vector_math/standardisation.h"

namespace laglens {

void checkItemLength(Index length) {
    if (length == 0) throw Error("one of the traces has no samples");
    if (length > kMaxItemLength) {
        throw Error("a trace has " + std::to_string(length) + " samples, and the limit for this analysis is " +
                    std::to_string(kMaxItemLength) + "; cut windows from it, or lower its rate");
    }
}

std::vector<float> normalizeAndPad(const Samples& samples, Index before, Index after) {
    std::vector<float> normalized(before + samples.size() + after);
    standardise(samples, Score::Pearson, &normalized[before]);
    return normalized;
}

std::vector<Segment> cropSegments(std::span<const Segment> segments, Range range) {
    std::vector<Segment> itemSamples;
    auto segment = std::ranges::partition_point(
        segments, [&](const Segment& element) { return element.range().end <= range.begin; });
    for (; segment != segments.end() && segment->position < range.end; ++segment) {
        const Range kept = segment->range().intersection(range);
        itemSamples.push_back({kept.begin - range.begin, segment->samples.slice(kept.movedBy(-segment->position))});
    }
    return itemSamples;
}

Index countSamples(std::span<const Segment> segments) {
    Index count = 0;
    for (const Segment& segment : segments) count += segment.samples.size();
    return count;
}

ItemTrace::ItemTrace(std::span<const Item> items, Range lags, Backend& backend)
    : m_lags(lags), m_count(std::ssize(items)), m_stride(lags.size()) {
    for (const Item& item : items) m_stride = std::max(m_stride, item.firstLag - lags.begin + item.samples.size());
    Trace trace;
    for (Index index = 0; index < m_count; ++index) {
        const Item& item = items[index];
        const Index position = index * m_stride + item.firstLag - lags.begin;
        if (!item.samples.empty() && (!isLazy(item.samples) || isOnDevice(item.samples)))
            trace.segments.push_back({position, item.samples});
        for (const Segment& segment : item.segments)
            trace.segments.push_back({position + segment.position, segment.samples});
        std::ranges::copy(cropRanges(item.constantRanges, {0, item.samples.size()}, -position),
                          std::back_inserter(trace.constantRanges));
    }
    std::vector<Samples> itemSamples(trace.segments.size());
    std::ranges::transform(trace.segments, itemSamples.begin(),
                           [](const Segment& segment) { return loadSamples(segment.samples); });
    const Samples joined = Samples::concatenate(itemSamples);
    m_resident = backend.upload(joined);
    for (Index offset = 0; Segment& segment : trace.segments) {
        segment.samples = joined.slice({offset, offset + segment.samples.size()});
        offset += segment.samples.size();
    }
    m_signal = std::move(trace);
}

ScoreRegion ItemTrace::makeRegion(const Dictionary& dictionary, const SurfaceOptions& options, Range kernels,
                                  Index firstItem) const {
    std::vector<Range> positions;
    for (Index item = firstItem; item < m_count; ++item) {
        positions.push_back({item * m_stride, item * m_stride + m_lags.size()});
    }
    return {m_signal, dictionary, options, kernels, std::move(positions), kItemTolerance};
}

std::vector<float> ItemTrace::computeItemScores(const Samples& kernel, Score score, const Job& job) const {
    std::vector<float> rows(m_count * m_stride, NAN);
    if (allFinite(kernel)) {
        computeScores(makeRegion({Kernel::of("", kernel)}, {score}, {0, 1}, 0), 0, std::ssize(rows), rows.data(), job);
    }
    for (Index item = 0; item < m_count; ++item) {
        for (Index lag = 0; lag < m_lags.size(); ++lag) {
            rows[item * m_lags.size() + lag] = clampMagnitude(rows[item * m_stride + lag], 1);
        }
    }
    rows.resize(m_count * m_lags.size());
    return rows;
}

}  // namespace laglens
