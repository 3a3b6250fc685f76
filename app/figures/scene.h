#pragma once

#include "app/figures/map_plot.h"
#include "app/figures/signal_panes.h"
#include "app/figures/source_plots.h"

namespace laglens::figures {

/// Builds figures from the results of one analysis. It holds the zooms and the selection but no widget, so the window
/// and --plot draw the same figures. Building a figure is fast: slow work is deferred to its render tasks.
/// To add one, derive from this and register it in createScene.
class Scene {
    Q_DECLARE_TR_FUNCTIONS(Scene)

public:
    struct DetailView {
        QString name;
        std::function<widgets::Figure()> buildFigure;
    };

    /// Positions of one of the context's traces.
    struct TraceRange {
        Index trace = 0;
        Range positions;
    };

    /// Both must outlive the scene, and the scene its figures' callbacks.
    Scene(SceneContext& context, SignalPanes& panes)
        : m_context(context), m_signalPanes(panes), m_sources(context, panes.timeline()), m_map(context) {}
    virtual ~Scene() = default;

    /// Updates the scene from the context's result. For a partial result, the last complete output stays displayed.
    virtual void update() = 0;

    virtual widgets::Figure buildFigure() = 0;

    /// Secondary plots of the current item. The most informative is first, and update() may add or remove the last.
    virtual std::vector<DetailView> listDetails() = 0;

    /// listDetails(), followed by the map if the result has positions.
    std::vector<DetailView> listAllDetails();

    /// The main figure with the first detail below it, without fixed-height navigation rows.
    widgets::Figure buildReport();

    /// `row` indexes the table of the last complete result.
    virtual void setCurrentRow(Index row, Index column) = 0;
    virtual std::optional<Index> currentRow() const = 0;

    /// Call after the context's current kernel or trace has been changed externally.
    virtual void updateSelectionFromContext() {}

    /// Returns the trace and positions of the current row, if it has any.
    virtual std::optional<TraceRange> getCurrentTraceRange() const { return {}; }

    /// The zooms that the keyboard shortcuts change.
    virtual widgets::Zoom& xZoom() { return *timeline().zoom(); }
    virtual widgets::Zoom& yZoom() { return *timeline().laneZoom(); }

protected:
    /// The traces, above a pane with the context's placeholder text.
    widgets::Figure buildPlaceholderFigure();

    DetailView makeKernelDetail() {
        return {tr("Kernel"), [this] {
                    const auto image = m_signalPanes.buildArrayKernelFigure();
                    return image ? *image : m_sources.buildKernelFigure();
                }};
    }
    DetailView makeBandDetail() {
        return {tr("Band"), [this] { return m_sources.buildBandFigure(); }};
    }
    DetailView makeTracesDetail() {
        return {tr("Traces"), [this] { return m_signalPanes.buildFigure(); }};
    }

    SceneContext& context() const { return m_context; }
    Timeline& timeline() const { return m_signalPanes.timeline(); }
    SignalPanes& signalPanes() const { return m_signalPanes; }

private:
    SceneContext& m_context;
    SignalPanes& m_signalPanes;
    KernelAndBandPlots m_sources;
    MapPlot m_map;
};

std::unique_ptr<Scene> createScene(const project::Document& document, SceneContext& context, SignalPanes& panes);

}  // namespace laglens::figures
