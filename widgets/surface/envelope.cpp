#include "widgets/surface/envelope.h"

#include <tbb/concurrent_vector.h>
#include <tbb/parallel_for.h>

#include <cmath>

namespace laglens::widgets {
namespace {

constexpr Index kSamplesPerBlock = 128;
constexpr Index kPyramidFanOut = 8;

void expandExtent(Extent& extent, Extent other) {
    extent = {std::min(extent.low, other.low), std::max(extent.high, other.high)};
}

/// Expands `extent` by the finite samples. Returns whether any sample is not finite.
template <class Sample>
bool includeSamples(Extent& extent, std::span<const Sample> samples) {
    Sample low = std::numeric_limits<Sample>::infinity();
    Sample high = -low;
    Sample nonFiniteCheck = 0;
#pragma omp simd reduction(min : low) reduction(max : high) reduction(+ : nonFiniteCheck)
    for (std::size_t index = 0; index < samples.size(); ++index) {
        low = samples[index] < low ? samples[index] : low;
        high = samples[index] > high ? samples[index] : high;
        nonFiniteCheck += samples[index] * 0;
    }
    if (nonFiniteCheck == 0) {
        expandExtent(extent, {low, high});
        return false;
    }
    for (const Sample sample : samples) {
        if (std::isfinite(sample)) extent.include(sample);
    }
    return true;
}

bool includeSamples(Extent& extent, const Samples& samples, Range range) {
    range = range.intersection({0, samples.size()});
    return !range.empty() && samples.visit([&](auto values) {
        return includeSamples(extent, values.subspan(range.begin, range.size()));
    });
}

void appendGaps(const Segment& segment, Range range, tbb::concurrent_vector<Range>& gaps) {
    const Samples samples = loadSamples(segment.samples);
    const Index end = std::min(range.end, samples.size());
    for (Index index = range.begin; index < end; ++index) {
        const Index first = index;
        while (index < end && !std::isfinite(samples[index])) ++index;
        if (index > first) gaps.push_back({segment.position + first, segment.position + index});
    }
}

}  // namespace

void Envelope::initFromBlockStatistics() {
    Index coveredEnd = 0;
    for (const Segment& segment : m_trace.segments) {
        for (BlockStatistics statistics : computeBlockStatistics(segment.samples)) {
            statistics.range = {segment.position + statistics.range.begin, segment.position + statistics.range.end};
            if (statistics.range.begin > coveredEnd) m_gaps.push_back({coveredEnd, statistics.range.begin});
            coveredEnd = m_blockStatistics.emplace_back(statistics).range.end;
        }
    }
}

Envelope::Envelope(Trace trace) : m_trace(std::move(trace)) {
    if (isLazy(m_trace)) {
        initFromBlockStatistics();
        return;
    }
    tbb::concurrent_vector<Range> gaps;
    Index coveredEnd = 0;
    for (const Segment& segment : m_trace.segments) {
        gaps.push_back({std::exchange(coveredEnd, segment.range().end), segment.position});
        const Samples samples = loadSamples(segment.samples);
        std::vector blocks(divideRoundingUp(samples.size(), kSamplesPerBlock), Extent::makeEmpty());
        tbb::parallel_for(tbb::blocked_range<Index>(0, std::ssize(blocks), 1024), [&](const auto& blockRange) {
            for (Index block = blockRange.begin(); block < blockRange.end(); ++block) {
                const Range range{block * kSamplesPerBlock, (block + 1) * kSamplesPerBlock};
                if (includeSamples(blocks[block], samples, range)) appendGaps(segment, range, gaps);
            }
        });
        Pyramid& pyramid = m_pyramids.emplace_back();
        pyramid.push_back(std::move(blocks));
        while (pyramid.back().size() > 1) {
            const std::vector<Extent>& fine = pyramid.back();
            std::vector coarse(divideRoundingUp(std::ssize(fine), kPyramidFanOut), Extent::makeEmpty());
            for (std::size_t block = 0; block < fine.size(); ++block)
                expandExtent(coarse[block / kPyramidFanOut], fine[block]);
            pyramid.push_back(std::move(coarse));
        }
    }
    m_gaps = mergeRanges({gaps.begin(), gaps.end()});
}

Extent Envelope::computeValueRange(Range positions) const {
    Extent extent = Extent::makeEmpty();
    auto statistics = std::ranges::upper_bound(m_blockStatistics, positions.begin, {},
                                               [](const BlockStatistics& element) { return element.range.end; });
    for (; statistics != m_blockStatistics.end() && statistics->range.begin < positions.end; ++statistics)
        expandExtent(extent, {statistics->minimum, statistics->maximum});
    if (m_pyramids.empty()) return extent;

    const auto& segments = m_trace.segments;
    auto segment = std::ranges::upper_bound(segments, positions.begin, {},
                                            [](const Segment& element) { return element.range().end; });
    for (; segment != segments.end() && segment->position < positions.end; ++segment) {
        const Samples samples = loadSamples(segment->samples);
        const Range overlap = positions.intersection(segment->range());
        const Range range{overlap.begin - segment->position, overlap.end - segment->position};
        Range blocks{divideRoundingUp(range.begin, kSamplesPerBlock), range.end / kSamplesPerBlock};
        if (blocks.empty()) {
            includeSamples(extent, samples, range);
            continue;
        }
        includeSamples(extent, samples, {range.begin, blocks.begin * kSamplesPerBlock});
        includeSamples(extent, samples, {blocks.end * kSamplesPerBlock, range.end});
        for (const std::vector<Extent>& level : m_pyramids[segment - segments.begin()]) {
            while (!blocks.empty() && blocks.begin % kPyramidFanOut != 0) expandExtent(extent, level[blocks.begin++]);
            while (!blocks.empty() && blocks.end % kPyramidFanOut != 0) expandExtent(extent, level[--blocks.end]);
            if (blocks.empty()) break;
            blocks = {blocks.begin / kPyramidFanOut, blocks.end / kPyramidFanOut};
        }
    }
    return extent;
}

}  // namespace laglens::widgets
