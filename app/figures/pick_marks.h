#pragma once

#include <map>

#include "app/figures/timeline.h"

namespace laglens::figures {

/// A line across part of a pane at a pick's time, labelled with its phase.
struct PickMark {
    double time = 0;
    double top = 0;  ///< The y of the labelled end.
    double bottom = 0;
    std::string phase;
};

void addPickMarks(widgets::Pane& pane, std::span<const PickMark> marks);

/// The onsets in a result's catalogues and templates, by station. Each is marked on all traces of its station.
class StationPicks {
public:
    explicit StationPicks(const project::Result& result);

    /// Appends the marks of `trace` that are in view, from `top` to `bottom`. Of many, it keeps an evenly spaced
    /// subset.
    void appendVisibleMarks(const Trace& trace, const Timeline& timeline, double top, double bottom,
                            std::vector<PickMark>& marks) const;

private:
    /// Times and phases, sorted and distinct.
    std::map<std::string, std::vector<std::pair<TimeSpec, std::string>>> m_picksByStation;
};

}  // namespace laglens::figures
