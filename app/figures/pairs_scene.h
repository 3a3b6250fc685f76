#pragma once

#include "app/figures/item_scene.h"
#include "app/figures/item_spectrograms.h"

namespace laglens::figures {

/// Matrices of the best score and lag of all pairs, above the correlation functions of the current first item with
/// every other.
/// Lags in these plots are measured between the starts of the items.
class PairsScene : public ItemScene {
public:
    using ItemScene::ItemScene;

    void update() override;
    widgets::Figure buildFigure() override;
    std::vector<DetailView> listDetails() override;
    void setCurrentRow(Index row, Index column) override;
    std::optional<Index> currentRow() const override;

private:
    struct PairMatrices {
        std::shared_ptr<const widgets::Surface> scores;
        std::shared_ptr<const widgets::Surface> lags;
    };
    using PairRows = Shared<std::vector<PairRow>>;

    const PairRows& pairRowsCacheKey() const { return m_output->allRows ? m_output->allRows : m_output->rows; }
    std::optional<PairLag> getCurrentLag() const;
    void selectItem(Index item) override;
    Index getListItem() const override { return m_output->options.reference ? secondItem() : firstItem(); }
    widgets::Figure::Row makeMatricesRow(widgets::RenderTasks& tasks);
    widgets::Pane makeAllCorrelationsPane(widgets::RenderTasks& tasks);
    widgets::Pane makeCurrentCorrelationPane() const;
    widgets::Figure buildAlignedDetail();

    Shared<PairsOutput> m_output;
    std::shared_ptr<widgets::Zoom> m_lagZoom = std::make_shared<widgets::Zoom>();
    std::shared_ptr<widgets::Zoom> m_secondItemZoom = std::make_shared<widgets::Zoom>();
    std::shared_ptr<widgets::Zoom> m_scoreColorZoom = std::make_shared<widgets::Zoom>();
    std::shared_ptr<widgets::Zoom> m_functionColorZoom = std::make_shared<widgets::Zoom>();
    std::shared_ptr<widgets::Zoom> m_lagColorZoom = std::make_shared<widgets::Zoom>();
    widgets::AsyncCache<PairMatrices, PairRows> m_matrices;
    widgets::AsyncCache<widgets::Surface, PairRows, Index> m_functions;
    OverlayPlot<PairRows, Index, Index> m_overlay;
    widgets::AsyncCache<MatchSpectrograms, PairRows, Index, Index> m_spectrograms;
};

}  // namespace laglens::figures
