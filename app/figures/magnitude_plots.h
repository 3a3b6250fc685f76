#pragma once

#include "app/figures/scene_context.h"
#include "widgets/layers/marker_layers.h"

namespace laglens::figures {

/// The magnitudes of the events in a scan's catalogue.
struct EventMagnitudes {
    /// At (time, magnitude), in order of time. The id is the row of the event's detection.
    std::shared_ptr<const std::vector<widgets::PlotMarker>> events;
    widgets::Extent range = widgets::Extent::makeEmpty();

    /// At (magnitude, log10 of a count), for bins of 0.1: the events in each bin, and those in it or above it.
    std::vector<widgets::PlotMarker> binCounts;
    std::vector<widgets::PlotMarker> cumulativeCounts;

    /// `starts` holds each trace's start on the time axis.
    static EventMagnitudes compute(const project::Result& result, const std::vector<double>& starts);

    /// Magnitude against `time`. A click on an event passes its row to `selectRow`.
    widgets::Pane makeTimePane(const widgets::Axis& time, std::optional<Index> currentRow,
                               const std::function<void(Index)>& selectRow) const;
    widgets::Pane makeDistributionPane() const;
};

}  // namespace laglens::figures
