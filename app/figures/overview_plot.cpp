#include "app/figures/overview_plot.h"

#include "widgets/layers/marker_layers.h"

namespace laglens::figures {

widgets::Pane OverviewPlot::makeEventOverviewPane(widgets::RenderTasks& tasks) {
    constexpr Index kMaxOutlineCellCount = 2000;
    const std::vector<widgets::Extent>& events = m_timeline.getEvents();
    const Index eventCount = std::ssize(events);
    const Index currentEvent = m_timeline.getCurrentEvent();
    widgets::Pane pane{
        .name = tr("Overview"),
        .x = widgets::Axis::makeLinear({-0.5, eventCount - 0.5}, {}).withoutLabels(),
        .y = widgets::Axis::makeLinear({-1.1, 1.1}, {}).withoutLabels(),
        .title = tr("Event %1 of %2. Click one, or press [ and ].").arg(currentEvent + 1).arg(eventCount),
        .hasGrid = false};
    if (const auto envelope = m_envelopes.getMinMaxEnvelope(m_context.currentTrace, tasks)) {
        const widgets::WaveformLayer layer = m_envelopes.makeWaveformLayer(envelope, {});
        const Index cellCount = kMaxOutlineCellCount / eventCount;
        std::vector<widgets::BoxLayer::Box> outline;
        for (Index event = 0; event < eventCount && cellCount > 0; ++event) {
            const widgets::Extent values = layer.computeValueRange(events[event]).withPadding(0);
            const auto normalize = [&](double value) { return 2 * (value - values.centre()) / values.span(); };
            for (Index cell = 0; cell < cellCount; ++cell) {
                const auto getCell = [&](widgets::Extent range) {
                    return widgets::Extent::fromCentre(range.low + (cell + 0.5) * range.span() / cellCount,
                                                       range.span() / cellCount);
                };
                const widgets::Extent cellValues = layer.computeValueRange(getCell(events[event]));
                if (cellValues.empty()) continue;
                outline.push_back({getCell(widgets::Extent::fromCentre(event, 0.9)),
                                   {normalize(cellValues.low) - 0.04, normalize(cellValues.high) + 0.04}});
            }
        }
        pane.addLayer(widgets::BoxLayer(std::move(outline), {.colorRole = widgets::ColorRole::Score, .opacity = 0.6}));
    }
    pane.addLayer(
        widgets::BoxLayer({{widgets::Extent::fromCentre(currentEvent, 1)}}, {.opacity = 0.2, .outlined = true}));
    pane.onDrag = [this](QPointF, QPointF to) { m_timeline.showEvent(std::llround(to.x())); };
    pane.onClick = [onDrag = pane.onDrag](QPointF point, const widgets::Geometry&) { onDrag(point, point); };
    return pane;
}

widgets::Figure::Row OverviewPlot::makeOverviewRow(widgets::RenderTasks& tasks) {
    if (!m_timeline.getEvents().empty()) return {.panes = {makeEventOverviewPane(tasks)}, .fixedHeight = 1.6};
    const widgets::Extent fullRange = m_timeline.zoom()->limits();
    widgets::Pane pane{.name = tr("Overview"),
                       .x = m_timeline.makeAxis().withoutLabels(),
                       .y = widgets::Axis().withoutLabels(),
                       .hasGrid = false};
    pane.x.range = fullRange;
    pane.x.zoom = nullptr;
    if (const auto currentEnvelope = m_envelopes.getMinMaxEnvelope(m_context.currentTrace, tasks)) {
        const widgets::WaveformLayer layer = m_envelopes.makeWaveformLayer(
            currentEnvelope, {widgets::toDisplayText(currentEnvelope->trace().name), widgets::ColorRole::Score, 0.6});
        pane.y.range = layer.computeValueRange(fullRange).withPadding(0.05);
        pane.addLayer(layer);
    }
    if (m_timeline.zoom()->visibleRange() != fullRange)
        pane.addLayer(widgets::BoxLayer({{m_timeline.zoom()->visibleRange()}}, {.opacity = 0.2, .outlined = true}));
    pane.onDrag = [time = m_timeline.zoom()](QPointF, QPointF to) {
        time->setVisibleRange(widgets::Extent::fromCentre(to.x(), time->visibleRange().span()));
    };
    pane.onClick = [onDrag = pane.onDrag](QPointF point, const widgets::Geometry&) { onDrag(point, point); };
    return {.panes = {pane}, .fixedHeight = 1.6};
}

}  // namespace laglens::figures
