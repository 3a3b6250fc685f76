#include "app/figures/scene.h"

#include <utility>

#include "app/figures/arrivals_scene.h"
#include "app/figures/decompose_scene.h"
#include "app/figures/differential_scene.h"
#include "app/figures/discover_scene.h"
#include "app/figures/families_scene.h"
#include "app/figures/match_scene.h"
#include "app/figures/matrix_scene.h"
#include "app/figures/pairs_scene.h"
#include "app/figures/scan_scene.h"
#include "app/figures/sync_scene.h"
#include "app/figures/velocity_scene.h"
#include "app/figures/windowed_scene.h"

namespace laglens::figures {

std::vector<Scene::DetailView> Scene::listAllDetails() {
    std::vector<DetailView> details = listDetails();
    if (m_map.hasPositions())
        details.push_back({tr("Map"), [this] { return m_map.buildFigure([this] { updateSelectionFromContext(); }); }});
    return details;
}

widgets::Figure Scene::buildReport() {
    widgets::Figure reportFigure = buildFigure();
    std::erase_if(reportFigure.rows, [](const widgets::Figure::Row& row) { return row.fixedHeight > 0; });
    double totalStretch = 0;
    for (const widgets::Figure::Row& row : reportFigure.rows) totalStretch += row.stretch;
    widgets::Figure detail = listDetails().front().buildFigure();
    reportFigure.tasks.insert(reportFigure.tasks.end(), detail.tasks.begin(), detail.tasks.end());
    for (widgets::Figure::Row& row : detail.rows) {
        row.stretch = totalStretch / 4;
        if (!row.panes.front().layers.empty()) reportFigure.rows.push_back(std::move(row));
    }
    return reportFigure;
}

widgets::Figure Scene::buildPlaceholderFigure() {
    widgets::Figure figure = m_signalPanes.buildFigure();
    if (!timeline().currentTrace()) return figure;
    figure.rows.back().stretch = 3;
    figure.rows.insert(figure.rows.begin(), m_signalPanes.overview().makeOverviewRow(figure.tasks));
    figure.rows.push_back(makeMessageFigure(m_context.placeholderText).rows.front());
    return figure;
}

std::unique_ptr<Scene> createScene(const project::Document& document, SceneContext& context, SignalPanes& panes) {
    switch (project::getAnalysisKind(document)) {
        case AnalysisKind::Scan: return std::make_unique<ScanScene>(context, panes);
        case AnalysisKind::Match: return std::make_unique<MatchScene>(context, panes);
        case AnalysisKind::Lags: return std::make_unique<PairsScene>(context, panes);
        case AnalysisKind::Families: return std::make_unique<FamiliesScene>(context, panes);
        case AnalysisKind::Arrivals: return std::make_unique<ArrivalsScene>(context, panes);
        case AnalysisKind::DifferentialTimes: return std::make_unique<DifferentialScene>(context, panes);
        case AnalysisKind::VelocityChange: return std::make_unique<VelocityScene>(context, panes);
        case AnalysisKind::Windowed: return std::make_unique<WindowedScene>(context, panes);
        case AnalysisKind::Sync: return std::make_unique<SyncScene>(context, panes);
        case AnalysisKind::Matrix: return std::make_unique<MatrixScene>(context, panes);
        case AnalysisKind::Discover: return std::make_unique<DiscoverScene>(context, panes);
        case AnalysisKind::Decompose: return std::make_unique<DecomposeScene>(context, panes);
    }
    std::unreachable();
}

}  // namespace laglens::figures
