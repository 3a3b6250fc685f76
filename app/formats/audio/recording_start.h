#pragma once

// When a field recording started, according to its metadata or its file name.

#include <optional>
#include <string_view>

#include "app/formats/common/source.h"
#include "app/formats/recording.h"
#include "compute/data/recorder_metadata.h"

namespace laglens::formats {

struct RecordingStart {
    UtcTime time;
    bool isLocalTime = false;  ///< See RecorderMetadata.
};

/// Parses a date and time with an optional zone, such as `2023-07-01 00:30:15.25+02:00`.
std::optional<RecordingStart> parseRecordingStart(std::string_view text);

/// Returns the start from an AudioMoth comment or a GUANO, `wamd` or `bext` chunk, in that order, except that one with
/// a zone precedes one without. `headerRate` is the rate in the file's header, in Hz.
std::optional<RecordingStart> findStartInMetadata(const ByteSource& source, double headerRate);

/// Returns the date and time in a file name without its extension, such as `SITE01_20240501_054000`.
std::optional<RecordingStart> findStartInFileName(std::string_view stem);

/// Sets Trace::recorder for each trace. Without `start`, the date comes from the name of `source`.
void setRecorderMetadata(Recording& recording, const ByteSource& source, std::optional<RecordingStart> start,
                         SampleFormat sampleFormat);

}  // namespace laglens::formats
