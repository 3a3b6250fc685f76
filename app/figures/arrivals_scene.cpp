#include "app/figures/arrivals_scene.h"

#include "app/figures/record_section.h"

namespace laglens::figures {

void ArrivalsScene::update() {
    if (!context().result.isComplete) return;
    m_output = context().result.get<PairsOutput>();
    setItems(m_output->items, {});
    m_shifts.assign(itemCount(), NAN);
    double mean = 0;
    Index maxWindowLength = 1;
    for (Index item = 0, timedCount = 0; item < itemCount(); ++item) {
        m_shifts[item] = m_output->arrivals[item].time - items()->starts[item];
        if (!std::isnan(m_shifts[item])) mean += (m_shifts[item] - mean) / ++timedCount;
        maxWindowLength = std::max(maxWindowLength, items()->samples[item].windowRange().size());
    }
    for (double& shift : m_shifts) shift -= mean;
    const double step = 1 / items()->rate.value_or(1);
    const widgets::Extent window{0, maxWindowLength * step};
    m_timeZoom->setLimits(window.withPadding(0.5), 8 * step, window);
}

void ArrivalsScene::setCurrentRow(Index row, Index) {
    if (m_output) selectItem(roundToItemIndex(row, itemCount()));
}

widgets::Pane ArrivalsScene::makeItemPane(const QString& name, widgets::Axis x) {
    widgets::Pane pane{.name = name,
                       .x = std::move(x),
                       .y = makeOrderedItemAxis(rowZoom()),
                       .title = name,
                       .isStale = context().isStale};
    if (context().edit) pane.y.currentItem = firstItem();
    pane.onClick = [this](QPointF point, const widgets::Geometry&) {
        selectItem(roundToItemIndex(point.y(), itemCount()));
    };
    return pane;
}

widgets::Figure ArrivalsScene::buildFigure() {
    if (!m_output) return buildPlaceholderFigure();
    widgets::Figure figure{.rows = {{}}};
    m_envelopes.get(figure.tasks, {items()}, [items = items()](const Job&) {
        std::vector<std::shared_ptr<const widgets::Envelope>> envelopes;
        envelopes.reserve(items->samples.size());
        for (const PairItem& item : items->samples)
            envelopes.push_back(std::make_shared<const widgets::Envelope>(item.toTrace()));
        return envelopes;
    });
    const widgets::Axis time = makeSecondsAxis(tr("Time in the window"), items()->rate, m_timeZoom);
    const double step = 1 / items()->rate.value_or(1);
    for (const bool isAligned : {false, true}) {
        widgets::Pane pane = makeItemPane(isAligned ? tr("Aligned") : tr("As cut"), time);
        pane.y.labelled = !isAligned;
        addRecordSection(pane, itemCount(), [&, envelopes = m_envelopes.currentValue()](Index item) -> SectionLane {
            const bool hasArrival = !std::isnan(m_shifts[item]);
            return {envelopes ? (*envelopes)[item] : nullptr,
                    -items()->samples[item].windowRange().begin * step - (isAligned && hasArrival ? m_shifts[item] : 0),
                    step,
                    !hasArrival                  ? widgets::ColorRole::Rejected
                    : pane.y.currentItem == item ? widgets::ColorRole::Kernel
                                                 : widgets::ColorRole::Signal};
        });
        pane.y.range =
            widgets::Extent::fromCentre(pane.y.range.centre(), pane.y.range.span() + 0.9);  // For lanes that overlap.
        figure.rows[0].panes.push_back(std::move(pane));
    }
    return figure;
}

widgets::Figure ArrivalsScene::buildShiftsDetail() {
    if (!m_output) return makeMessageFigure({});
    std::vector<widgets::PlotMarker> markers;
    std::vector<QLineF> errorBars;
    widgets::Extent range = widgets::Extent::makeEmpty();
    for (Index item = 0; item < itemCount(); ++item) {
        if (std::isnan(m_shifts[item])) continue;
        const double sigma = std::isnan(m_output->arrivals[item].sigma) ? 0 : m_output->arrivals[item].sigma;
        markers.push_back(
            {static_cast<double>(item), m_shifts[item], static_cast<float>(sigma),
             item == firstItem() && context().edit ? widgets::ColorRole::Kernel : widgets::ColorRole::Signal});
        errorBars.emplace_back(item, m_shifts[item] - sigma, item, m_shifts[item] + sigma);
        range.include(errorBars.back().y1());
        range.include(errorBars.back().y2());
    }
    widgets::Pane pane{.name = tr("Shifts"),
                       .x = makeOrderedItemAxis(rowZoom()),
                       .y = makeSecondsAxis(tr("Shift"), items()->rate, range.withPadding(0.08)),
                       .title = tr("Arrival in the window, ± one sigma")};
    pane.addLayer(widgets::SegmentLayer({}, std::move(errorBars), widgets::ColorRole::Score));
    pane.addLayer(widgets::MarkerLayer(tr("shift"), std::move(markers), widgets::MarkerLayer::Shape::Dot));
    pane.onClick = [this](QPointF point, const widgets::Geometry&) {
        selectItem(roundToItemIndex(point.x(), itemCount()));
    };
    return {.rows = {{{pane}}}};
}

std::vector<Scene::DetailView> ArrivalsScene::listDetails() {
    return {{tr("Shifts"), [this] { return buildShiftsDetail(); }}, makeTracesDetail(), makeBandDetail()};
}

}  // namespace laglens::figures
