#include "app/figures/item_scene.h"

#include <numeric>

#include "widgets/layers/marker_layers.h"

namespace laglens::figures {

widgets::Surface makeMatrixSurface(Index count, const std::function<float(Index, Index)>& valueAt, const Job& job) {
    const widgets::UniformCells cells = widgets::UniformCells::fromCentres(0, 1, count);
    const auto fill = [valueAt](Range columns, Range rows, float* values, const Job&) {
        for (Index row = rows.begin; row < rows.end; ++row) {
            for (Index column = columns.begin; column < columns.end; ++column) *values++ = valueAt(row, column);
        }
    };
    return widgets::Surface(widgets::Surface::Source::fromFillFunction(cells, cells, fill)).withComputedOverview(job);
}

void ItemScene::setItems(Shared<Items> items, std::vector<Index> order) {
    m_items = std::move(items);
    m_listSelectionName = getListSelectionName();
    if (std::ssize(order) != itemCount()) {
        order.resize(itemCount());
        std::iota(order.begin(), order.end(), 0);
    }
    m_order = std::make_shared<const std::vector<Index>>(std::move(order));
    m_firstItem = roundToItemIndex(m_firstItem, itemCount());
    m_secondItem = roundToItemIndex(m_secondItem, itemCount());
}

std::string ItemScene::getListSelectionName() const {
    if (!context().result.kernels->dictionary.empty()) return context().findCurrentKernelEntry()->kernel.name;
    return timeline().currentTrace() ? timeline().currentTrace()->name : std::string();
}

void ItemScene::updateSelectionFromContext() {
    if (!m_items || std::exchange(m_listSelectionName, getListSelectionName()) == getListSelectionName()) return;
    const auto it = std::ranges::find(m_items->names, m_listSelectionName);
    if (it != m_items->names.end()) selectItem(it - m_items->names.begin());
}

void ItemScene::selectPair(Index firstItem, Index secondItem) {
    setPair(firstItem, secondItem);
    const std::string& name = m_items->names[getListItem()];
    const project::Result& result = context().result;
    const auto kernel = std::ranges::find(result.kernels->dictionary, name, &Kernel::name);
    const auto trace = std::ranges::find(*result.traces, name, &Trace::name);
    if (kernel != result.kernels->dictionary.end())
        context().currentKernelId = result.kernels->entry(kernel - result.kernels->dictionary.begin()).id;
    if (trace != result.traces->end()) context().currentTrace = trace - result.traces->begin();
    m_listSelectionName = getListSelectionName();
}

void ItemScene::setPair(Index firstItem, Index secondItem) {
    m_firstItem = firstItem;
    m_secondItem = secondItem;
    m_rowZoom->ensureItemVisible(findDisplayIndex(firstItem));
    m_columnZoom->ensureItemVisible(findDisplayIndex(secondItem));
}

widgets::Axis ItemScene::makeOrderedItemAxis(const std::shared_ptr<widgets::Zoom>& zoom) const {
    return makeItemAxis(zoom, itemCount(), {}, [items = m_items, order = m_order](Index displayIndex) {
        return widgets::toDisplayText(items->names[(*order)[displayIndex]]);
    });
}

widgets::Pane ItemScene::makeMatrixPane(const QString& name, const std::shared_ptr<const widgets::Surface>& surface,
                                        const widgets::ColorScale& scale) {
    widgets::Pane pane{.name = name,
                       .x = makeOrderedItemAxis(m_columnZoom),
                       .y = makeOrderedItemAxis(m_rowZoom),
                       .title = name,
                       .zoomsBothAxes = true,
                       .isStale = context().isStale};
    widgets::addHeatMap(pane, surface ? *surface : widgets::Surface({}), scale);
    pane.addLayer(widgets::MarkerLayer(
        {}, {{static_cast<double>(findDisplayIndex(m_secondItem)), static_cast<double>(findDisplayIndex(m_firstItem))}},
        widgets::MarkerLayer::Shape::Halo));
    pane.onClick = [this](QPointF point, const widgets::Geometry&) {
        selectPair((*m_order)[roundToItemIndex(point.y(), itemCount())],
                   (*m_order)[roundToItemIndex(point.x(), itemCount())]);
    };
    return pane;
}

Overlay ItemScene::makeAlignedOverlay(const Items& items, Index firstItem, Index secondItem, Index lag, double score,
                                      const QString& title) {
    const Samples referenceSamples = items.samples[firstItem].windowSamples();
    const Index begin = items.samples[secondItem].windowRange().begin + lag;
    const Samples shiftedSamples =
        Trace::of({}, items.samples[secondItem].samples).samplesIn({begin, begin + referenceSamples.size()});
    const LinearFit fit = LinearFit::compute(referenceSamples, shiftedSamples, score);
    const double step = 1 / items.rate.value_or(1);
    const QString shiftedName =
        widgets::toDisplayText(items.names[secondItem]) + (fit.rmsGain < 0 ? tr(", inverted") : QString());
    return Overlay::create(
        title, makeSecondsAxis(tr("Time"), items.rate), widgets::Axis::makeLinear({}, tr("Amplitude")),
        {widgets::SeriesLayer::Series::fromSamples(widgets::toDisplayText(items.names[firstItem]),
                                                   widgets::ColorRole::Signal, referenceSamples, 0, step),
         widgets::SeriesLayer::Series::fromSamples(shiftedName, widgets::ColorRole::Kernel, shiftedSamples, 0, step,
                                                   fit.rmsGain, fit.rmsOffset)});
}

}  // namespace laglens::figures
