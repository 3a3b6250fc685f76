#pragma once

// A FLAC file that was cut from a longer stream without decoding, as by `ffmpeg -f segment` or `-c copy`, keeps that
// stream's frame numbers and often its total length. A decoder that seeks by them misplaces samples.

#include <optional>
#include <string>

#include "app/formats/common/source.h"

namespace laglens::formats {

struct FlacNumbering {
    Index streamInfoOffset = 0;  ///< Of the contents of the STREAMINFO block.
    Index declaredLength = 0;    ///< In samples; 0 if unknown.
    Index firstSample = 0;       ///< The number that the first frame gives its first sample.
};

/// Returns nullopt unless `source` is FLAC whose frame numbers start above 0 or exceed the declared length.
std::optional<FlacNumbering> findIrregularFlacNumbering(const ByteSource& source);

/// Returns a copy of the file with an unknown declared length, so that a decoder reads it to its end.
std::string clearFlacLength(ByteSource& source, const FlacNumbering& numbering);

}  // namespace laglens::formats
