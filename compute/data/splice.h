#pragma once

#include <functional>

#include "compute/data/trace.h"

namespace laglens {

/// A segment of a channel as a file or a stream stores it.
struct RawSegment {
    const Trace* trace = nullptr;
    Index source = 0;
    UtcTime start;
    double rate = 1;
};

struct SplicedTrace {
    Trace trace;
    Index source = 0;  ///< Of its earliest segment.
};

using SourceName = std::function<std::string(Index source)>;

/// Appends `samples` as a segment at `position`. If their true position `start` is over a sample from there, their
/// first samples are repeated or dropped, and it returns true.
bool appendOnClock(Trace& trace, Index position, double start, const LazySamples& samples);

/// Puts the raw segments of one channel on one time axis, which starts with the earliest.
///
/// Segments that abut within half a sample are merged, and gaps stay gaps. Either way, each keeps its time as a Skew.
/// Overlaps that agree merge; those that disagree become NaN and are reported. Segments at another rate form another
/// trace, `ID@50Hz`.
std::vector<SplicedTrace> spliceSegments(std::vector<RawSegment> rawSegments, const SourceName& getSourceName,
                                         std::vector<std::string>& warnings);

}  // namespace laglens
