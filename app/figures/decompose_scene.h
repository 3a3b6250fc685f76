#pragma once

#include "app/figures/scene.h"

namespace laglens::figures {

/// The signal, its atoms on the plane of kernel and time, and the residual.
class DecomposeScene : public Scene {
public:
    using Scene::Scene;

    void update() override;
    widgets::Figure buildFigure() override;
    std::vector<DetailView> listDetails() override;
    void setCurrentRow(Index row, Index column) override;
    std::optional<Index> currentRow() const override { return m_currentAtom; }
    std::optional<TraceRange> getCurrentTraceRange() const override;
    widgets::Zoom& yZoom() override { return *m_kernelZoom; }

private:
    widgets::Pane makeAtomsPane(widgets::RenderTasks& tasks);
    widgets::Pane makeResidualPane(const widgets::Pane& signal, widgets::RenderTasks& tasks);
    widgets::Figure buildSnrDetail();

    std::optional<project::Result> m_result;
    std::optional<Index> m_currentAtom;
    std::shared_ptr<widgets::Zoom> m_kernelZoom = std::make_shared<widgets::Zoom>();
    widgets::AsyncCache<widgets::Envelope, Shared<Decomposition>> m_residual;
    OverlayPlot<Shared<Decomposition>> m_snr;
};

}  // namespace laglens::figures
