#include "app/figures/timeline.h"

#include "app/figures/channel_image.h"
#include "compute/core/utc.h"

namespace laglens::figures {
namespace {

constexpr double kDefaultLaneCount = 12;
constexpr double kMinVisibleSamples = 12;

/// Returns the earliest start if the traces cover about the same period. Recordings of separate events would be too
/// narrow to see on a common clock, so for them it returns nullopt and each starts at zero.
std::optional<UtcTime> findCommonOrigin(const Traces& traces) {
    if (traces.empty() || !std::ranges::all_of(traces, [](const Trace& trace) { return trace.start && trace.rate; }))
        return {};
    const UtcTime earliest = *std::ranges::min(traces, {}, &Trace::start).start;
    double maxDuration = 0;
    double maxStartOffset = 0;
    for (const Trace& trace : traces) {
        maxDuration = std::max(maxDuration, trace.secondsAt(trace.length()));
        maxStartOffset = std::max(maxStartOffset, secondsBetween(earliest, *trace.start));
    }
    return maxStartOffset <= 3 * maxDuration ? std::optional(earliest) : std::nullopt;
}

/// Merges the time ranges of segments into periods. Returns none unless there are several, and they cover under a
/// tenth of the time that they span.
std::vector<widgets::Extent> findSeparateEvents(std::vector<widgets::Extent> segments) {
    std::ranges::sort(segments, {}, &widgets::Extent::low);
    std::vector<widgets::Extent> periods;
    for (const widgets::Extent segment : segments) {
        if (periods.empty() || segment.low - periods.back().high > std::min(segment.span(), periods.back().span()) / 2)
            periods.push_back(segment);
        periods.back().include(segment.high);
    }
    double recordedSeconds = 0;
    for (const widgets::Extent period : periods) recordedSeconds += period.span();
    if (periods.empty() || 10 * recordedSeconds >= periods.back().high - periods.front().low) return {};
    return periods;
}

}  // namespace

void Timeline::update() {
    const Traces& traces = *m_context.result.traces;
    m_context.currentTrace = roundToItemIndex(m_context.currentTrace, std::ssize(traces));
    if (traces.empty()) return m_events.clear();
    m_origin = findCommonOrigin(traces);

    const double step = getSampleCells(traces.front()).step;
    double end = step;
    for (const Trace& trace : traces) end = std::max(end, mapPositionToTime(trace, trace.length()));
    std::vector<widgets::Extent> segments;
    for (const Trace& trace : m_origin ? std::span(traces) : std::span<const Trace>()) {
        for (const Segment& segment : trace.segments) segments.push_back(mapPositionsToTimes(trace, segment.range()));
    }
    const bool hadEvents = !m_events.empty();
    m_events = findSeparateEvents(std::move(segments));
    m_minSpan = kMinVisibleSamples * step;
    m_timeZoom->setLimits({0, end}, m_minSpan,
                          m_events.empty() ? widgets::Extent{0, end} : m_events[hadEvents ? getCurrentEvent() : 0]);
    const double traceCount = traces.size();
    m_laneZoom->setLimits(
        {-0.5, traceCount - 0.5}, 1,
        {-0.5,
         (traceCount <= 2 * kDefaultLaneCount || usesChannelImage(m_context) ? traceCount : kDefaultLaneCount) - 0.5});
}

const Shared<LaneLayout>& Timeline::getLaneLayout() const {
    const project::Result& result = m_context.result;
    const auto key =
        std::tie(result.traces, result.kernels, result.stations, m_context.currentKernelId, m_context.laneOrder);
    if (m_laneLayoutKey != key) {
        m_laneLayoutKey = key;
        m_laneLayout = makeShared(LaneLayout(result, m_context.findCurrentKernelEntry(), m_context.laneOrder));
    }
    return m_laneLayout;
}

Index Timeline::findNearestEvent(double time) const {
    const Index next = std::ranges::upper_bound(m_events, time, {}, &widgets::Extent::low) - m_events.begin();
    if (next == 0) return 0;
    return next == std::ssize(m_events) || time - m_events[next - 1].high < m_events[next].low - time ? next - 1 : next;
}

void Timeline::showEvent(Index index) {
    m_timeZoom->setLimits(m_timeZoom->limits(), m_minSpan, m_events[roundToItemIndex(index, std::ssize(m_events))]);
    m_timeZoom->resetToDefault();
}

void Timeline::ensureTimeVisible(double time) {
    if (!m_events.empty() && m_timeZoom->isAtDefault()) showEvent(findNearestEvent(time));
    m_timeZoom->ensureVisible({time, time});
}

void Timeline::updateDefaultRange() {
    if (!m_events.empty()) m_timeZoom->setLimits(m_timeZoom->limits(), m_minSpan, m_events[getCurrentEvent()]);
}

const Trace* Timeline::currentTrace() const {
    const Traces& traces = *m_context.result.traces;
    return traces.empty() ? nullptr : &traces[m_context.currentTrace];
}

double Timeline::getStartTime(const Trace& trace) const {
    return m_origin && trace.start ? secondsBetween(*m_origin, *trace.start) : 0;
}

widgets::Extent Timeline::mapPositionsToTimes(const Trace& trace, Range positions) const {
    return {mapPositionToTime(trace, positions.begin), mapPositionToTime(trace, positions.end)};
}

widgets::UniformCells Timeline::getSampleCells(const Trace& trace) const {
    return widgets::UniformCells::fromCentres(getStartTime(trace), 1 / trace.rate.value_or(1), trace.length());
}

Range Timeline::mapTimesToPositions(const Trace& trace, widgets::Extent times) const {
    const auto positionAt = [&](double time) -> Index {
        return std::llround(trace.positionAt(time - getStartTime(trace)));
    };
    return Range{positionAt(times.low), positionAt(times.high)}.intersection({0, trace.length()});
}

widgets::Axis Timeline::makeAxis() const {
    if (currentTrace() && !currentTrace()->rate)
        return widgets::Axis::fromZoom(widgets::Axis::Kind::Number, m_timeZoom, tr("Sample"));
    widgets::Axis axis = widgets::Axis::fromZoom(
        m_origin && m_context.showsUtc ? widgets::Axis::Kind::Utc : widgets::Axis::Kind::Elapsed, m_timeZoom,
        tr("Time"));
    axis.origin = m_origin.value_or(UtcTime());
    return axis;
}

Range Timeline::getVisibleLanes() const {
    return widgets::UniformCells::fromCentres(0, 1, std::ssize(*m_context.result.traces))
        .findOverlapping(m_laneZoom->visibleRange());
}

}  // namespace laglens::figures
