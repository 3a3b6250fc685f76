#pragma once

#include "app/figures/scene_context.h"

namespace laglens::project {
struct MatchSummary;
}

namespace laglens::figures {

/// The matches of the current kernel's class, counted by period and by site.
class SummaryPlot {
    Q_DECLARE_TR_FUNCTIONS(SummaryPlot)

public:
    /// Whether the traces are field recordings with dates or sites.
    static bool appliesTo(const project::Result& result);

    /// `result` is a complete scan. This object must outlive the figure's callbacks.
    widgets::Figure buildFigure(const SceneContext& context, const project::Result& result);

private:
    widgets::Pane makePeriodPane(const project::MatchSummary& summary, Index classIndex);
    widgets::Pane makeSitePane(const project::MatchSummary& summary, Index classIndex);

    /// The last element of the key lists the rejected rows.
    widgets::AsyncCache<project::MatchSummary, Shared<ScanOutput>, Shared<KernelSet>, Parameters, std::vector<Index>>
        m_summary;
    std::optional<std::string> m_selectedSite;  ///< Limits the counts by period.
    std::shared_ptr<widgets::Zoom> m_periodZoom = std::make_shared<widgets::Zoom>();
    std::shared_ptr<widgets::Zoom> m_siteZoom = std::make_shared<widgets::Zoom>();
};

}  // namespace laglens::figures
