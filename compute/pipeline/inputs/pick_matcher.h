#pragma once

#include "compute/data/catalog.h"
#include "compute/parameters/phase_settings.h"
#include "compute/pipeline/inputs/trace_matcher.h"

namespace laglens {

/// Returns the traces that each pick is cut on.
///
/// A pick whose channel code matches no trace falls back to the same instrument and component in another band, and
/// then to any channel of that component at its station. Of several such channels it takes the one with the highest
/// rate. If `settings` lists components for its phase, they replace the pick's own.
std::vector<TraceMatch> matchPicks(std::span<const Pick> picks, std::span<const Trace> traces,
                                   const PhaseSettings& settings, TraceMatcher& matcher);

}  // namespace laglens
