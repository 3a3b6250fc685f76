#pragma once

#include "app/figures/overlay.h"

namespace laglens::figures {

/// One match, with a lane for each channel of its kernel: the kernel over the signal, and the channel's correlation
/// pick. Each lane starts at its own window, and the lanes fill as many columns as the view has room for.
class ChannelLanesPlot {
public:
    /// `context` must outlive the figure. `result` is complete, and `row` is one of its detections.
    widgets::Figure buildFigure(SceneContext& context, const project::Result& result, Index row);

    /// Whether the match of `row` has several channels or a pick.
    static bool appliesTo(const project::Result& result, Index row);

    struct Lane {
        QString name;
        Samples waveform;
        Samples signal;  ///< The window, and `margin` samples on either side. Empty if the channel has no score.
        Index margin = 0;
        std::optional<UtcTime> start;  ///< Of the window.
        double pickOffset = 0;         ///< Seconds from the waveform's start to the pick that it was cut at.
        double score = NAN;
    };

private:
    struct Match {
        std::vector<Lane> lanes;
        double step = 1;
        widgets::Extent times = widgets::Extent::makeEmpty();
    };

    static Match loadMatch(const project::Result& result, Index row);
    widgets::Axis makeLaneAxis(const SceneContext& context, Index lanesPerColumn);

    widgets::AsyncCache<Match, Shared<Traces>, Shared<KernelSet>, Shared<SurfaceBins>, Index, Index, Index> m_match;
    std::shared_ptr<widgets::Zoom> m_timeZoom = std::make_shared<widgets::Zoom>();
    std::shared_ptr<widgets::Zoom> m_laneZoom = std::make_shared<widgets::Zoom>();
    Index m_legibleLaneCount = 0;  ///< When it changes, the lanes are fitted to the view again.
    Index m_revealedChannel = 0;   ///< The current channel when the lanes were last scrolled to it.
};

}  // namespace laglens::figures
