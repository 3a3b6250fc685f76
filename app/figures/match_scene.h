#pragma once

#include "app/figures/scene.h"

namespace laglens::figures {

/// Scores of the current query against every library entry at every phase.
class MatchScene : public Scene {
public:
    using Scene::Scene;

    void update() override;
    widgets::Figure buildFigure() override;
    std::vector<DetailView> listDetails() override;
    void setCurrentRow(Index row, Index column) override;
    std::optional<Index> currentRow() const override;
    void updateSelectionFromContext() override;
    widgets::Zoom& xZoom() override { return *m_phaseZoom; }
    widgets::Zoom& yZoom() override { return *m_entryZoom; }

private:
    /// Returns the table rows of the current query.
    Range findQueryRows() const;
    widgets::Axis makePhaseAxis() const;
    widgets::Pane makeSurfacePane(widgets::RenderTasks& tasks);
    widgets::Figure buildOverlayDetail();
    widgets::Figure buildRankingDetail();

    Shared<MatchOutput> m_output;
    Shared<Traces> m_queries;
    Index m_query = 0;
    std::shared_ptr<widgets::Zoom> m_phaseZoom = std::make_shared<widgets::Zoom>();
    std::shared_ptr<widgets::Zoom> m_entryZoom = std::make_shared<widgets::Zoom>();
    std::shared_ptr<widgets::Zoom> m_colorZoom = std::make_shared<widgets::Zoom>();

    // Keyed by the sample buffers, which do not change with the threshold or top N.
    widgets::AsyncCache<widgets::Surface, std::shared_ptr<const void>, std::shared_ptr<const void>, Index> m_surface;
    OverlayPlot<Shared<MatchOutput>, Index, Index> m_overlay;
    widgets::AsyncCache<std::vector<MatchHit>, std::shared_ptr<const void>, std::shared_ptr<const void>, Index>
        m_ranking;
};

}  // namespace laglens::figures
