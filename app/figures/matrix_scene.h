#pragma once

#include "app/figures/item_scene.h"

namespace laglens::figures {

class MatrixScene : public ItemScene {
public:
    using ItemScene::ItemScene;

    void update() override;
    widgets::Figure buildFigure() override;
    std::vector<DetailView> listDetails() override;
    void setCurrentRow(Index row, Index column) override;
    std::optional<Index> currentRow() const override;

private:
    widgets::Figure buildPairDetail();

    Shared<MatrixOutput> m_output;
    std::shared_ptr<widgets::Zoom> m_colorZoom = std::make_shared<widgets::Zoom>();
    widgets::AsyncCache<widgets::Surface, Shared<MatrixOutput>> m_surface;
    OverlayPlot<Shared<MatrixOutput>, Index, Index> m_overlay;
};

}  // namespace laglens::figures
