#pragma once

#include "app/figures/scene.h"
#include "app/figures/stack_section.h"

namespace laglens::figures {

/// All stacks against distance, and one pair's correlation through time over its stack. A row of the table is a pair.
class WindowedScene : public Scene {
public:
    using Scene::Scene;

    void update() override;
    widgets::Figure buildFigure() override;
    std::vector<DetailView> listDetails() override;
    void setCurrentRow(Index row, Index column) override;
    std::optional<Index> currentRow() const override { return m_output ? std::optional(m_pair) : std::nullopt; }
    void updateSelectionFromContext() override;
    widgets::Zoom& xZoom() override { return *m_lagZoom; }
    widgets::Zoom& yZoom() override { return *m_timeZoom; }

protected:
    /// Null until there is a complete result. The functions below require it.
    const Shared<WindowedPairs>& getOutput() const { return m_output; }
    Index getCurrentPair() const { return m_pair; }

    /// A cell for each period or, if the record is one stack, for each window. Both include those in gaps.
    widgets::UniformCells getTimeCells() const;
    widgets::Axis makeTimeAxis() const;
    widgets::Axis makeLagAxis() const;

    /// Such as "600 s every 300 s".
    QString formatWindowLengths() const;

    /// The current pair's correlation functions as time x lag.
    widgets::Pane makeTimeLagPane(widgets::RenderTasks& tasks);
    widgets::Pane makeSectionPane(widgets::RenderTasks& tasks);

    /// Returns a detail that shows the pane of `makePane`.
    DetailView makePaneDetail(const QString& name, widgets::Pane (WindowedScene::*makePane)(widgets::RenderTasks&));
    DetailView makeSectionDetail() { return makePaneDetail(tr("Stacks"), &WindowedScene::makeSectionPane); }

private:
    bool isGather() const;
    widgets::UniformCells getLagCells() const;
    widgets::Pane makeStackPane(widgets::RenderTasks& tasks);
    widgets::Figure buildFoldedDetail();

    Shared<WindowedPairs> m_output;
    Index m_pair = 0;
    Index m_lastSelectedTrace = 0;
    std::shared_ptr<widgets::Zoom> m_lagZoom = std::make_shared<widgets::Zoom>();
    std::shared_ptr<widgets::Zoom> m_timeZoom = std::make_shared<widgets::Zoom>();
    std::shared_ptr<widgets::Zoom> m_colorZoom = std::make_shared<widgets::Zoom>();
    widgets::AsyncCache<widgets::Surface, Shared<WindowedPairs>, Index> m_timeLagSurface;
    widgets::AsyncCache<widgets::Surface, Shared<WindowedPairs>, Index> m_stackSurface;
    OverlayPlot<Shared<WindowedPairs>, Index> m_folded;
    StackSection m_section;
};

}  // namespace laglens::figures
