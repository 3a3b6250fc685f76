#include "app/figures/waveform_plot.h"

#include "app/figures/overlay.h"
#include "widgets/layers/label_layer.h"

namespace laglens::figures {

void WaveformPlot::addWaveform(widgets::Pane& pane, widgets::RenderTasks& tasks) {
    pane.y.name = tr("Amplitude");
    const auto currentEnvelope = m_envelopes.getVisibleMinMaxEnvelope(m_context.currentTrace, tasks);
    if (!currentEnvelope) return;
    const widgets::WaveformLayer layer =
        m_envelopes.makeWaveformLayer(currentEnvelope, {widgets::toDisplayText(currentEnvelope->trace().name)});
    pane.y.range = getLaneValueRange(currentEnvelope, 0.08);
    pane.addLayer(layer);
}

widgets::Extent WaveformPlot::getLaneValueRange(const std::shared_ptr<const widgets::Envelope>& envelope,
                                                double padding) const {
    constexpr Index kCellCount = 64;
    constexpr double kNoiseSpansPerLane = 3;
    const widgets::WaveformLayer layer = m_envelopes.makeWaveformLayer(envelope, {});
    const widgets::Extent view = m_timeline.zoom()->visibleRange();
    const widgets::Extent values = layer.computeValueRange(view).withPadding(padding);
    const AmplitudeScale& scale = m_context.amplitudeScale;
    if (scale.gain == 1 && !scale.followsNoise) return values;

    // The middle of a large event's range may lie far from the noise, so the lane is centred on a median cell.
    std::vector<widgets::Extent> cells;
    for (Index cell = 0; cell < kCellCount; ++cell) {
        const double width = view.span() / kCellCount;
        const widgets::Extent cellValues =
            layer.computeValueRange({view.low + cell * width, view.low + (cell + 1) * width});
        if (cellValues.span() > 0) cells.push_back(cellValues);
    }
    if (cells.empty()) return widgets::Extent::fromCentre(values.centre(), values.span() / scale.gain);
    const auto findMedian = [&](double (widgets::Extent::*getValue)() const) {
        const auto middle = cells.begin() + std::ssize(cells) / 2;
        std::ranges::nth_element(cells, middle, {}, getValue);
        return std::invoke(getValue, *middle);
    };
    const double span = scale.followsNoise ? kNoiseSpansPerLane * findMedian(&widgets::Extent::span) : values.span();
    return widgets::Extent::fromCentre(findMedian(&widgets::Extent::centre), span / scale.gain);
}

std::optional<widgets::Extent> WaveformPlot::getLaneClipRange(Index lane) const {
    return m_context.amplitudeScale.clips ? std::optional(widgets::Extent::fromCentre(lane, 0.96)) : std::nullopt;
}

void WaveformPlot::overlayWaveform(widgets::Pane& signal, Index trace, Index position, const Samples& waveform,
                                   widgets::RenderTasks& tasks) {
    const auto traceEnvelope = m_envelopes.getVisibleMinMaxEnvelope(trace, tasks);
    if (!traceEnvelope || isLazy(traceEnvelope->trace())) return;
    const LinearFit fit =
        LinearFit::compute(traceEnvelope->trace().samplesIn({position, position + waveform.size()}), waveform);
    widgets::DenseCurveLayer::Style style{tr("kernel"), widgets::ColorRole::Kernel, 0.85, fit.gain, fit.offset};
    if (signal.y.kind == widgets::Axis::Kind::Categorical) {
        const widgets::Extent values = getLaneValueRange(traceEnvelope);
        style.clip = getLaneClipRange(m_timeline.getLane(trace));
        style.offset = m_timeline.getLane(trace) - (style.offset - values.centre()) / values.span();
        style.gain /= -values.span();
    }
    const widgets::UniformCells cells = m_timeline.getSampleCells(traceEnvelope->trace());
    signal.addLayer(widgets::WaveformLayer(std::make_shared<const widgets::Envelope>(Trace::of({}, waveform)),
                                           cells.centre(position), cells.step, style));
}

void WaveformPlot::addLanes(widgets::Pane& pane, widgets::RenderTasks& tasks) {
    const Shared<Traces> traces = m_context.result.traces;
    constexpr double kMaxVisibleLanes = 64;
    widgets::Zoom& zoom = *m_timeline.laneZoom();
    if (zoom.visibleRange().span() > kMaxVisibleLanes)
        zoom.setVisibleRange(widgets::Extent::fromCentre(zoom.visibleRange().centre(), kMaxVisibleLanes));
    pane.y = widgets::Axis::fromZoom(widgets::Axis::Kind::Categorical, m_timeline.laneZoom(), {});
    pane.y.reversed = true;
    if (m_context.edit) pane.y.currentItem = m_timeline.getLane(m_context.currentTrace);
    pane.y.getItemName = [traces, layout = m_timeline.getLaneLayout()](Index item) {
        return widgets::toDisplayText((*traces)[layout->getTrace(roundToItemIndex(item, std::ssize(*traces)))].name);
    };
    const Range lanes = m_timeline.getVisibleLanes();
    if (lanes.size() < std::ssize(*traces)) pane.y.name = tr("%1 of %2").arg(lanes.size()).arg(traces->size());
    const KernelEntry* entry = m_context.findCurrentKernelEntry();
    std::vector<widgets::PlotLabel> sortKeys;
    for (Index lane = lanes.begin; lane < lanes.end; ++lane) {
        if (const QString key = m_timeline.getLaneLayout()->formatSortKey(lane); !key.isEmpty())
            sortKeys.push_back(
                {{m_timeline.zoom()->visibleRange().low, lane - 0.25}, key, widgets::ColorRole::SecondaryText});
        const auto trace = m_envelopes.getVisibleMinMaxEnvelope(m_timeline.getLaneTrace(lane), tasks);
        if (!trace) continue;
        const widgets::Extent values = getLaneValueRange(trace);
        const double gain = -1 / values.span();
        pane.addLayer(m_envelopes.makeWaveformLayer(
            trace, {widgets::toDisplayText(trace->trace().name), widgets::ColorRole::Signal,
                    m_timeline.getLaneTrace(lane) == m_context.currentTrace || !m_context.edit ||
                            (entry && entry->kernel.channels.size() > 1)
                        ? 1
                        : 0.65,
                    gain, lane - gain * values.centre(), getLaneClipRange(lane)}));
    }
    if (!sortKeys.empty()) pane.addLayer(widgets::LabelLayer(std::move(sortKeys)));
}

}  // namespace laglens::figures
