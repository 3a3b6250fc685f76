#pragma once

#include <string>
#include <variant>

#include "compute/data/trace.h"
#include "compute/parameters/parameters.h"

namespace laglens {

/// Seconds into a trace, or UTC.
using TimeSpec = std::variant<double, UtcTime>;

/// Throws UsageError if the text is neither a number nor a date and time.
TimeSpec parseTimeSpec(const std::string& text);
std::string formatTimeSpec(const TimeSpec& timeSpec);

/// Returns `position` as UTC if the trace has a start time, which stays valid when earlier files are joined to it, and
/// otherwise as seconds.
TimeSpec makeTimeSpecAt(const Trace& trace, double position);

/// Convert `timeSpec` to seconds, or to a position, in `trace`. Both throw Error for UTC on a trace with no start time
/// (see getRecordedStart).
double toTraceSeconds(const Trace& trace, const TimeSpec& timeSpec);
double toTracePosition(const Trace& trace, const TimeSpec& timeSpec);

/// Returns the samples in [start, end). A missing bound is unbounded.
Range toPositionRange(const Trace& trace, const std::optional<TimeSpec>& start, const std::optional<TimeSpec>& end);

/// The parameter `from` or `to`, if it is set.
std::optional<TimeSpec> getTimeParameter(const Parameters& parameters, const char* key);

/// Returns the positions that the parameters `from` and `to` select.
Range getTimeRange(const Trace& trace, const Parameters& parameters);

}  // namespace laglens
