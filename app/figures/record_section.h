#pragma once

#include "app/figures/scene_context.h"
#include "widgets/surface/envelope.h"

namespace laglens::figures {

/// One trace of a record section.
struct SectionLane {
    std::shared_ptr<const widgets::Envelope> envelope;  ///< Null draws nothing.
    double start = 0;                                   ///< Where its position 0 lies on the x axis.
    double step = 1;
    widgets::ColorRole colorRole = widgets::ColorRole::Signal;
};

/// Draws the lanes visible on the pane's y axis, each scaled to its visible min/max. Above 100 lanes, draws every n-th.
void addRecordSection(widgets::Pane& pane, Index laneCount, const std::function<SectionLane(Index)>& getLane);

}  // namespace laglens::figures
