#include "app/figures/class_colors.h"
#include "app/figures/detection_markers.h"
#include "app/figures/edit_handles.h"
#include "app/figures/scan_scene.h"
#include "compute/analyses/scan/stage/network_signal.h"
#include "compute/analyses/scan/stage/scan_input_views.h"
#include "widgets/layers/heat_map_layer.h"

namespace laglens::figures {
namespace {

constexpr Index kHistogramBinCount = 200;

bool isPearson(const TraceScan& scan) { return scan.surface.score == Score::Pearson; }

/// Draws the moving threshold as steps. The handles then show the threshold of the entire record or its minimum, and
/// are dimmed.
void addMovingThreshold(widgets::Pane& pane, const TraceScan::KernelSummary& scores, widgets::UniformCells positions,
                        Polarity polarity) {
    const auto& steps = scores.movingThreshold;
    if (steps.empty()) return;
    std::vector<QLineF> lines;
    std::vector<QLineF> verticalLines;
    for (std::size_t step = 0; step < steps.size(); ++step) {
        const double from = positions.centre(steps[step].first);
        const double to = positions.centre(step + 1 < steps.size() ? steps[step + 1].first : positions.count);
        for (const double sign : {1, -1}) {
            if (polarity == (sign > 0 ? Polarity::Negative : Polarity::Positive)) continue;
            const double threshold = sign * steps[step].second;
            lines.emplace_back(from, threshold, to, threshold);
            if (step > 0) verticalLines.emplace_back(from, sign * steps[step - 1].second, from, threshold);
        }
    }
    pane.addLayer(widgets::SegmentLayer({}, std::move(verticalLines), widgets::ColorRole::Limit));
    pane.addLayer(widgets::SegmentLayer(QObject::tr("threshold"), std::move(lines), widgets::ColorRole::Limit));
    for (widgets::Handle& handle : pane.handles) handle.colorRole = widgets::ColorRole::Frame;
}

double getRowMaxMagnitude(const SurfaceBins& bins, Index row) {
    float maxMagnitude = 0;
    for (const Bin& bin : bins.row(row)) maxMagnitude = std::max({maxMagnitude, bin.maximum, -bin.minimum});
    return maxMagnitude > 0 && std::isfinite(maxMagnitude) ? maxMagnitude : 1;
}

}  // namespace

double ScanScene::HeatMapData::getScoreRange() const {
    return isPearson(scan()) ? roundScoreLimit(surface.maxMagnitude()) : surface.maxMagnitude();
}

void ScanScene::shadeExcludedRanges(widgets::Pane& pane, std::optional<Index> kernel) const {
    const SurfaceOptions& options = m_latestHeatMap->scan().surface;
    const Signal& signal = m_latestHeatMap->scanInput().signal;
    const Index padding = getLeadingPadding(m_latestHeatMap->scanInput());
    Trace trace = *std::ranges::max_element(signal.traces(), {}, &Trace::length);
    trace.moveBy(-padding);
    std::vector<widgets::BoxLayer::Box> boxes;
    const auto shade = [&](Range range, widgets::Extent rows) {
        range = range.movedBy(-padding).intersection({0, trace.length()});
        if (!range.empty()) boxes.push_back({timeline().mapPositionsToTimes(trace, range), rows});
    };
    shade({0, options.range.begin}, widgets::BoxLayer::kUnbounded);
    shade({options.range.end, signal.length()}, widgets::BoxLayer::kUnbounded);
    for (const Range range : options.excluded) shade(range, widgets::BoxLayer::kUnbounded);
    const bool hasKernelRows = pane.y.zoom == m_kernelZoom;
    for (const auto& [excludedKernel, ranges] : options.excludedByKernel) {
        if (!hasKernelRows && excludedKernel != kernel) continue;
        for (const Range range : ranges)
            shade(range,
                  hasKernelRows ? widgets::Extent::fromCentre(excludedKernel, 1) : widgets::BoxLayer::kUnbounded);
    }
    pane.addLayer(widgets::BoxLayer(std::move(boxes), {tr("excluded"), widgets::ColorRole::Limit, 0.13}));
}

void ScanScene::addMatchMarkers(widgets::Pane& pane, std::vector<widgets::PlotMarker> markers,
                                widgets::MarkerLayer::Shape shape) {
    const bool isUpToDate =
        m_completeResult && m_completeHeatMap->result.get<ScanOutput>() == m_completeResult->get<ScanOutput>();
    const auto currentMarker = std::ranges::find(markers, m_currentRow.value_or(-1), &widgets::PlotMarker::id);
    std::vector<widgets::PlotMarker> halo;
    if (isUpToDate && currentMarker != markers.end() && shape != widgets::MarkerLayer::Shape::Triangle)
        halo = {{currentMarker->x, currentMarker->y, NAN, widgets::ColorRole::Accent}};
    const widgets::MarkerLayer layer(shape == widgets::MarkerLayer::Shape::Triangle ? QString() : tr("match"),
                                     std::move(markers), shape);
    pane.addLayer(layer);
    pane.addLayer(widgets::MarkerLayer({}, std::move(halo), widgets::MarkerLayer::Shape::Halo));
    pane.onClick = [this, layer, isUpToDate, fallbackOnClick = pane.onClick](QPointF point,
                                                                             const widgets::Geometry& geometry) {
        const widgets::PlotMarker* marker = isUpToDate ? layer.findNearest(point, geometry) : nullptr;
        if (marker) return setCurrentRow(marker->id, 0);
        fallbackOnClick(point, geometry);
        updateSelectionFromContext();
    };
}

void ScanScene::markMatches(widgets::Pane& signal, Index kernel) {
    constexpr std::size_t kMaxBoxCount = 500;
    if (signal.y.kind == widgets::Axis::Kind::Categorical)
        return addMatchMarkers(signal, makeLaneMarkers(kernel), widgets::MarkerLayer::Shape::Dot);
    const project::Result& result = m_completeHeatMap->result;
    const double duration =
        result.kernels->dictionary[kernel].length() * timeline().getSampleCells(result.traces->front()).step;
    const widgets::Extent visibleRange = timeline().zoom()->visibleRange();
    const std::vector<widgets::PlotMarker> markers = makeDetectionMarkers(
        result, m_completeHeatMap->index, timeline(), {visibleRange.low - duration, visibleRange.high},
        {kernel, kernel + 1}, widgets::ColorRole::Kernel);
    addMatchMarkers(signal, markers, widgets::MarkerLayer::Shape::Triangle);
    // Boxes of a few pixels would only be bars that hide the spectrogram.
    const bool areBoxesLegible = duration > visibleRange.span() / 100 && markers.size() <= kMaxBoxCount;
    if (!context().showsSpectrogram || markers.empty() || !areBoxesLegible) return;

    std::vector<std::pair<widgets::Extent, widgets::Extent>> boxes;  // Times and band, which depend on the pitch.
    for (const widgets::PlotMarker& marker : markers) {
        const auto [times, band] = boxes.emplace_back(
            widgets::Extent{
                marker.x,
                marker.x + duration / (1 + result.get<ScanOutput>()->detections[marker.id].peak.pitchPercent / 100)},
            getMatchBand(result, marker.id));
        const bool hasVerdict =
            marker.colorRole == widgets::ColorRole::Accepted || marker.colorRole == widgets::ColorRole::Rejected;
        signal.addLayer(widgets::BoxLayer({{times, band}},
                                          {tr("match, score %1").arg(widgets::formatDisplayNumber(marker.value, 3)),
                                           hasVerdict ? marker.colorRole : widgets::ColorRole::Text, 0, true}));
    }
    if (result.get<ScanOutput>() != m_completeResult->get<ScanOutput>()) return;
    signal.onClick = [=, this, fallbackOnClick = signal.onClick](QPointF point, const widgets::Geometry& geometry) {
        const auto it = std::ranges::find_if(
            boxes, [&](const auto& box) { return box.first.contains(point.x()) && box.second.contains(point.y()); });
        it != boxes.end() ? setCurrentRow(markers[it - boxes.begin()].id, 0) : fallbackOnClick(point, geometry);
    };
}

void ScanScene::markCurrentMatch(widgets::Pane& signal, widgets::RenderTasks& tasks) {
    constexpr Index kMaxOverlayLength = 20000;
    if (!getCurrentTraceRange()) return;
    const bool isStacked = signal.y.kind == widgets::Axis::Kind::Categorical;
    std::vector<widgets::BoxLayer::Box> boxes;
    for (const MatchedChannel& channel : getMatchedChannels(*m_completeResult, *m_currentRow)) {
        if (isStacked ? !signal.y.range.contains(timeline().getLane(channel.trace))
                      : channel.trace != context().currentTrace)
            continue;
        const Trace& trace = (*m_completeResult->traces)[channel.trace];
        const widgets::Extent times = timeline().mapPositionsToTimes(trace, channel.positions);
        const bool isZoomedIn = times.span() > signal.x.range.span() / 40;
        if (isZoomedIn && !context().showsSpectrogram && channel.waveform.size() <= kMaxOverlayLength) {
            signalPanes().waveforms().overlayWaveform(signal, channel.trace, channel.positions.begin, channel.waveform,
                                                      tasks);
        } else {
            boxes.push_back({times, isStacked ? widgets::Extent::fromCentre(timeline().getLane(channel.trace), 1)
                                    : context().showsSpectrogram ? getMatchBand(*m_completeResult, *m_currentRow)
                                                                 : widgets::BoxLayer::kUnbounded});
        }
    }
    signal.addLayer(
        widgets::BoxLayer(std::move(boxes), {tr("chosen match"), widgets::ColorRole::Accent,
                                             context().showsSpectrogram ? 0.04 : 0.12, context().showsSpectrogram}));
}

widgets::Axis ScanScene::makeKernelAxis(const HeatMapData& heatMap) const {
    const Shared<std::vector<Index>> kernelIndices = heatMap.scanInput().kernelIndices;
    return makeItemAxis(m_kernelZoom, std::ssize(*kernelIndices), tr("Kernel"),
                        [kernels = heatMap.result.kernels, kernelIndices](Index row) {
                            return widgets::toDisplayText(kernels->dictionary[(*kernelIndices)[row]].name);
                        });
}

widgets::Pane ScanScene::makeSurfacePane(widgets::RenderTasks& tasks) {
    const HeatMapData& heatMap = *m_latestHeatMap;
    const Shared<KernelSet> kernels = heatMap.result.kernels;
    const Shared<std::vector<Index>> kernelIndices = heatMap.scanInput().kernelIndices;
    const Index kernelCount = std::ssize(*kernelIndices);
    widgets::Pane pane{.name = tr("Surface"), .y = makeKernelAxis(heatMap)};
    const widgets::ColorScale scale = widgets::ColorScale::create(
        heatMap.polarity(),
        (m_completeHeatMap && m_completeHeatMap->scan().surface.score == heatMap.scan().surface.score
             ? *m_completeHeatMap
             : heatMap)
            .getScoreRange(),
        m_colorZoom, tr("Score"));
    if (!heatMap.result.isComplete && m_completeHeatMap) {
        // The partial surface is drawn over the dimmed previous one.
        pane.addLayer(widgets::HeatMapLayer(m_completeHeatMap->surface.withoutTileRequests(), scale));
        pane.addLayer(widgets::BoxLayer({{}}, {.colorRole = widgets::ColorRole::Background, .opacity = 0.55}));
    }
    widgets::addHeatMap(pane, heatMap.surface, scale);
    pane.isStale = context().isStale && heatMap.result.isComplete;
    shadeExcludedRanges(pane, {});
    signalPanes().addTimeAxisAndSelection(pane, tasks);
    pane.onClick = [this, kernels, kernelIndices, kernelCount](QPointF point, const widgets::Geometry&) {
        context().selection.reset();
        context().currentKernelId = kernels->entry((*kernelIndices)[roundToItemIndex(point.y(), kernelCount)]).id;
    };
    if (kernelCount > 1 && context().edit) pane.y.currentItem = findCurrentSurfaceRow(heatMap);
    if (const Range rows = heatMap.surface.y().findOverlapping(pane.y.range);
        heatMap.result.isComplete && !rows.empty()) {
        addMatchMarkers(
            pane,
            makeDetectionMarkers(heatMap.result, heatMap.index, timeline(), timeline().zoom()->visibleRange(),
                                 {(*kernelIndices)[rows.begin], (*kernelIndices)[rows.end - 1] + 1},
                                 widgets::ColorRole::Text),
            widgets::MarkerLayer::Shape::Ring);
    }
    return pane;
}

widgets::Pane ScanScene::makeScorePane(widgets::RenderTasks& tasks) {
    const HeatMapData& heatMap = m_completeHeatMap ? *m_completeHeatMap : *m_latestHeatMap;
    const std::optional<Index> row = findCurrentSurfaceRow(heatMap);
    const double defaultMagnitude = isPearson(heatMap.scan()) || !row
                                        ? heatMap.getScoreRange()
                                        : getRowMaxMagnitude(*heatMap.scan().overview, *row);
    const double maxMagnitude = isPearson(heatMap.scan()) ? 1 : defaultMagnitude;
    const widgets::Extent range = widgets::Extent{-defaultMagnitude, defaultMagnitude}.withPadding(0.06);
    m_scoreZoom->setLimits(widgets::Extent{-maxMagnitude, maxMagnitude}.withPadding(0.06), maxMagnitude * 1e-3, range);
    widgets::Pane pane{.name = tr("Score"),
                       .y = widgets::Axis::fromZoom(widgets::Axis::Kind::Number, m_scoreZoom, tr("Score")),
                       .isStale = context().isStale};
    if (row) pane.addLayer(widgets::SurfaceRowLayer(heatMap.surface, *row, {tr("score"), widgets::ColorRole::Score}));
    if (!row && !context().isStale && context().findCurrentKernelEntry() &&
        !context().findCurrentKernelEntry()->enabled)
        pane.message = tr("This kernel is switched off.");
    shadeExcludedRanges(pane, row);
    signalPanes().addTimeAxisAndSelection(pane, tasks);
    pane.x.labelled = true;
    if (!row || !heatMap.result.isComplete) return pane;
    const Index kernel = (*heatMap.scanInput().kernelIndices)[*row];

    std::vector<widgets::PlotMarker> markers =
        makeDetectionMarkers(heatMap.result, heatMap.index, timeline(), timeline().zoom()->visibleRange(),
                             {kernel, kernel + 1}, widgets::ColorRole::Kernel);
    for (widgets::PlotMarker& marker : markers) marker.y = std::exchange(marker.value, NAN);
    addMatchMarkers(pane, std::move(markers), widgets::MarkerLayer::Shape::Dot);
    const KernelEntry& entry = heatMap.result.kernels->entry(kernel);
    const Traces& traces = *heatMap.result.traces;
    pane.legend = {{widgets::toDisplayText(entry.kernel.name) +
                        (traces.size() > 1 && heatMap.index < std::ssize(traces)
                             ? tr(" on %1").arg(widgets::toDisplayText(traces[heatMap.index].name))
                             : QString()),
                    widgets::ColorRole::Score}};
    const std::vector<widgets::Handle> selectionEdges = std::exchange(
        pane.handles,
        makeThresholdHandles(context(), entry, heatMap.scan().kernels[kernel], heatMap.polarity(), maxMagnitude));
    addMovingThreshold(pane, heatMap.scan().kernels[kernel], heatMap.surface.x(), heatMap.polarity());
    if (!context().edit) {
        const KernelSet& kernels = *heatMap.result.kernels;
        pane.legend.push_back(
            {tr("match"),
             ClassColors(kernels).findEntryColor(kernels.entryIndices[kernel]).value_or(widgets::ColorRole::Kernel),
             true});
    }
    if (!context().edit && !pane.handles.empty()) pane.legend.push_back({tr("threshold"), widgets::ColorRole::Limit});
    for (widgets::Handle& handle : pane.handles)
        handle.value = std::clamp(handle.value, std::min(-defaultMagnitude, pane.y.range.low),
                                  std::max(defaultMagnitude, pane.y.range.high));
    pane.sidePane = makeHistogramPane(pane, *row, range, tasks);
    pane.handles.insert(pane.handles.begin(), selectionEdges.begin(), selectionEdges.end());
    return pane;
}

std::shared_ptr<const widgets::Pane> ScanScene::makeHistogramPane(const widgets::Pane& scores, Index kernel,
                                                                  widgets::Extent range, widgets::RenderTasks& tasks) {
    widgets::Pane pane{.name = tr("Histogram"),
                       .x = widgets::Axis().withoutLabels(),
                       .y = scores.y.withoutLabels(),
                       .handles = scores.handles,
                       .hasGrid = false};
    pane.x.labelled = true;
    pane.x.name = tr("log count");
    for (widgets::Handle& handle : pane.handles) handle.label.clear();
    const HeatMapData& heatMap = *m_completeHeatMap;
    const auto histogram =
        m_histogram.get(tasks, {heatMap.scan().overview, kernel},
                        [scanInput = heatMap.scan().input, traces = heatMap.result.traces,
                         options = heatMap.scan().surface, kernel, range](const Job& job) {
                            return computeInputHistogram(*scanInput, *traces, options, kernel, {range.low, range.high},
                                                         kHistogramBinCount, job);
                        });
    if (histogram) pane.addLayer(widgets::HistogramLayer(histogram));
    pane.isStale = context().isStale;
    return std::make_shared<const widgets::Pane>(std::move(pane));
}

}  // namespace laglens::figures
