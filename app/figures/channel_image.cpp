#include "app/figures/channel_image.h"

#include <algorithm>
#include <cmath>

#include "compute/backend/device_samples.h"
#include "compute/core/utc.h"
#include "compute/pipeline/inputs/trace_stage.h"
#include "compute/pipeline/names.h"
#include "widgets/layers/heat_map_layer.h"

namespace laglens::figures {
namespace {

/// The multiple of a channel's RMS that has the strongest colour.
constexpr double kFullScaleRms = 4;

bool areChannelsOfOneArray(const std::string& first, const std::string& last) {
    return parseChannelIndex(first) && parseChannelIndex(last) &&
           first.substr(0, first.rfind(':')) == last.substr(0, last.rfind(':'));
}

widgets::Axis makeChannelAxis(const SceneContext& context, const Timeline& timeline) {
    const Shared<Traces> traces = context.result.traces;
    const bool isOneArray = areChannelsOfOneArray(traces->front().name, traces->back().name);
    auto axis = widgets::Axis::fromZoom(widgets::Axis::Kind::Categorical, timeline.laneZoom(), QObject::tr("Channel"));
    axis.reversed = true;
    if (context.edit) axis.currentItem = timeline.getLane(context.currentTrace);
    axis.getItemName = [traces, isOneArray, layout = timeline.getLaneLayout()](Index lane) {
        const Trace& trace = (*traces)[layout->getTrace(roundToItemIndex(lane, std::ssize(*traces)))];
        QString label = isOneArray ? formatChannelLabel(trace.name) : widgets::toDisplayText(trace.name);
        if (!trace.distance) return label;
        return QStringLiteral("%1 (%2 m)")
            .arg(label, widgets::useUnicodeMinus(QString::number(std::llround(*trace.distance))));
    };
    return axis;
}

}  // namespace

bool isArrayKernel(const Kernel& kernel) {
    return std::ssize(kernel.channels) > kMaxWaveformChannelCount &&
           areChannelsOfOneArray(kernel.channels.front().trace, kernel.channels.back().trace);
}

bool usesChannelImage(const SceneContext& context) {
    const Traces& traces = *context.result.traces;
    if (traces.size() < 2 || context.traceView == TraceView::Waveforms) return false;
    if (context.traceView == TraceView::Automatic) {
        // The rows of a matrix that these analyses compare are independent items.
        const Analysis analysis = context.result.document.analysis;
        const bool hasItems =
            analysis == Analysis::Match || analysis == Analysis::Pairs || analysis == Analysis::Matrix;
        const bool isArray =
            traces.front().distance || (!hasItems && areChannelsOfOneArray(traces.front().name, traces.back().name));
        if (!isArray || std::ssize(traces) <= kMaxWaveformChannelCount) return false;
    }
    return std::ranges::all_of(traces, [&](const Trace& trace) { return trace.rate == traces.front().rate; });
}

widgets::SegmentLayer makeLaneOutline(std::vector<widgets::BoxLayer::Box> boxes, widgets::ColorRole colorRole) {
    // A moveout gives every lane edges of its own, of which this many are drawn.
    constexpr Index kMaxEdgeCount = 128;
    std::ranges::stable_sort(boxes, {}, [](const widgets::BoxLayer::Box& box) { return box.y.low; });
    std::vector<QLineF> lines;
    if (boxes.empty()) return {{}, lines, colorRole};
    const auto addAcross = [&](widgets::Extent times, double y) { lines.emplace_back(times.low, y, times.high, y); };
    addAcross(boxes.front().x, boxes.front().y.low);
    addAcross(boxes.back().x, boxes.back().y.high);
    const Index step = divideRoundingUp(std::ssize(boxes), kMaxEdgeCount);
    for (Index index = 0; index < std::ssize(boxes); index += step) {
        const bool isLast = index + step >= std::ssize(boxes);
        const widgets::BoxLayer::Box& top = boxes[index];
        const widgets::BoxLayer::Box& bottom = isLast ? boxes.back() : boxes[index + step];
        const double bottomY = isLast ? bottom.y.high : bottom.y.low;
        lines.emplace_back(top.x.low, top.y.low, bottom.x.low, bottomY);
        lines.emplace_back(top.x.high, top.y.low, bottom.x.high, bottomY);
    }
    return {{}, std::move(lines), colorRole};
}

QString formatChannelLabel(const std::string& name) {
    return widgets::toDisplayText(parseChannelIndex(name) ? name.substr(name.rfind(':') + 1) : name);
}

WindowImage WindowImage::compute(const std::vector<KernelChannel>& channels, std::optional<double> rate,
                                 const Job& job) {
    const double earliest = std::ranges::min(channels, {}, &KernelChannel::offset).offset;
    std::vector<ImageRow> rows;
    rows.reserve(channels.size());
    QStringList labels;
    Index columnCount = 1;
    for (const KernelChannel& channel : channels) {
        rows.push_back({channel.waveform.empty() ? Trace() : Trace::of({}, channel.waveform),
                        std::llround((channel.offset - earliest) * rate.value_or(1)), true});
        columnCount = std::max(columnCount, rows.back().firstColumn + channel.waveform.size());
        labels << formatChannelLabel(channel.trace);
    }
    const auto columns = widgets::UniformCells::fromCentres(0, 1 / rate.value_or(1), columnCount);
    return {makeChannelSurface(std::move(rows), columns, job).withComputedOverview(job), labels};
}

widgets::Pane WindowImage::makePane(const QString& name, const QString& title, std::optional<double> rate,
                                    double gain) const {
    widgets::Pane pane{.name = name,
                       .x = makeSecondsAxis(QObject::tr("Time"), rate, surface.x().extent()),
                       .y = {.kind = widgets::Axis::Kind::Categorical,
                             .range = surface.y().extent(),
                             .name = QObject::tr("Channel"),
                             .reversed = true,
                             .getItemName = [names = labels](Index row) { return names.value(row); }},
                       .title = title,
                       .hasGrid = false};
    const auto range = widgets::Extent::fromCentre(0, 2 * kFullScaleRms / gain);
    pane.addLayer(
        widgets::HeatMapLayer(surface, {.axis = widgets::Axis::makeLinear(range, QObject::tr("Amplitude"), "RMS")}));
    return pane;
}

void ChannelImagePlot::addSignalImage(widgets::Pane& pane, const SceneContext& context, const Timeline& timeline,
                                      widgets::RenderTasks& tasks) {
    // Limits on the samples that are read from files, for the overview and for the tiles of one view.
    constexpr double kMaxOverviewSamples = 1 << 30;
    constexpr double kMaxViewSamples = 1 << 27;
    const Shared<Traces> traces = context.result.traces;
    std::vector<Index> traceByLane;
    for (Index lane = 0; context.laneOrder != LaneOrder::AsRead && lane < std::ssize(*traces); ++lane)
        traceByLane.push_back(timeline.getLaneTrace(lane));
    const double rate = traces->front().rate.value_or(1);
    const auto columns =
        widgets::UniformCells::fromCentres(0, 1 / rate, std::llround(timeline.zoom()->limits().high * rate));
    const auto origin = timeline.hasCommonClock() ? std::optional(timeline.makeAxis().origin) : std::nullopt;
    const auto surface = m_signal.get(tasks, {traces, traceByLane}, [=](const Job& job) {
        std::vector<ImageRow> rows;
        rows.reserve(traces->size());
        for (Index lane = 0; lane < std::ssize(*traces); ++lane) {
            const Trace& trace = (*traces)[traceByLane.empty() ? lane : traceByLane[lane]];
            rows.push_back(
                {trace, origin && trace.start ? std::llround(secondsBetween(*origin, *trace.start) * rate) : 0});
        }
        const widgets::Surface tiles = makeChannelSurface(std::move(rows), columns, job);
        const bool isTooLong = needsReading(*traces) && countTraceSamples(*traces) > kMaxOverviewSamples;
        return isTooLong ? tiles : tiles.withComputedOverview(job);
    });
    pane.y = makeChannelAxis(context, timeline);
    if (!surface) return;
    const double viewSampleCount = timeline.zoom()->visibleRange().span() * rate * timeline.getVisibleLanes().size();
    const bool isViewTooLong = viewSampleCount > kMaxViewSamples && needsReading(traces->front());
    if (isViewTooLong && surface->overview() == nullptr)
        pane.message = tr("Zoom in to see the channels of this long record.");
    const bool loadsTiles = !isViewTooLong && !m_signal.isStale();
    widgets::addHeatMap(pane, loadsTiles ? *surface : surface->withoutTileRequests(),
                        widgets::ColorScale::create(Polarity::Both, kFullScaleRms / context.amplitudeScale.gain,
                                                    m_colorZoom, tr("Amplitude"), "RMS"));
}

widgets::Figure ChannelImagePlot::buildKernelFigure(const SceneContext& context, const KernelEntry& entry) {
    widgets::Figure figure;
    const auto image = m_kernel.get(figure.tasks, {context.result.kernels, entry.id},
                                    [kernels = context.result.kernels, &kernel = entry.kernel](const Job& job) {
                                        return WindowImage::compute(kernel.channels, kernel.rate, job);
                                    });
    if (!image) return makeMessageFigure({}, figure.tasks);
    const QString title = QStringLiteral("%1: %2").arg(
        widgets::toDisplayText(entry.kernel.name),
        widgets::formatDisplayCount(std::ssize(entry.kernel.channels), tr("channel"), tr("channels")));
    figure.addRow(image->makePane(tr("Kernel"), title, entry.kernel.rate, context.amplitudeScale.gain));
    return figure;
}

}  // namespace laglens::figures
