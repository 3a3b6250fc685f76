#pragma once

#include "compute/pipeline/stage.h"

namespace laglens {

/// Returns `picks` without amplitude readings, with travel times and seconds into a channel's later epoch converted to
/// UTC.
///
/// A numeric time of an event in `events` is either a travel time or seconds into the trace. The interpretation under
/// which the events' travel times at each channel vary less is used. Throws Error if that puts a pick before its origin
/// time, or if no pick remains.
std::vector<Pick> resolveOnsetPicks(std::vector<Pick> picks, const std::vector<Event>& events, const Traces& traces,
                                    CaseFoldFunction foldCase, Warnings& warnings);

}  // namespace laglens
