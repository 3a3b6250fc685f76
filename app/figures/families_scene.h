#pragma once

#include "app/figures/item_scene.h"
#include "app/figures/item_spectrograms.h"

namespace laglens::figures {

/// The matrix of best-lag scores in leaf order, beside the dendrogram and its cut. Each table row is an item.
class FamiliesScene : public ItemScene {
public:
    using ItemScene::ItemScene;

    void update() override;
    widgets::Figure buildFigure() override;
    std::vector<DetailView> listDetails() override;
    void setCurrentRow(Index row, Index column) override;
    std::optional<Index> currentRow() const override { return m_output ? std::optional(firstItem()) : std::nullopt; }

private:
    void selectItem(Index item) override { selectPair(item, m_output->families[item].centre); }
    widgets::Pane makeDendrogramPane(const widgets::Axis& items);
    widgets::Figure buildFamilyDetail();

    Shared<PairsOutput> m_output;
    Shared<EventChannels> m_eventChannels;
    std::shared_ptr<widgets::Zoom> m_colorZoom = std::make_shared<widgets::Zoom>();
    widgets::AsyncCache<widgets::Surface, Shared<std::vector<Merge>>> m_scoreMatrix;
    OverlayPlot<Shared<PairsOutput>, Index> m_familyOverlay;
    widgets::AsyncCache<MatchSpectrograms, Shared<PairsOutput>, Index> m_familySpectrograms;
};

}  // namespace laglens::figures
