#include "app/figures/matrix_scene.h"

#include "widgets/layers/marker_layers.h"

namespace laglens::figures {

void MatrixScene::update() {
    if (!context().result.isComplete) return;
    const bool isFirstResult = !m_output;
    m_output = context().result.get<MatrixOutput>();
    setItems(m_output->items, m_output->order);
    if (isFirstResult) setCurrentRow(0, 2);
}

void MatrixScene::setCurrentRow(Index row, Index column) {
    if (!m_output) return;
    if (m_output->extremes) {
        if (row < std::ssize(*m_output->extremes))
            selectPair((*m_output->extremes)[row].first, (*m_output->extremes)[row].second);
        return;
    }
    // The square table's first column holds the names.
    const std::vector<Index>& order = m_output->order;
    selectPair(order[roundToItemIndex(row, itemCount())],
               column > 0 ? order[roundToItemIndex(column - 1, itemCount())] : secondItem());
}

std::optional<Index> MatrixScene::currentRow() const {
    if (!m_output) return {};
    if (!m_output->extremes) return std::ranges::find(m_output->order, firstItem()) - m_output->order.begin();
    const std::vector<ItemPair>& pairs = *m_output->extremes;
    const auto it = std::ranges::find_if(pairs, [this](const ItemPair& pair) {
        return pair.first == std::min(firstItem(), secondItem()) && pair.second == std::max(firstItem(), secondItem());
    });
    return it == pairs.end() ? std::nullopt : std::optional<Index>(it - pairs.begin());
}

widgets::Figure MatrixScene::buildFigure() {
    if (!m_output) return buildPlaceholderFigure();
    widgets::Figure figure;
    const auto surface = m_surface.get(figure.tasks, {m_output}, [output = m_output](const Job& job) {
        return makeMatrixSurface(
            output->correlationMatrix.count(),
            [output](Index row, Index column) -> float {
                return output->correlationMatrix
                    .samples[output->order[row] * output->correlationMatrix.length + output->order[column]];
            },
            job);
    });
    widgets::Pane pane = makeMatrixPane(tr("Correlation at zero lag"), surface,
                                        widgets::ColorScale::create(Polarity::Both, 1, m_colorZoom, tr("Score")));
    if (m_output->correlationMatrix.count() == 0 && m_output->extremes) {
        // The full matrix was not stored, so only the pairs in the table are known.
        std::vector<widgets::PlotMarker> markers;
        for (const ItemPair& pair : *m_output->extremes) {
            markers.push_back({static_cast<double>(pair.second), static_cast<double>(pair.first), pair.score,
                               std::ssize(markers) < m_output->highestCount ? widgets::ColorRole::Kernel
                                                                            : widgets::ColorRole::Signal});
        }
        pane.addLayer(widgets::MarkerLayer(tr("pair"), std::move(markers), widgets::MarkerLayer::Shape::Dot));
        pane.legend = {{tr("most alike"), widgets::ColorRole::Kernel, true},
                       {tr("least alike"), widgets::ColorRole::Signal, true}};
        pane.sidePane = nullptr;
    }
    figure.addRow(std::move(pane));
    return figure;
}

widgets::Figure MatrixScene::buildPairDetail() {
    if (!m_output) return makeMessageFigure({});
    return m_overlay.buildFigure(
        tr("Pair"), {m_output, firstItem(), secondItem()},
        [items = items(), a = firstItem(), b = secondItem()](const Job& job) {
            const std::array pairSamples{items->samples[a].windowSamples(), items->samples[b].windowSamples()};
            const double score =
                computeCorrelationMatrix({Samples::concatenate(pairSamples), pairSamples[0].size()}, job).samples[1];
            return makeAlignedOverlay(*items, a, b, 0, score,
                                      tr("Score %1").arg(widgets::formatDisplayNumber(score, 3)));
        });
}

std::vector<Scene::DetailView> MatrixScene::listDetails() {
    return {{tr("Pair"), [this] { return buildPairDetail(); }}, makeTracesDetail(), makeBandDetail()};
}

}  // namespace laglens::figures
