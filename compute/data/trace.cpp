#include "compute/data/trace.h"

#include <cmath>

#include "compute/core/utc.h"
#include "compute/data/recorder_metadata.h"
#include "compute/data/segment_parts.h"

namespace laglens {

Trace Trace::of(std::string name, LazySamples samples, std::optional<double> rate) {
    Trace trace{.name = std::move(name), .rate = rate};
    if (!samples.empty()) trace.segments.push_back({.samples = std::move(samples)});
    return trace;
}

void Trace::moveBy(Index shift) {
    for (Segment& segment : segments) segment.position += shift;
    for (Skew& skew : skews) skew.position += shift;
    for (Range& constantRange : constantRanges) constantRange = constantRange.movedBy(shift);
    const std::chrono::nanoseconds duration(std::llround(shift / rate.value_or(1) * 1e9));
    if (start) *start -= duration;
    if (!recorder || shift == 0) return;
    const auto moved = std::make_shared<RecorderMetadata>(*recorder);
    if (moved->start) *moved->start -= duration;
    recorder = moved;
}

const Segment* Trace::findSegmentContaining(Range positions) const {
    const auto segment = std::ranges::partition_point(
        segments, [&](const Segment& element) { return element.range().end < positions.end; });
    return segment != segments.end() && segment->position <= positions.begin ? &*segment : nullptr;
}

double Trace::skewAt(double position) const {
    // The half sample keeps a refined peak on a segment's first sample with that segment.
    const auto after =
        std::ranges::partition_point(skews, [&](const Skew& skew) { return skew.position - 0.5 <= position; });
    return after == skews.begin() ? 0 : std::prev(after)->samples;
}

void Trace::setSkewFrom(Index position, double samples) {
    constexpr double kRounding = 1e-6;
    while (!skews.empty() && skews.back().position >= position) skews.pop_back();
    if (std::abs(samples) < kRounding) samples = 0;
    if (std::abs(samples - skewAt(position)) >= kRounding) skews.push_back({position, samples});
}

std::vector<Range> Trace::splitAtSkewChanges(Range range) const {
    std::vector<Range> subranges{range};
    for (auto skew = std::ranges::upper_bound(skews, range.begin, {}, &Skew::position);
         skew != skews.end() && skew->position < range.end; ++skew) {
        subranges.back().end = skew->position;
        subranges.push_back({skew->position, range.end});
    }
    return subranges;
}

double Trace::secondsAt(double position) const { return (position + skewAt(position)) / rate.value_or(1); }

std::optional<UtcTime> Trace::utcAt(double position) const {
    if (!start) return std::nullopt;
    return *start + std::chrono::nanoseconds(std::llround(secondsAt(position) * 1e9));
}

double Trace::positionAt(double seconds) const {
    const double position = seconds * rate.value_or(1);
    return position - skewAt(position + 0.5);
}

bool isLazy(const Trace& trace) {
    return std::ranges::any_of(trace.segments, [](const Segment& segment) { return isLazy(segment.samples); });
}

bool isLazy(const std::vector<Trace>& traces) {
    return std::ranges::any_of(traces, [](const Trace& trace) { return isLazy(trace); });
}

std::vector<LazySamples> getSlicesIn(const Trace& trace, Range range) {
    const std::vector<Segment>& segments = trace.segments;
    std::vector<LazySamples> parts;
    Index next = range.begin;
    auto segment = std::partition_point(segments.begin(), segments.end(),
                                        [&](const Segment& element) { return element.range().end <= range.begin; });
    for (; segment != segments.end() && segment->position < range.end; ++segment) {
        const Range overlap = segment->range().intersection(range);
        if (overlap.begin > next) parts.push_back(makeLazyMissingSamples(overlap.begin - next));
        parts.push_back(segment->samples.slice({overlap.begin - segment->position, overlap.end - segment->position}));
        next = overlap.end;
    }
    if (next < range.end) parts.push_back(makeLazyMissingSamples(range.end - next));
    return parts;
}

Samples Trace::samplesIn(Range range) const {
    if (const Segment* segment = findSegmentContaining(range))
        return loadSamples(segment->samples.slice(range.movedBy(-segment->position)));
    std::vector<Samples> parts;
    for (const LazySamples& slice : getSlicesIn(*this, range)) parts.push_back(loadSamples(slice));
    return Samples::concatenate(parts);
}

std::vector<SegmentPart> listSegmentParts(const Trace& trace, std::span<const Range> ranges) {
    std::vector<SegmentPart> parts;
    for (const Range range : ranges) {
        auto segment = std::ranges::partition_point(
            trace.segments, [&](const Segment& element) { return element.range().end <= range.begin; });
        for (; segment != trace.segments.end() && segment->position < range.end; ++segment) {
            const Range overlap = segment->range().intersection(range);
            if (!overlap.empty()) parts.push_back({&*segment, overlap.movedBy(-segment->position)});
        }
    }
    return parts;
}

Trace assembleTrace(const Trace& trace, std::span<const Range> ranges, std::span<const SegmentPart> parts) {
    Trace result{.name = trace.name, .rate = trace.rate, .start = trace.start, .recorder = trace.recorder};
    for (const Range range : trace.skews.empty() ? std::span<const Range>() : ranges) {
        for (const Range subrange : trace.splitAtSkewChanges(range))
            result.setSkewFrom(subrange.begin, trace.skewAt(subrange.begin));
    }
    result.segments.reserve(parts.size() + 1);
    for (const SegmentPart& part : parts) {
        const Range positions = part.range.movedBy(part.segment->position);
        result.segments.push_back({positions.begin, part.samples});
        for (const Range constantRange : part.constantRanges)
            result.constantRanges.push_back(constantRange.movedBy(positions.begin));
        for (const Range constantRange : cropRanges(trace.constantRanges, positions, 0))
            result.constantRanges.push_back(constantRange);
    }
    if (result.length() < trace.length())
        result.segments.push_back({trace.length() - 1, Samples(std::vector<float>{NAN})});
    return result;
}

Trace loadSamples(const Trace& trace, std::span<const Range> ranges) {
    std::vector<SegmentPart> parts = listSegmentParts(trace, ranges);
    for (SegmentPart& part : parts) {
        SampleBlock sampleBlock = loadSampleBlock(part.segment->samples.slice(part.range));
        part.samples = sampleBlock.samples;
        part.constantRanges = std::move(sampleBlock.constantRanges);
    }
    return assembleTrace(trace, ranges, parts);
}

double getStartDifference(const Trace& first, const Trace& second) {
    return first.start && second.start ? secondsBetween(*first.start, *second.start) : 0;
}

}  // namespace laglens
