#pragma once

#include "app/figures/scene.h"
#include "widgets/layers/marker_layers.h"

namespace laglens::figures {

/// Differential times by phase and by score, and the two windows and the correlation function of the current row.
class DifferentialScene : public Scene {
public:
    using Scene::Scene;

    void update() override;
    widgets::Figure buildFigure() override;
    std::vector<DetailView> listDetails() override;
    void setCurrentRow(Index row, Index column) override;
    std::optional<Index> currentRow() const override;
    widgets::Zoom& xZoom() override { return *m_timeZoom; }
    widgets::Zoom& yZoom() override { return *m_phaseZoom; }

private:
    /// Markers whose x is the differential time and whose id is the table row.
    struct ScatterPoints {
        std::shared_ptr<const std::vector<widgets::PlotMarker>> byPhase;
        std::shared_ptr<const std::vector<widgets::PlotMarker>> byScore;
        widgets::Extent seconds = widgets::Extent::makeEmpty();
        widgets::Extent scores{0.5, 1};
    };
    static ScatterPoints makeScatterPoints(const project::Result& result);
    widgets::Figure buildAlignedDetail();
    widgets::Figure buildCorrelationDetail();

    project::Result m_result;  ///< The last complete one.
    Shared<DifferentialTimes> m_output;
    Shared<Traces> m_traces;
    Index m_row = 0;
    std::shared_ptr<widgets::Zoom> m_timeZoom = std::make_shared<widgets::Zoom>();
    std::shared_ptr<widgets::Zoom> m_phaseZoom = std::make_shared<widgets::Zoom>();
    widgets::AsyncCache<ScatterPoints, Shared<DifferentialTimes>> m_points;
    OverlayPlot<Shared<DifferentialTimes>, Index> m_overlay;
    OverlayPlot<Shared<DifferentialTimes>, Index> m_correlation;
};

}  // namespace laglens::figures
