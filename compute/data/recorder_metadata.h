#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "compute/data/trace.h"

namespace laglens {

/// How an audio file stores its samples.
enum class SampleFormat { Unspecified, Int8, Int16, Int24, Int32, Float32, Float64 };

/// What a file's metadata, name and directory say about a field recording. Recorders' clocks drift by seconds, so
/// `start` only dates results and resolves UTC ranges.
struct RecorderMetadata {
    std::optional<UtcTime> start;  ///< Of position 0.
    bool isLocalTime = false;      ///< The zone of `start` is unknown, so it is a local time that was read as UTC.
    SampleFormat sampleFormat = SampleFormat::Unspecified;
    std::string site;
};

/// Returns Trace::start, or else the start according to the recorder's clock.
inline std::optional<UtcTime> getRecordedStart(const Trace& trace) {
    return trace.start || !trace.recorder ? trace.start : trace.recorder->start;
}

/// Like Trace::utcAt, from getRecordedStart.
std::optional<UtcTime> getRecordedTimeAt(const Trace& trace, double position);

/// Empty if the trace has no site.
inline std::string_view getSite(const Trace& trace) {
    return trace.recorder ? std::string_view(trace.recorder->site) : std::string_view("");
}

/// Whether any of `traces` has a site.
bool hasSites(const std::vector<Trace>& traces);

}  // namespace laglens
