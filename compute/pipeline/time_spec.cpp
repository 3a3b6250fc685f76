#include "compute/pipeline/time_spec.h"

#include <cmath>

#include "compute/core/error.h"
#include "compute/core/utc.h"
#include "compute/data/recorder_metadata.h"

namespace laglens {
namespace {

/// Returns the first sample at or after `timeSpec`. The tolerance maps a time that was rounded to the microsecond back
/// to its sample.
Index findFirstSampleFrom(const Trace& trace, const TimeSpec& timeSpec) {
    const double tolerance = std::clamp(0.6e-6 * trace.rate.value_or(1), 1e-6, 0.4);
    return std::clamp<double>(std::ceil(toTracePosition(trace, timeSpec) - tolerance), kUnboundedRange.begin,
                              kUnboundedRange.end);
}

}  // namespace

TimeSpec parseTimeSpec(const std::string& text) {
    if (const auto seconds = parseFiniteNumber(text)) return *seconds;
    if (const auto utc = parseUtc(text)) return *utc;
    throw UsageError('"' + text +
                     "\" is not a time. Give seconds, such as 12.5, or UTC, such as 2024-03-01T12:00:00.5.");
}

std::string formatTimeSpec(const TimeSpec& timeSpec) {
    if (const auto* seconds = std::get_if<double>(&timeSpec)) return toText(*seconds);
    const UtcTime time = std::get<UtcTime>(timeSpec);
    const auto truncated = std::chrono::floor<std::chrono::microseconds>(time);
    std::string text = formatUtc(truncated);
    if (time != truncated) text.insert(text.size() - 1, std::to_string(1000 + (time - truncated).count()).substr(1));
    return text;
}

TimeSpec makeTimeSpecAt(const Trace& trace, double position) {
    if (const auto utc = trace.utcAt(position)) return *utc;
    return trace.secondsAt(position);
}

double toTracePosition(const Trace& trace, const TimeSpec& timeSpec) {
    return trace.positionAt(toTraceSeconds(trace, timeSpec));
}

double toTraceSeconds(const Trace& trace, const TimeSpec& timeSpec) {
    if (const auto* seconds = std::get_if<double>(&timeSpec)) return *seconds;
    const std::optional<UtcTime> start = getRecordedStart(trace);
    if (!start) {
        throw Error(trace.name + " has no start time, so " + formatTimeSpec(timeSpec) +
                    " cannot be placed in it. Give seconds.");
    }
    return secondsBetween(*start, std::get<UtcTime>(timeSpec));
}

Range toPositionRange(const Trace& trace, const std::optional<TimeSpec>& start, const std::optional<TimeSpec>& end) {
    return {start ? findFirstSampleFrom(trace, *start) : kUnboundedRange.begin,
            end ? findFirstSampleFrom(trace, *end) : kUnboundedRange.end};
}

std::optional<TimeSpec> getTimeParameter(const Parameters& parameters, const char* key) {
    const auto text = parameters.text(key);
    return text ? std::optional(parseTimeSpec(*text)) : std::nullopt;
}

Range getTimeRange(const Trace& trace, const Parameters& parameters) {
    return toPositionRange(trace, getTimeParameter(parameters, "from"), getTimeParameter(parameters, "to"));
}

}  // namespace laglens
