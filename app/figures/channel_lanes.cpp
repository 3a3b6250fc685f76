#include "app/figures/channel_lanes.h"

#include <ranges>

#include "app/figures/detection_markers.h"
#include "app/figures/match_plots.h"
#include "compute/analyses/detection_catalog/stage/channel_lags.h"
#include "compute/analyses/detection_catalog/stage/detection_catalog.h"
#include "compute/analyses/scan/stage/matched_kernel.h"
#include "compute/backend/device_samples.h"
#include "compute/core/utc.h"

namespace laglens::figures {
namespace {

// In text lines.
constexpr double kMinLaneHeight = 1.5;
constexpr double kMinColumnWidth = 24;
constexpr double kLaneAxesHeight = 4.8;

Index getMaxPickLag(const project::Result& result) {
    const auto& lags = result.get<ScanOutput>()->channelLags;
    return lags ? lags->maxLag : 0;
}

/// How many lanes are legible in one column. An export cannot be scrolled, so it has all of them.
Index getLegibleLaneCount(const SceneContext& context, Index laneCount) {
    if (!context.edit) return laneCount;
    return std::clamp<Index>((context.detailSize.height() - kLaneAxesHeight) / kMinLaneHeight, 1, laneCount);
}

Index getLaneColumnCount(const SceneContext& context, Index laneCount) {
    if (!context.edit) return std::min<Index>(divideRoundingUp(laneCount, 6), 3);
    return std::clamp<Index>(context.detailSize.width() / kMinColumnWidth, 1,
                             divideRoundingUp(laneCount, getLegibleLaneCount(context, laneCount)));
}

/// The kernel starts at `kernelStart` and has the window's RMS, so that it is visible however poorly it matches. The
/// margins are clipped, so that a larger arrival there does not flatten the window.
Overlay::Lane makeLaneSeries(const ChannelLanesPlot::Lane& lane, double step, double kernelStart, double sign) {
    using Series = widgets::SeriesLayer::Series;
    const Samples window = lane.signal.slice(Range{0, lane.waveform.size()}.movedBy(lane.margin));
    widgets::Extent limits = widgets::Extent::makeEmpty();
    for (const double value : window.toDoubles()) limits.include(value);
    Series signal = Series::fromSamples(lane.name, widgets::ColorRole::Signal, lane.signal, -lane.margin * step, step);
    for (QPointF& point : signal.points) point.setY(limits.withPadding(0.15).clamp(point.y()));
    const LinearFit fit = LinearFit::compute(window, lane.waveform, sign);
    return {lane.name,
            {std::move(signal),
             Series::fromSamples(QObject::tr("%1 kernel").arg(lane.name), widgets::ColorRole::Kernel, lane.waveform,
                                 kernelStart, step, fit.rmsGain != 0 ? fit.rmsGain : 1, fit.rmsOffset)}};
}

widgets::Handle makePickHandle(const SceneContext& context, const project::Result& result, Index row,
                               const MatchPick& pick, UtcTime windowStart, double lane) {
    widgets::Handle handle{.orientation = Qt::Vertical,
                           .value = secondsBetween(windowStart, pick.time),
                           .colorRole = pick.status == MatchPick::Status::Manual ? widgets::ColorRole::Accent
                                        : pick.isInCatalog()                     ? widgets::ColorRole::Accepted
                                                                                 : widgets::ColorRole::Limit,
                           .lane = widgets::Extent::fromCentre(lane, 0.9)};
    if (!context.edit) return handle;
    handle.onMove = [&context, result, row, pick, windowStart](double seconds) {
        const UtcTime time = std::chrono::round<std::chrono::microseconds>(addSeconds(windowStart, seconds).value());
        context.edit(QObject::tr("Move a pick"), [&](project::Document& document) {
            project::setPickEdit(document, result, row, {(*result.traces)[pick.trace].name, pick.phase, time});
        });
    };
    return handle;
}

QString formatMatchTitle(const project::Result& result, Index row, std::span<const MatchPick> picks) {
    const ScanOutput& output = *result.get<ScanOutput>();
    const Event event = makeMatchEvent(result, row, picks);
    const QString score = QObject::tr("Score %1").arg(widgets::formatDisplayNumber(*event.score, 3));
    if (event.magnitude)
        return QObject::tr("%1, magnitude %2")
            .arg(score, widgets::useUnicodeMinus(QString::number(*event.magnitude, 'f', 2)));
    const double ratio = output.details.empty() || output.details[row].match.channels.empty()
                             ? event.amplitudeRatio.value_or(NAN)
                             : output.details[row].match.amplitudeRatio;
    return std::isnan(ratio) ? score
                             : QObject::tr("%1, amplitude ratio %2").arg(score, widgets::formatDisplayNumber(ratio, 3));
}

}  // namespace

bool ChannelLanesPlot::appliesTo(const project::Result& result, Index row) {
    return getMatchedKernel(*result.get<ScanOutput>(), row).channels.size() > 1 || !listMatchPicks(result, row).empty();
}

ChannelLanesPlot::Match ChannelLanesPlot::loadMatch(const project::Result& result, Index row) {
    const KernelEntry& entry = result.kernels->entry(result.get<ScanOutput>()->detections[row].kernel);
    Match match{.step = 1 / result.traces->front().rate.value_or(1)};
    for (const KernelChannel& channel : entry.kernel.channels)
        match.lanes.push_back({widgets::toDisplayText(channel.trace), channel.waveform});
    for (const MatchedChannel& channel : getMatchedChannels(result, row)) {
        const Trace& trace = (*result.traces)[channel.trace];
        Lane& lane = match.lanes[channel.kernelChannel];
        lane.name = widgets::toDisplayText(trace.name);
        lane.margin = std::max(channel.positions.size() / 8, getMaxPickLag(result)) + 2;
        lane.signal = trace.samplesIn({channel.positions.begin - lane.margin, channel.positions.end + lane.margin});
        lane.start = trace.utcAt(channel.positions.begin);
        lane.score = channel.score;
    }
    for (const auto& [lane, pick] : std::views::zip(match.lanes, entry.picks)) {
        if (!pick) continue;
        if (!pick->phase.empty()) lane.name += ' ' + widgets::toDisplayText(pick->phase);
        lane.pickOffset = pick->offsetSeconds;
    }
    for (const Lane& lane : match.lanes) {
        match.times.include(-lane.margin * match.step);
        match.times.include((lane.waveform.size() + lane.margin) * match.step);
    }
    return match;
}

widgets::Axis ChannelLanesPlot::makeLaneAxis(const SceneContext& context, Index lanesPerColumn) {
    // An export leaves the view's zoom alone.
    const auto zoom = context.edit ? m_laneZoom : std::make_shared<widgets::Zoom>();
    const Index legibleCount = getLegibleLaneCount(context, lanesPerColumn);
    zoom->setLimits({-0.5, lanesPerColumn - 0.5}, 1, {-0.5, legibleCount - 0.5});
    const bool isResized = context.edit && std::exchange(m_legibleLaneCount, legibleCount) != legibleCount;
    if (isResized) zoom->resetToDefault();
    if (context.edit &&
        (std::exchange(m_revealedChannel, context.currentChannel) != context.currentChannel || isResized))
        zoom->ensureItemVisible(context.currentChannel % lanesPerColumn);
    widgets::Axis axis = widgets::Axis::fromZoom(widgets::Axis::Kind::Categorical, zoom, {});
    axis.reversed = true;
    return axis;
}

widgets::Figure ChannelLanesPlot::buildFigure(SceneContext& context, const project::Result& result, Index row) {
    const ScanOutput& output = *result.get<ScanOutput>();
    const Detection& detection = output.detections[row];
    widgets::Figure figure;
    const auto match = m_match.get(figure.tasks,
                                   {result.traces, result.kernels, output.scans[getScanIndex(output, row)].overview,
                                    detection.kernel, detection.peak.position, getMaxPickLag(result)},
                                   [result, row](const Job&) { return loadMatch(result, row); });
    if (!match) return makeMessageFigure({}, figure.tasks);
    const project::Review* review = project::findReview(context.document, result, row);
    const std::vector<MatchPick> picks =
        listMatchPicks(result, row, review ? std::span<const PickEdit>(review->picks) : std::span<const PickEdit>());

    const Index laneCount = std::ssize(match->lanes);
    const Index lanesPerColumn = divideRoundingUp(laneCount, getLaneColumnCount(context, laneCount));
    const widgets::Axis laneAxis = makeLaneAxis(context, lanesPerColumn);
    m_timeZoom->setLimits(match->times, match->step);
    std::vector<widgets::Pane>& panes = figure.rows.emplace_back().panes;
    for (Index first = 0; first < laneCount; first += lanesPerColumn) {
        const Index count = std::min(lanesPerColumn, laneCount - first);
        widgets::Pane pane{
            .name = first == 0 ? QObject::tr("Match") : QObject::tr("Match %1").arg(panes.size() + 1),
            .x = makeSecondsAxis(QObject::tr("Time in the window"), result.traces->front().rate, m_timeZoom),
            .y = laneAxis,
            .title = " ",
            // The previous match is displayed while this one loads.
            .isStale = m_match.isStale() && needsReading(*result.traces)};
        std::vector<Overlay::Lane> series(count);
        QStringList labels;
        for (Index index = 0; index < count; ++index) {
            const Lane& lane = match->lanes[first + index];
            labels << lane.name + "  " +
                          (std::isnan(lane.score) ? QObject::tr("none")
                                                  : widgets::useUnicodeMinus(QString::number(lane.score, 'f', 2)));
            if (laneAxis.range.intersection(widgets::Extent::fromCentre(index, 1)).empty()) continue;
            double kernelStart = 0;
            const auto pick = std::ranges::find(picks, first + index, &MatchPick::channel);
            if (pick != picks.end() && lane.start && !m_match.isStale()) {
                pane.handles.push_back(makePickHandle(context, result, row, *pick, *lane.start, index));
                if (pick->isInCatalog()) kernelStart = pane.handles.back().value - lane.pickOffset;
            }
            series[index] = makeLaneSeries(lane, match->step, kernelStart, detection.peak.score);
        }
        pane.addLayer(widgets::SeriesLayer(Overlay::stackLanes(std::move(series))));
        pane.y.getItemName = [labels](Index index) { return labels.value(index); };
        if (context.edit && !picks.empty() && Range{first, first + count}.contains(context.currentChannel))
            pane.y.currentItem = context.currentChannel - first;
        pane.onClick = [&context, first, count](QPointF point, const widgets::Geometry&) {
            context.currentChannel = first + roundToItemIndex(point.y(), count);
        };
        panes.push_back(std::move(pane));
    }
    panes.front().title = formatMatchTitle(result, row, picks);
    if (laneAxis.range.span() < lanesPerColumn - 0.5) {
        panes.back().title =
            panes.back().title.trimmed() + (panes.size() == 1 ? "; " : "") + QObject::tr("Shift+D for more");
    } else if (!picks.empty()) {
        panes.back().legend = {{QObject::tr("pick"), widgets::ColorRole::Accepted},
                               {QObject::tr("moved"), widgets::ColorRole::Accent},
                               {QObject::tr("left out"), widgets::ColorRole::Limit}};
    }
    return figure;
}

}  // namespace laglens::figures
