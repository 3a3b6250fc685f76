#pragma once

#include "app/figures/match_plots.h"
#include "app/figures/scene.h"
#include "widgets/surface/surface.h"

namespace laglens::figures {

/// The signal, the families on its timeline, the profile and the self-similarity surface.
class DiscoverScene : public Scene {
public:
    using Scene::Scene;

    void update() override;
    widgets::Figure buildFigure() override;
    std::vector<DetailView> listDetails() override;
    void setCurrentRow(Index row, Index column) override;
    std::optional<Index> currentRow() const override { return m_currentRow; }
    std::optional<TraceRange> getCurrentTraceRange() const override;
    widgets::Zoom& yZoom() override { return *m_queryZoom; }

private:
    const DiscoverOutput& getOutput() const { return *m_result->get<DiscoverOutput>(); }

    /// One recording is drawn on the timeline. Several lie end to end, on an axis of their own.
    bool usesTimeline() const;
    widgets::UniformCells getRecordCells() const;
    void addRecordAxis(widgets::Pane& pane, widgets::RenderTasks& tasks);

    /// Shows the sample of the record at `time` in the signal pane.
    void showRecordTime(double time);

    widgets::Pane makeDiscoverSignalPane(widgets::RenderTasks& tasks);
    widgets::Pane makeFamiliesPane(widgets::RenderTasks& tasks);
    widgets::Pane makeProfilePane(widgets::RenderTasks& tasks);
    widgets::Pane makeSimilarityPane(widgets::RenderTasks& tasks);
    widgets::Figure buildFamilyDetail();

    std::optional<project::Result> m_result;
    std::optional<Index> m_currentRow;
    std::shared_ptr<widgets::Zoom> m_recordZoom = std::make_shared<widgets::Zoom>();
    std::shared_ptr<widgets::Zoom> m_queryZoom = std::make_shared<widgets::Zoom>();
    std::shared_ptr<widgets::Zoom> m_familyZoom = std::make_shared<widgets::Zoom>();
    std::shared_ptr<widgets::Zoom> m_colorZoom = std::make_shared<widgets::Zoom>();
    widgets::AsyncCache<widgets::Surface, std::shared_ptr<const void>> m_surface;
    widgets::AsyncCache<widgets::Envelope, std::shared_ptr<const void>> m_profile;
    OverlayPlot<Shared<DiscoverOutput>, Index> m_family;
    widgets::AsyncCache<MatchSpectrograms, Shared<DiscoverOutput>, Index> m_familySpectrograms;
};

}  // namespace laglens::figures
