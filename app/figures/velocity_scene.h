#pragma once

#include "app/figures/windowed_scene.h"

namespace laglens::figures {

/// One pair's stacks as date x lag with the coda window, over dv/v against time. A row of the table is a pair.
class VelocityScene : public WindowedScene {
public:
    using WindowedScene::WindowedScene;

    void update() override;
    widgets::Figure buildFigure() override;
    std::vector<DetailView> listDetails() override;

private:
    /// The centre of a period on the time axis.
    double getPeriodTime(Index period) const;
    void selectNearestPeriod(double time);

    /// Shades the lags outside the coda window, and adds handles for its ends.
    void addCodaWindow(widgets::Pane& pane) const;
    widgets::Pane makeVelocityPane();
    widgets::Figure buildCodaDetail();

    Shared<VelocityChanges> m_changes;
    Index m_period = 0;
    std::shared_ptr<widgets::Zoom> m_velocityZoom = std::make_shared<widgets::Zoom>();
    OverlayPlot<Shared<VelocityChanges>, Index, Index> m_coda;
};

}  // namespace laglens::figures
