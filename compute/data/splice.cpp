#include "compute/data/splice.h"

#include <cmath>

#include "compute/core/text_format.h"
#include "compute/core/utc.h"
#include "compute/data/lazy_samples.h"

namespace laglens {
namespace {

/// Two copies of a drifting record repeat or drop samples at different positions, and so differ by up to this shift.
constexpr Index kMaxSampleShift = 2;

bool containsNear(const Samples& samples, Index centre, double value) {
    const Range neighbourhood =
        Range{centre - kMaxSampleShift, centre + kMaxSampleShift + 1}.intersection({0, samples.size()});
    for (Index index = neighbourhood.begin; index < neighbourhood.end; ++index) {
        if (samples[index] == value) return true;
    }
    return false;
}

/// Compares `count` samples of `later` with those of `earlier` from index `lead` on.
bool samplesAgree(const Samples& earlier, Index lead, const Samples& later, Index count) {
    // At its ends, one copy may have a sample that the other left out, or that lies beyond it.
    constexpr Index kMinOverlapToSkipEnds = 16;
    const Index ends = count >= kMinOverlapToSkipEnds ? kMaxSampleShift : 0;
    for (Index index = ends; index < count - ends; ++index) {
        const double one = earlier[lead + index];
        const double other = later[index];
        if (one == other || (std::isnan(one) && std::isnan(other))) continue;
        if (std::isnan(one + other) || !(containsNear(earlier, lead + index, other) || containsNear(later, index, one)))
            return false;
    }
    return true;
}

/// Evenly spaced samples on the axis of a channel, in samples from its start.
struct TimedSegment {
    double start = 0;
    double nextSampleTime = 0;  ///< By their own clock, which may have drifted.
    const LazySamples* samples = nullptr;
    Index source = 0;
};

/// Lays samples on one axis in order of their start, copying nothing until the end.
class Splicer {
public:
    /// `m_jitter` is the uncertainty of timestamps, in samples: a smaller step between segments is not a clock change.
    explicit Splicer(double rate) : m_jitter(std::clamp(100e-6 * rate, 0.05, 0.5)) {}

    /// Returns the range in which the samples disagree with earlier ones, which is usually empty.
    Range add(const TimedSegment& rawSegment) {
        const LazySamples& samples = *rawSegment.samples;
        const Index end = m_parts.length();
        if (rawSegment.start > m_nextSampleTime + 0.5) {
            const Index minPosition = m_parts.segments.empty() ? 0 : end + 1;
            append(std::max<Index>(std::llround(rawSegment.start), minPosition), rawSegment.start, samples,
                   rawSegment.nextSampleTime);
            return {};
        }
        const Index first = rawSegment.start < m_nextSampleTime - 0.5
                                ? std::min<Index>(std::llround(m_parts.positionAt(rawSegment.start)), end - 1)
                                : end;
        const Range overlap{first, std::min(end, first + samples.size())};
        const bool disagrees =
            !overlap.empty() &&
            !samplesAgree(m_parts.samplesIn({overlap.begin - kMaxSampleShift, overlap.end + kMaxSampleShift}),
                          kMaxSampleShift, loadSamples(samples.slice({0, overlap.size() + kMaxSampleShift})),
                          overlap.size());
        if (disagrees) m_conflicts.push_back(overlap);
        if (overlap.size() < samples.size()) {
            const double start = rawSegment.start + overlap.size();
            const double contiguousStart = end + m_parts.skewAt(end);
            append(end, std::abs(start - contiguousStart) > m_jitter ? start : contiguousStart,
                   samples.slice({overlap.size(), samples.size()}), rawSegment.nextSampleTime);
        }
        return disagrees ? overlap : Range();
    }

    Index correctionCount() const { return m_correctionCount; }
    const std::vector<Skew>& skews() const { return m_parts.skews; }

    std::vector<Segment> segments() const {
        const std::vector<Range> conflicts = mergeRanges(m_conflicts);
        auto conflict = conflicts.begin();
        std::vector<Segment> segments;
        std::vector<LazySamples> parts;
        for (const Segment& part : m_parts.segments) {
            if (parts.empty()) segments.push_back({.position = part.position});
            const Range range = part.range();
            Index done = 0;
            for (; conflict != conflicts.end() && conflict->begin < range.end; ++conflict) {
                const Range lost = conflict->intersection(range);
                if (lost.begin > range.begin + done)
                    parts.push_back(part.samples.slice({done, lost.begin - range.begin}));
                const LazySamples missing = makeLazyMissingSamples(lost.size());
                parts.push_back(isLazy(part.samples) ? missing : loadSamples(missing));
                done = std::max(done, lost.end - range.begin);
                if (conflict->end > range.end) break;
            }
            if (done < range.size()) parts.push_back(part.samples.slice({done, range.size()}));
            if (m_parts.findSegmentContaining({range.end, range.end + 1}) != nullptr) continue;
            segments.back().samples = LazySamples::concatenate(parts);
            parts.clear();
        }
        return segments;
    }

private:
    void append(Index position, double start, const LazySamples& samples, double nextSampleTime) {
        if (appendOnClock(m_parts, position, start, samples)) ++m_correctionCount;
        m_nextSampleTime = nextSampleTime;
    }

    double m_jitter;
    Trace m_parts;  ///< With one segment for each that was added.
    double m_nextSampleTime = -HUGE_VAL;
    Index m_correctionCount = 0;
    std::vector<Range> m_conflicts;
};

/// Returns whether `rawSegment` can share the axis of `first`: its rate may differ by half a sample over its length.
bool sharesAxis(const RawSegment& first, const RawSegment& rawSegment) {
    const double mismatch = std::abs(rawSegment.rate / first.rate - 1);
    return mismatch < 1e-4 && mismatch * rawSegment.trace->length() <= 0.5 &&
           secondsBetween(first.start, rawSegment.start) * first.rate < 0x1p52;
}

Trace spliceOnAxis(const std::vector<RawSegment>& rawSegments, const SourceName& getSourceName,
                   std::vector<std::string>& warnings) {
    const RawSegment& first = rawSegments.front();
    if (rawSegments.size() == 1) return *first.trace;
    std::vector<TimedSegment> timedSegments;
    for (const RawSegment& rawSegment : rawSegments) {
        const double start = secondsBetween(first.start, rawSegment.start) * first.rate;
        for (const Segment& segment : rawSegment.trace->segments) {
            const Range range = segment.range();
            const auto toAxisPosition = [&](Index position) {
                return start + (position + rawSegment.trace->skewAt(position)) * (first.rate / rawSegment.rate);
            };
            timedSegments.push_back(
                {toAxisPosition(range.begin), toAxisPosition(range.end), &segment.samples, rawSegment.source});
        }
    }
    std::stable_sort(timedSegments.begin(), timedSegments.end(),
                     [](const TimedSegment& one, const TimedSegment& other) { return one.start < other.start; });

    Splicer splicer(first.rate);
    Index conflictCount = 0;
    std::string firstConflict;
    for (const TimedSegment& rawSegment : timedSegments) {
        const Range conflict = splicer.add(rawSegment);
        if (conflict.empty() || conflictCount++ > 0) continue;
        const UtcTime from = addSeconds(first.start, rawSegment.start / first.rate).value_or(first.start);
        firstConflict = concatText(getSourceName(rawSegment.source), ": ", first.trace->name,
                                   " overlaps with different samples for ", conflict.size() / first.rate, " s from ",
                                   formatUtc(from));
    }
    if (conflictCount > 0) {
        warnings.push_back(concatText(
            firstConflict, conflictCount > 1 ? ", and in " + formatCount(conflictCount - 1, "more place") : "",
            "; that gets no score"));
    }
    if (splicer.correctionCount() > 0) {
        warnings.push_back(concatText("the clock of ", first.trace->name,
                                      " drifts from file to file; to keep to their times, a sample is repeated or left "
                                      "out in ",
                                      formatCount(splicer.correctionCount(), "place")));
    }
    return {first.trace->name, first.rate, first.start, splicer.segments(), splicer.skews()};
}

/// Groups the segments of one channel by time axis, each group in order of time.
std::vector<std::vector<RawSegment>> groupByAxis(std::vector<RawSegment> rawSegments) {
    std::stable_sort(rawSegments.begin(), rawSegments.end(),
                     [](const RawSegment& one, const RawSegment& other) { return one.start < other.start; });
    std::vector<std::vector<RawSegment>> axes;
    for (const RawSegment& rawSegment : rawSegments) {
        auto axis = std::find_if(axes.begin(), axes.end(),
                                 [&](const auto& element) { return sharesAxis(element.front(), rawSegment); });
        if (axis == axes.end()) axis = axes.emplace(axes.end());
        axis->push_back(rawSegment);
    }
    return axes;
}

}  // namespace

bool appendOnClock(Trace& trace, Index position, double start, const LazySamples& samples) {
    const double clockOffset = start - position;
    const Index sampleShift =
        std::abs(clockOffset) > 1 ? std::clamp<Index>(std::llround(clockOffset), -samples.size(), samples.size()) : 0;
    trace.setSkewFrom(position, clockOffset - sampleShift);
    for (const Range part : {Range{0, sampleShift}, Range{std::max<Index>(-sampleShift, 0), samples.size()}}) {
        if (part.empty()) continue;
        trace.segments.push_back({position, samples.slice(part)});
        position += part.size();
    }
    return sampleShift != 0;
}

std::vector<SplicedTrace> spliceSegments(std::vector<RawSegment> rawSegments, const SourceName& getSourceName,
                                         std::vector<std::string>& warnings) {
    std::vector<SplicedTrace> traces;
    for (const std::vector<RawSegment>& axis : groupByAxis(std::move(rawSegments))) {
        const RawSegment& first = axis.front();
        traces.push_back({spliceOnAxis(axis, getSourceName, warnings), first.source});
        if (traces.size() == 1) continue;
        const std::string rate = formatRounded(first.rate, 10);
        const std::string& name = traces.back().trace.name += concatText("@", rate, "Hz");
        warnings.push_back(concatText(getSourceName(first.source), ": ", first.trace->name, " changes to ", rate,
                                      " Hz at ", formatUtc(first.start), "; that part is the trace ", name));
    }
    return traces;
}

}  // namespace laglens
