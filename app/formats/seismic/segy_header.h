#pragma once

// The 240-byte trace header that SEG-Y, Seismic Unix and PASSCAL SEG-Y share.
// Offsets count from 0, and so are one less than the standard's byte numbers.

#include <optional>

#include "app/formats/common/binary.h"

namespace laglens::formats {

inline constexpr Index kTraceHeaderSize = 240;

enum SegyTraceField { TraceDelay = 108, TraceSamples = 114, TraceInterval = 116, TraceYear = 156, TimeScalar = 214 };

/// The header's date and time, to the second. Nothing if the year is unset or a field is out of range.
std::optional<UtcTime> parseSegyTime(const BinaryFields& header);

/// The fraction of the non-zero words among the first `count` samples after the header whose magnitude as float32 is
/// between 1 / `limit` and `limit`. Integer counts give 0, since they decode to tiny values or NaN. Nothing if every
/// word is zero. `trace` may be truncated.
std::optional<double> measureFloatFraction(const BinaryFields& trace, Index count, float limit = 1e30F);

}  // namespace laglens::formats
