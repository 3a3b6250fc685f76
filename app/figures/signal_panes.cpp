#include "app/figures/signal_panes.h"

#include "app/figures/channel_image.h"
#include "app/figures/edit_handles.h"
#include "app/project/inputs/audio_inputs.h"
#include "compute/backend/device_samples.h"

namespace laglens::figures {

void SignalPanes::update() {
    m_timeline.update();
    m_envelopes.update();
    if (m_context.result.traces->empty()) return;
    updateDefaultView();
    const project::Document& document = m_context.result.document;
    const bool scansSpectrogram = (document.analysis == Analysis::Scan || document.analysis == Analysis::Discover) &&
                                  document.parameters.text("features") == "spectrogram";
    if (!std::exchange(m_scansSpectrogram, scansSpectrogram) && scansSpectrogram) m_context.showsSpectrogram = true;
}

void SignalPanes::updateDefaultView() {
    const project::Result& result = m_context.result;
    if (!m_context.edit || !result.inputs) return;
    const Analysis analysis = result.document.analysis;
    const bool searchesAudio =
        (analysis == Analysis::Scan || analysis == Analysis::Discover) && project::areInputsAudio(result);
    if (std::exchange(m_hasDefaultView, searchesAudio) == searchesAudio) return;
    m_context.showsSpectrogram = searchesAudio;
    if (searchesAudio) m_spectrogram.zoomToLoadableRange();
}

ChannelImagePlot& SignalPanes::getChannelImage() {
    if (!m_channelImage) m_channelImage = std::make_shared<ChannelImagePlot>();
    return *m_channelImage;
}

bool SignalPanes::showsChannelImage() const {
    const bool areWaveformsLegible = m_timeline.getVisibleLanes().size() <= kMaxWaveformChannelCount;
    return !m_context.showsSpectrogram && usesChannelImage(m_context) &&
           (m_context.traceView == TraceView::Image || !areWaveformsLegible);
}

std::optional<widgets::Figure> SignalPanes::buildArrayKernelFigure() {
    const KernelEntry* entry = m_context.findCurrentKernelEntry();
    if (entry == nullptr || !isArrayKernel(entry->kernel)) return {};
    return getChannelImage().buildKernelFigure(m_context, *entry);
}

void SignalPanes::markPicks(widgets::Pane& pane, bool isStacked, widgets::RenderTasks& tasks) {
    const project::Result& result = m_context.result;
    const auto hasPicks = [](const KernelEntry& entry) { return !entry.picks.empty(); };
    if (!m_context.showsPicks || (result.picks->empty() && std::ranges::none_of(result.kernels->entries, hasPicks)))
        return;
    const auto picks = m_stationPicks.get(tasks, {result.picks, result.kernels},
                                          [result](const Job&) { return StationPicks(result); });
    if (!picks || result.traces->empty()) return;
    std::vector<PickMark> marks;
    const Range lanes = m_timeline.getVisibleLanes();
    for (Index lane = lanes.begin; isStacked && lane < lanes.end; ++lane)
        picks->appendVisibleMarks((*result.traces)[m_timeline.getLaneTrace(lane)], m_timeline, lane - 0.45, lane + 0.45,
                                  marks);
    if (!isStacked)
        picks->appendVisibleMarks(*m_timeline.currentTrace(), m_timeline, pane.y.range.high, pane.y.range.low, marks);
    addPickMarks(pane, marks);
}

void SignalPanes::addKernelRegionBoxes(widgets::Pane& pane, bool isStacked) {
    const KernelEntry* entry = m_context.findCurrentKernelEntry();
    if (!entry || !entry->trace || !m_context.edit) return;
    const Traces& traces = *m_context.result.traces;
    const Kernel& kernel = entry->kernel;
    const widgets::Extent cut = m_timeline.mapPositionsToTimes(traces[*entry->trace], entry->positions);
    const double step = m_timeline.getSampleCells(*m_timeline.currentTrace()).step;
    const bool isSpectrogramTemplate = m_scansSpectrogram && m_context.showsSpectrogram && kernel.band;
    std::vector<widgets::BoxLayer::Box> boxes;
    Index trace = *entry->trace;
    for (const KernelChannel& channel : kernel.channels) {
        if (kernel.channels.size() > 1) {
            // The channels of an array are in order, so the search starts at the previous one.
            auto position = std::ranges::find(traces.begin() + trace, traces.end(), channel.trace, &Trace::name);
            if (position == traces.end()) position = std::ranges::find(traces, channel.trace, &Trace::name);
            if (position == traces.end()) continue;
            trace = position - traces.begin();
        }
        const double start = cut.low + channel.offset - kernel.channels.front().offset;
        const widgets::Extent rows = isStacked               ? widgets::Extent::fromCentre(m_timeline.getLane(trace), 1)
                                     : isSpectrogramTemplate ? widgets::Extent{kernel.band->first, kernel.band->second}
                                                             : widgets::BoxLayer::kUnbounded;
        if (isStacked || trace == m_context.currentTrace)
            boxes.push_back({{start, start + channel.waveform.size() * step}, rows});
    }
    if (showsChannelImage()) return pane.addLayer(makeLaneOutline(std::move(boxes), widgets::ColorRole::Kernel));
    // Overlapping handles would be indistinguishable, and would obstruct selection.
    const bool isWideEnough = cut.span() > m_timeline.zoom()->visibleRange().span() / 40;
    if (isWideEnough && kernel.channels.size() == 1 && entry->trace == m_context.currentTrace)
        addTrimHandles(pane, m_context, *entry, cut, step);
    pane.addLayer(widgets::BoxLayer(std::move(boxes), {tr("kernel %1").arg(widgets::toDisplayText(kernel.name)),
                                                       widgets::ColorRole::Kernel, isWideEnough ? 0.1 : 0.3}));
}

widgets::Pane SignalPanes::makeSignalPane(widgets::RenderTasks& tasks) {
    m_timeline.updateDefaultRange();
    widgets::Pane pane{.name = tr("Signal")};
    const Index traceCount = std::ssize(*m_context.result.traces);
    const bool isSpectrogram = traceCount > 0 && m_context.showsSpectrogram;
    const bool isStacked = traceCount > 1 && !isSpectrogram;
    widgets::Extent selectedRows = widgets::BoxLayer::kUnbounded;
    const bool isImage = showsChannelImage();
    if (isStacked) {
        isImage ? getChannelImage().addSignalImage(pane, m_context, m_timeline, tasks)
                : m_waveforms.addLanes(pane, tasks);
        const Index currentLane = m_timeline.getLane(m_context.currentTrace);
        const Range lanes =
            m_context.selectedLanes.empty() ? Range{currentLane, currentLane + 1} : m_context.selectedLanes;
        selectedRows = {lanes.begin - 0.5, lanes.end - 0.5};
    } else if (isSpectrogram) {
        m_spectrogram.addSpectrogram(pane, m_scansSpectrogram, tasks);
        selectedRows = m_context.selectedBand.value_or(selectedRows);
    } else {
        m_waveforms.addWaveform(pane, tasks);
    }
    if (m_envelopes.hasLazyTraces() && !isSpectrogram && !isImage) {
        const bool isZoomedIn =
            m_envelopes
                .getTimeRangeToLoad(m_timeline.getVisibleLanes().size() * m_timeline.currentTrace()->rate.value_or(1))
                .has_value();
        if (!isZoomedIn && needsReading(*m_context.result.traces))
            pane.legend.push_back({tr("unfiltered envelope; zoom in for the waveform"), widgets::ColorRole::Signal});
        const auto displayedEnvelope =
            m_envelopes.getVisibleMinMaxEnvelope(m_timeline.getLaneTrace(m_timeline.getVisibleLanes().begin), tasks);
        pane.isStale = isZoomedIn && displayedEnvelope && isLazy(displayedEnvelope->trace());
    }
    addKernelRegionBoxes(pane, isStacked);
    markPicks(pane, isStacked, tasks);
    addTimeAxisAndSelection(pane, selectedRows, tasks);

    // A drag with a vertical component selects several traces, or a frequency band.
    pane.onDrag = [=, this, select = pane.onDrag, height = pane.y.range.span()](QPointF from, QPointF to) {
        select(from, to);
        if (isStacked) m_context.currentTrace = m_timeline.getLaneTrace(roundToItemIndex(from.y(), traceCount));
        if (m_context.document.analysis != Analysis::Scan) return;
        const widgets::Extent rows = widgets::Extent::fromEndpoints(from.y(), to.y());
        if (isStacked && rows.span() > 0.75)
            m_context.selectedLanes = {roundToItemIndex(rows.low, traceCount),
                                       roundToItemIndex(rows.high, traceCount) + 1};
        if (isSpectrogram && rows.span() > height / 25) m_context.selectedBand = rows;
    };
    pane.onClick = [this, traceCount, isStacked](QPointF point, const widgets::Geometry&) {
        if (isStacked) m_context.currentTrace = m_timeline.getLaneTrace(roundToItemIndex(point.y(), traceCount));
        m_context.selection.reset();
    };
    return pane;
}

void SignalPanes::shadeGaps(widgets::Pane& pane, Index trace, widgets::Extent rows, widgets::RenderTasks& tasks) {
    const auto fullEnvelope = m_envelopes.getMinMaxEnvelope(trace, tasks);
    if (!fullEnvelope) return;
    const Range visibleRange = m_timeline.mapTimesToPositions(fullEnvelope->trace(), m_timeline.zoom()->visibleRange());
    const std::vector<Range>& gapRanges = fullEnvelope->gaps();
    const Index minGapSpacing = visibleRange.size() / 4096;
    std::vector<widgets::BoxLayer::Box> gaps;
    for (auto gap = std::ranges::upper_bound(gapRanges, visibleRange.begin, {}, &Range::end);
         gap != gapRanges.end() && gap->begin < visibleRange.end;) {
        gaps.push_back({m_timeline.mapPositionsToTimes(fullEnvelope->trace(), *gap), rows});
        gap = std::ranges::upper_bound(gap + 1, gapRanges.end(), gap->end + minGapSpacing, {}, &Range::end);
    }
    pane.addLayer(widgets::BoxLayer(std::move(gaps), {tr("gap"), widgets::ColorRole::Rejected, 0.3}));
}

void SignalPanes::addTimeAxisAndSelection(widgets::Pane& pane, widgets::Extent selectedRows,
                                          widgets::RenderTasks& tasks) {
    pane.x = m_timeline.makeAxis().withoutLabels();
    if (const Range lanes = m_timeline.getVisibleLanes(); pane.y.zoom == m_timeline.laneZoom()) {
        // An image is blank in a gap.
        for (Index lane = showsChannelImage() ? lanes.end : lanes.begin; lane < lanes.end; ++lane)
            shadeGaps(pane, m_timeline.getLaneTrace(lane), widgets::Extent::fromCentre(lane, 1), tasks);
    } else {
        shadeGaps(pane, m_context.currentTrace, widgets::BoxLayer::kUnbounded, tasks);
    }
    if (m_context.selection) {
        const widgets::Extent selection = *m_context.selection;
        pane.addLayer(widgets::BoxLayer({{selection, selectedRows}},
                                        {tr("selection of %1 s").arg(widgets::formatDisplayNumber(selection.span())),
                                         widgets::ColorRole::Accent, 0.15, true}));
        for (const auto& [draggedEdge, fixedEdge] :
             {std::pair(selection.low, selection.high), std::pair(selection.high, selection.low)}) {
            pane.handles.push_back(
                {.orientation = Qt::Vertical,
                 .value = draggedEdge,
                 .onMove = [this, other = fixedEdge](
                               double time) { m_context.selection = widgets::Extent::fromEndpoints(time, other); },
                 .isVisible = false});
        }
    }
    pane.onDrag = [this](QPointF from, QPointF to) {
        m_context.selectTimeRange(widgets::Extent::fromEndpoints(from.x(), to.x()));
    };
    pane.onClick = [this](QPointF, const widgets::Geometry&) { m_context.selection.reset(); };
}

widgets::Figure SignalPanes::buildFigure() {
    if (!m_timeline.currentTrace()) return makeMessageFigure(m_context.placeholderText);
    widgets::Figure figure;
    widgets::Pane signal = makeSignalPane(figure.tasks);
    signal.x.labelled = true;
    figure.addRow(std::move(signal));
    return figure;
}

}  // namespace laglens::figures
