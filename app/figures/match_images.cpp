#include "app/figures/match_images.h"

#include <ranges>

#include "app/figures/detection_markers.h"
#include "app/figures/match_plots.h"
#include "compute/backend/device_samples.h"
#include "compute/pipeline/inputs/trace_loading.h"

namespace laglens::figures {

widgets::SegmentLayer makeMatchOutline(const project::Result& result, Index row, const Timeline& timeline) {
    std::vector<widgets::BoxLayer::Box> boxes;
    for (const MatchedChannel& channel : getMatchedChannels(result, row)) {
        boxes.push_back({timeline.mapPositionsToTimes((*result.traces)[channel.trace], channel.positions),
                         widgets::Extent::fromCentre(timeline.getLane(channel.trace), 1)});
    }
    return makeLaneOutline(std::move(boxes), widgets::ColorRole::Text);
}

MatchImagesPlot::Images MatchImagesPlot::computeImages(const project::Result& result, Index row, const Job& job) {
    const Kernel& kernel = result.kernels->dictionary[result.get<ScanOutput>()->detections[row].kernel];
    const std::vector<MatchedChannel> matchedChannels = getMatchedChannels(result, row);
    std::vector<TraceRanges> requests;
    requests.reserve(matchedChannels.size());
    for (const MatchedChannel& channel : matchedChannels)
        requests.push_back({&(*result.traces)[channel.trace], {channel.positions}});
    const Traces loaded = loadTraceRanges(requests, job.checkpoint);

    std::vector<KernelChannel> windows = kernel.channels;
    for (KernelChannel& window : windows) window.waveform = {};
    std::vector<widgets::PlotMarker> scores;
    for (const auto& [channel, trace] : std::views::zip(matchedChannels, loaded)) {
        windows[channel.kernelChannel].waveform = trace.samplesIn(channel.positions);
        scores.push_back(
            {channel.score, static_cast<double>(channel.kernelChannel), NAN, widgets::ColorRole::Score, 0, 0.5});
    }
    const std::optional<double> rate = result.traces->front().rate;
    return {WindowImage::compute(kernel.channels, rate, job), WindowImage::compute(windows, rate, job),
            makeShared(std::move(scores))};
}

widgets::Figure MatchImagesPlot::buildFigure(const SceneContext& context, const project::Result& result, Index row) {
    const ScanOutput& output = *result.get<ScanOutput>();
    const Detection& detection = output.detections[row];
    widgets::Figure figure;
    const auto images = m_images.get(figure.tasks,
                                     {result.traces, result.kernels, output.scans[getScanIndex(output, row)].overview,
                                      detection.kernel, detection.peak.position},
                                     [result, row](const Job& job) { return computeImages(result, row, job); });
    if (!images) return makeMessageFigure({}, figure.tasks);
    const std::optional<double> rate = result.traces->front().rate;
    const double gain = context.amplitudeScale.gain;
    const widgets::Pane kernel = images->kernel.makePane(
        QObject::tr("Kernel"), widgets::toDisplayText(result.kernels->dictionary[detection.kernel].name), rate, gain);
    widgets::Pane signal = images->signal.makePane(
        QObject::tr("Match"), QObject::tr("Match, score %1").arg(widgets::formatDisplayNumber(detection.peak.score, 3)),
        rate, gain);
    signal.x = kernel.x;
    signal.y = kernel.y.withoutLabels();
    // The previous match is displayed while this one loads.
    signal.isStale = m_images.isStale() && needsReading(*result.traces);
    widgets::Pane scores{.name = QObject::tr("Channel scores"),
                         .x = widgets::Axis::makeLinear({-1.05, 1.05}, QObject::tr("Score ±1")),
                         .y = signal.y};
    scores.addLayer(widgets::MarkerLayer(QObject::tr("score"), images->scores, widgets::MarkerLayer::Shape::Dot));
    constexpr double kMinWidthForScores = 45;  // In text lines.
    if (!context.edit || context.detailSize.width() >= kMinWidthForScores)
        signal.sidePane = std::make_shared<const widgets::Pane>(std::move(scores));
    figure.rows.push_back({{kernel, signal}});
    return figure;
}

}  // namespace laglens::figures
