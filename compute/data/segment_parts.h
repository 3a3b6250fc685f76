#pragma once

// The steps of loadSamples(trace, ranges), for callers that load the parts in another way.

#include "compute/data/trace.h"

namespace laglens {

/// The intersection of a segment with a requested range.
struct SegmentPart {
    const Segment* segment = nullptr;
    Range range;  ///< Relative to the segment.

    LazySamples samples;                ///< Set by the loader.
    std::vector<Range> constantRanges;  ///< Set by the loader. Relative to the part.
};

/// `ranges` are sorted and disjoint. The parts are in order, and point into `trace`.
std::vector<SegmentPart> listSegmentParts(const Trace& trace, std::span<const Range> ranges);

/// Returns `trace` with the loaded `parts` of `ranges` as its segments.
Trace assembleTrace(const Trace& trace, std::span<const Range> ranges, std::span<const SegmentPart> parts);

}  // namespace laglens
