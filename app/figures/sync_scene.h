#pragma once

#include "app/figures/scene.h"

namespace laglens::figures {

/// Each recording below the reference, at its estimated offset and speed.
class SyncScene : public Scene {
public:
    using Scene::Scene;

    void update() override;
    widgets::Figure buildFigure() override;
    std::vector<DetailView> listDetails() override;
    void setCurrentRow(Index row, Index column) override;
    std::optional<Index> currentRow() const override { return m_output ? std::optional(m_row) : std::nullopt; }
    void updateSelectionFromContext() override;
    widgets::Zoom& xZoom() override { return *m_timeZoom; }
    widgets::Zoom& yZoom() override { return *m_laneZoom; }

private:
    widgets::Axis makeLaneAxis() const;
    widgets::Figure buildAlignedDetail();

    Shared<SyncOutput> m_output;
    Shared<Traces> m_traces;
    Index m_row = 0;
    std::shared_ptr<widgets::Zoom> m_timeZoom = std::make_shared<widgets::Zoom>();
    std::shared_ptr<widgets::Zoom> m_laneZoom = std::make_shared<widgets::Zoom>();
    OverlayPlot<Shared<SyncOutput>, Index> m_overlay;
};

}  // namespace laglens::figures
