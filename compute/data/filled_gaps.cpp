#include "compute/data/filled_gaps.h"

#include <tbb/parallel_for.h>

#include <cmath>
#include <limits>
#include <map>
#include <utility>

#include "compute/core/text_format.h"
#include "compute/core/utc.h"

namespace laglens {
namespace {

constexpr Index kMinFillSamples = 32;

/// The number of recorded samples at each end of a fill that may continue its line by chance.
constexpr Index kChanceSamples = 4;

/// Random access to samples, of which at most two pages are loaded at a time.
class PagedValues {
public:
    explicit PagedValues(const LazySamples& samples) : m_samples(samples) {
        if (const Samples* loaded = samples.getIfLoaded()) m_page = {{0, samples.size()}, *loaded};
    }

    Index size() const { return m_samples.size(); }

    /// Whether any page so far was float64.
    bool hasDoubles() const { return m_hasLoadedDoubles || m_page.samples.isDouble(); }

    double getValue(Index index) {
        if (!m_page.range.contains(index)) [[unlikely]]
            loadPage(index);
        return m_page.samples[index - m_page.range.begin];
    }

private:
    struct Page {
        Range range;
        Samples samples;
    };

    void loadPage(Index index) {
        std::swap(m_page, m_previousPage);
        if (m_page.range.contains(index)) return;
        const Index first = index - index % kLinearRunPageLength;
        m_page = {{first, std::min(first + kLinearRunPageLength, size())}};
        m_page.samples = loadSamples(m_samples.slice(m_page.range));
        m_hasLoadedDoubles = hasDoubles();
    }

    const LazySamples& m_samples;
    Page m_page;
    Page m_previousPage;
    bool m_hasLoadedDoubles = false;
};

/// Finds constant, linear and NaN runs. It probes two positions per `minLength` samples, and so reads few of them.
class LinearRunFinder {
public:
    /// `isDouble` says whether the samples as a whole need float64.
    LinearRunFinder(PagedValues& values, bool isDouble, Index minLength)
        : m_values(values), m_isDouble(isDouble), m_size(values.size()), m_minLength(minLength) {}

    std::vector<Range> findRuns() const {
        std::vector<Range> runs;
        const Index stride = m_minLength / 2;
        Index curveEnd = 0;  // Up to this index the samples are smooth but not straight.
        for (Index probe = 0; probe + kSeedLength <= m_size; probe += stride) {
            if (std::isnan(getValue(probe))) {
                const Range missing = growMissing(probe);
                if (missing.size() >= m_minLength) runs.push_back(missing);
                probe = std::max(probe, missing.end - stride);
                continue;
            }
            if (!hasNoCurvature(probe)) continue;
            Range run = growConstant(probe);
            if (probe >= curveEnd) {
                const Line line = growLine(probe, curveEnd);
                if (line.range.size() < m_minLength) continue;
                const Range constant = growConstant((line.range.begin + line.range.end) / 2);
                if (constant.size() + 2 * kChanceSamples >= line.range.size()) {
                    run = constant;
                } else if (isStraight(line)) {
                    run = line.range;
                } else {
                    curveEnd = line.range.end;
                }
            }
            if (const Range fill = trimRecordedEnds(run); fill.size() >= m_minLength) runs.push_back(fill);
            probe = std::max(probe, run.end - stride);
        }
        if (m_size < kSeedLength) return runs;
        for (const Index seed : {Index{0}, m_size - kSeedLength}) {
            const Index edge = seed == 0 ? 0 : m_size - 1;
            if (std::ranges::any_of(runs, [&](Range run) { return run.contains(edge); })) continue;
            const Range run = growLine(seed, 0).range;
            if (run.contains(edge) && run.size() >= kSeedLength)
                runs.push_back(run.intersection({edge - m_minLength + 2, edge + m_minLength - 1}));
        }
        std::ranges::sort(runs, {}, &Range::begin);
        return runs;
    }

private:
    static constexpr Index kSeedLength = 8;

    /// A monotonic run whose steps differ by no more than rounding explains.
    struct Line {
        Range range;
        bool isInteger = true;
        bool isFloat32 = true;
        double minStep = INFINITY;
        double maxStep = -INFINITY;
        double minValue = INFINITY;
        double maxValue = -INFINITY;

        /// The spacing of representable values, plus the error of arithmetic in the samples' own type.
        double getTolerance(bool isDouble) const {
            const double epsilon =
                isFloat32 ? std::numeric_limits<float>::epsilon() : std::numeric_limits<double>::epsilon();
            const double magnitude = std::max(std::abs(minValue), std::abs(maxValue));
            const double roundingError = epsilon * (2 * magnitude + 4 * (maxValue - minValue));
            if (!isInteger) return roundingError;
            return isDouble ? 1 : std::max(roundingError, 1.0);
        }
    };

    double getValue(Index index) const { return m_values.getValue(index); }

    bool hasNoCurvature(Index index) const {
        const double middle = getValue(index + 1);
        const double curvature = std::abs(getValue(index) - 2 * middle + getValue(index + 2));
        return curvature <= 1e-5 * std::abs(middle) || curvature == 1;
    }

    Range growRun(Index seed, const auto& isMember) const {
        Range run{seed, seed + 1};
        while (run.begin > 0 && isMember(getValue(run.begin - 1))) --run.begin;
        while (run.end < m_size && isMember(getValue(run.end))) ++run.end;
        return run;
    }

    Range growConstant(Index seed) const {
        return growRun(seed, [constant = getValue(seed)](double value) { return value == constant; });
    }

    Range growMissing(Index seed) const {
        return growRun(seed, [](double value) { return std::isnan(value); });
    }

    /// Adds the step from `index` to `index + 1`, unless it leaves the line.
    bool tryAddStep(Line& line, Index index) const {
        const double from = getValue(index);
        const double to = getValue(index + 1);
        const double step = to - from;
        if (!std::isfinite(step) || (step > 0 && line.minStep < 0) || (step < 0 && line.maxStep > 0)) return false;
        if (line.isInteger && (from != std::trunc(from) || to != std::trunc(to))) return false;
        Line longer = line;
        longer.minValue = std::min({line.minValue, from, to});
        longer.maxValue = std::max({line.maxValue, from, to});

        // Truncation to integers shortens the step that crosses zero by 1.
        const double largestStep = std::max(line.maxStep, -line.minStep);
        const bool isTruncated =
            line.isInteger && from * to <= 0 && std::abs(step) < largestStep && std::abs(step) >= largestStep - 2;
        if (!isTruncated) {
            longer.minStep = std::min(line.minStep, step);
            longer.maxStep = std::max(line.maxStep, step);
        }
        if (longer.maxStep - longer.minStep > longer.getTolerance(m_isDouble)) return false;
        line = longer;
        return true;
    }

    Line growLine(Index seed, Index minIndex) const {
        Line line{growConstant(seed)};
        if (line.range.size() > 1) line.minStep = line.maxStep = 0;
        line.minValue = line.maxValue = getValue(seed);
        for (Index index = seed; index < seed + kSeedLength; ++index) {
            const double value = getValue(index);
            // Large float32 values are integers whether or not they are counts.
            const bool mayBeCount = m_isDouble || std::abs(value) < 0x1p22;
            line.isInteger = line.isInteger && mayBeCount && value == std::trunc(value);
            line.isFloat32 = line.isFloat32 && value == static_cast<float>(value);
        }
        while (line.range.end < m_size && tryAddStep(line, line.range.end - 1)) ++line.range.end;
        while (line.range.begin > minIndex && tryAddStep(line, line.range.begin - 1)) --line.range.begin;
        return line;
    }

    bool isStraight(const Line& line) const {
        const Index first = line.range.begin + kChanceSamples;
        const Index last = line.range.end - 1 - kChanceSamples;
        const double firstValue = getValue(first);
        const double slope = (getValue(last) - firstValue) / (last - first);
        const bool crossesZero = line.isInteger && line.minValue < 0 && line.maxValue > 0;
        const double tolerance = line.getTolerance(m_isDouble) * (crossesZero ? 2 : 1);
        for (Index index = first; index <= last; ++index) {
            if (std::abs(getValue(index) - firstValue - slope * (index - first)) > tolerance) return false;
        }
        return true;
    }

    /// Whether the sample at `index` continues the recording that lies on its side `direction` (-1 or 1).
    bool continuesRecording(Index index, Index direction) const {
        const auto getStep = [&](Index position) {
            return std::abs(getValue(position + direction) - getValue(position));
        };
        const Range valid{0, m_size};
        double maxStep = 0;
        for (Index count = 1; count <= kMinFillSamples && valid.contains(index + (count + 1) * direction); ++count)
            maxStep = std::max(maxStep, getStep(index + count * direction));
        return maxStep > 0 && getStep(index) <= 2 * maxStep;
    }

    /// An interpolated line includes the recorded sample at each end, and a held value the one at its start.
    Range trimRecordedEnds(Range run) const {
        const bool isConstant = getValue(run.begin) == getValue(run.end - 1);
        if (isConstant && (getValue(run.begin) == 0 || run.size() <= m_minLength)) return run;
        return {run.begin + (continuesRecording(run.begin, -1) ? 1 : 0),
                run.end - (!isConstant && continuesRecording(run.end - 1, 1) ? 1 : 0)};
    }

    PagedValues& m_values;
    bool m_isDouble;
    Index m_size;
    Index m_minLength;
};

std::vector<Range> findRunsInSamples(const LazySamples& samples, Index minLength) {
    PagedValues values(samples);
    const bool isDouble = values.hasDoubles();
    std::vector<Range> runs = LinearRunFinder(values, isDouble, minLength).findRuns();
    // The type of lazy samples is known only once they have been read.
    if (values.hasDoubles() != isDouble) runs = LinearRunFinder(values, true, minLength).findRuns();
    return runs;
}

Index getRunLengthAt(std::span<const Range> runs, Index position) {
    const auto run = std::ranges::find_if(runs, [&](Range element) { return element.contains(position); });
    return run == runs.end() ? 0 : run->size();
}

/// Adds the fills around the boundary of two traces, if they abut or overlap. Only then are lazy samples read.
void addBoundaryFills(const FillCandidate& earlier, const FillCandidate& later, std::vector<Range>& earlierFills,
                      std::vector<Range>& laterFills) {
    const Trace& first = *earlier.trace;
    const Trace& second = *later.trace;
    const Index minLength = getMinFillLength(*first.rate);
    const Index end = first.length();
    const Index tailLength = getRunLengthAt(earlier.linearRuns, end - 1);
    const Index headLength = getRunLengthAt(later.linearRuns, 0);
    if (std::max(tailLength, headLength) < minLength / 2 || std::min(tailLength, headLength) >= minLength) return;
    const double distance = (getStartDifference(first, second) - first.secondsAt(end)) * *first.rate;
    if (distance > 0.5 || distance < -end || std::abs(*second.rate / *first.rate - 1) > 1e-4) return;

    const Index overlap = std::max<Index>(std::llround(-distance), 0);
    const Index margin = 2 * minLength + kMinFillSamples;
    const Range tail{std::max<Index>(end - margin, 0), end};
    const Range head{overlap, std::min(overlap + margin, second.length())};
    if (head.empty()) return;
    const Samples samples = Samples::concatenate(std::vector{first.samplesIn(tail), second.samplesIn(head)});
    for (const Range run : findRunsInSamples(samples, minLength)) {
        if (run.size() < minLength || run.end <= tail.size() || run.begin >= tail.size()) continue;
        earlierFills.push_back(run.movedBy(tail.begin));
        laterFills.push_back(run.movedBy(head.begin - tail.size()));
    }
}

/// `ranges` are sorted and disjoint. Returns the number of samples removed.
Index removeRanges(Trace& trace, std::span<const Range> ranges) {
    std::vector<Segment> segments;
    Index removedCount = 0;
    for (const Segment& segment : trace.segments) {
        Index begin = 0;
        const auto keepUpTo = [&](Index end) {
            if (end > begin) segments.push_back({segment.position + begin, segment.samples.slice({begin, end})});
        };
        for (const Range range : cropRanges(ranges, segment.range(), segment.position)) {
            keepUpTo(range.begin);
            begin = range.end;
            removedCount += range.size();
        }
        keepUpTo(segment.samples.size());
    }
    trace.segments = std::move(segments);
    return removedCount;
}

}  // namespace

Index getMinFillLength(double rate) { return std::clamp<double>(std::ceil(rate - 1e-3), kMinFillSamples, 0x1p40); }

std::vector<Range> findLinearRuns(const Trace& trace) {
    std::vector<Range> runs;
    if (!trace.rate || !trace.start) return runs;
    for (const Segment& segment : trace.segments) {
        for (const Range run : findRunsInSamples(segment.samples, getMinFillLength(*trace.rate)))
            runs.push_back(run.movedBy(segment.position));
    }
    return runs;
}

void removeFilledGaps(std::vector<FillCandidate> candidates, std::vector<std::string>& warnings) {
    if (std::ranges::all_of(candidates, [](const FillCandidate& candidate) { return candidate.linearRuns.empty(); }))
        return;
    std::ranges::stable_sort(candidates, {}, [](const FillCandidate& candidate) { return *candidate.trace->start; });
    std::vector<std::vector<Range>> fills(candidates.size());
    for (std::size_t index = 0; index < candidates.size(); ++index) {
        for (const Range run : candidates[index].linearRuns) {
            if (run.size() >= getMinFillLength(*candidates[index].trace->rate)) fills[index].push_back(run);
        }
        if (index > 0) addBoundaryFills(candidates[index - 1], candidates[index], fills[index - 1], fills[index]);
    }
    double seconds = 0;
    std::optional<UtcTime> firstTime;
    for (std::size_t index = 0; index < candidates.size(); ++index) {
        Trace& trace = *candidates[index].trace;
        const std::vector<Range> ranges = mergeRanges(std::move(fills[index]));
        if (ranges.empty()) continue;
        if (!firstTime) firstTime = trace.utcAt(std::max<Index>(ranges.front().begin, 0));
        seconds += removeRanges(trace, ranges) / *trace.rate;
    }
    if (!firstTime) return;
    warnings.push_back(concatText(candidates.front().trace->name, " is NaN, constant or a straight line for ",
                                  formatRounded(seconds, 9), " s in total, first at ", formatUtc(*firstTime),
                                  "; those samples are treated as gaps"));
}

void setSingleMissingSample(Trace& trace) { trace.segments = {{0, Samples(std::vector<float>{NAN})}}; }

std::vector<Trace> removeFilledGapsByName(std::vector<Trace> traces, std::vector<std::string>& warnings) {
    const auto isDated = [](const Trace& trace) { return trace.start && trace.rate; };
    std::vector<std::vector<Range>> linearRuns(traces.size());
    tbb::parallel_for(std::size_t{0}, traces.size(),
                      [&](std::size_t index) { linearRuns[index] = findLinearRuns(traces[index]); });
    std::map<std::string_view, std::vector<FillCandidate>> channels;
    for (std::size_t index = 0; index < traces.size(); ++index) {
        if (isDated(traces[index])) channels[traces[index].name].push_back({&traces[index], linearRuns[index]});
    }
    for (auto& [name, channel] : channels) removeFilledGaps(std::move(channel), warnings);
    if (std::ranges::all_of(traces, [](const Trace& trace) { return trace.segments.empty(); })) {
        for (std::size_t index = 0; index < traces.size(); ++index) {
            if (!linearRuns[index].empty()) setSingleMissingSample(traces[index]);
        }
    }
    std::vector<Trace> remaining;
    for (std::size_t index = 0; index < traces.size(); ++index) {
        if (linearRuns[index].empty() || !traces[index].segments.empty()) remaining.push_back(std::move(traces[index]));
    }
    return remaining;
}

}  // namespace laglens
