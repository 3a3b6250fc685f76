#include "compute/data/recorder_metadata.h"

#include <algorithm>

#include "compute/core/utc.h"

namespace laglens {

std::optional<UtcTime> getRecordedTimeAt(const Trace& trace, double position) {
    if (trace.start) return trace.utcAt(position);
    const std::optional<UtcTime> start = getRecordedStart(trace);
    return start ? addSeconds(*start, trace.secondsAt(position)) : std::nullopt;
}

bool hasSites(const std::vector<Trace>& traces) {
    return std::ranges::any_of(traces, [](const Trace& trace) { return !getSite(trace).empty(); });
}

}  // namespace laglens
