#include "app/formats/seismic/segy_header.h"

#include <algorithm>
#include <cmath>

#include "compute/core/utc.h"

namespace laglens::formats {

std::optional<UtcTime> parseSegyTime(const BinaryFields& header) {
    const auto field = [&](int index) { return header.i16(TraceYear + 2 * index); };
    if (field(0) <= 0) return std::nullopt;
    const int year = field(0) + (field(0) >= 100 ? 0 : field(0) < 30 ? 2000 : 1900);
    return makeUtcFromDayOfYear(year, std::max(field(1), 1), field(2), field(3), field(4));
}

std::optional<double> measureFloatFraction(const BinaryFields& trace, Index count, float limit) {
    constexpr Index kQuietNan = 0x7fc00000;
    constexpr Index kMagnitudeBits = 0x7fffffff;
    Index nonZeroCount = 0;
    Index floatCount = 0;
    count = std::min(count, (std::ssize(trace.bytes) - kTraceHeaderSize) / 4);
    for (Index offset = kTraceHeaderSize; offset < kTraceHeaderSize + 4 * count; offset += 4) {
        // The canonical NaN marks a missing sample, and is no evidence either way.
        const Index bits = trace.u32(offset) & kMagnitudeBits;
        if (bits == 0 || bits == kQuietNan) continue;
        const float magnitude = std::abs(trace.f32(offset));
        ++nonZeroCount;
        if (magnitude > 1 / limit && magnitude < limit) ++floatCount;
    }
    if (nonZeroCount == 0) return std::nullopt;
    return static_cast<double>(floatCount) / nonZeroCount;
}

}  // namespace laglens::formats
