#pragma once

#include "compute/pipeline/stage.h"

namespace laglens {

/// Where a pick's window lies.
struct PickedWindow {
    Index pick = 0;
    Index trace = 0;
    TimeSpec start;
    Range positions;
    double lengthSeconds = 0;
};

TimeSpec offsetTimeSpec(const TimeSpec& timeSpec, double seconds);

/// Returns the effective values of the parameters `length` and `before`, in seconds. `phaseLength` overrides `length`.
std::pair<double, double> getPickWindowSeconds(const Parameters& parameters, std::optional<double> phaseLength = {});

/// Returns a window on each channel of a pick (see matchPicks), in the order of `picks`. Where several picks of one
/// event and phase fall on a trace, the one that names it is used, else the one with the best score or location weight,
/// else the first. Adds one warning per cause for the picks that yield no window, and lists them in `dropped`. Throws
/// Error if there are picks and traces, but no windows.
std::vector<PickedWindow> locatePickWindows(const std::vector<Pick>& picks, const Traces& traces,
                                            const Parameters& parameters, CaseFoldFunction foldCase, Warnings& warnings,
                                            std::vector<DroppedChannel>* dropped = nullptr);

struct WindowsAtPicks {
    std::vector<Window> windows;
    std::vector<DroppedChannel> dropped;
};

/// Returns named windows: an event's picks are the channels of one kernel, or an item each, depending on `analysis`.
/// Picks from `firstMarkerIndex` on come from markers in files, and are named by their event alone.
WindowsAtPicks makeWindowsAtPicks(const std::vector<Pick>& picks, Index firstMarkerIndex,
                                  const Shared<std::vector<Event>>& events, const Traces& traces, Analysis analysis,
                                  const Parameters& parameters, CaseFoldFunction foldCase, Warnings& warnings);

}  // namespace laglens
