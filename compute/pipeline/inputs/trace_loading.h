#pragma once

#include <functional>

#include "compute/data/trace.h"

namespace laglens {

class Backend;

struct TraceRanges {
    const Trace* trace = nullptr;
    std::vector<Range> ranges;  ///< Sorted and disjoint.
};

/// Returns loadSamples(*trace, ranges) for each request, to rounding. It reads in parallel and in order of position,
/// decodes and filters nearby ranges together, and keeps only the requested samples. `checkpoint` is called on the
/// calling thread with the fraction completed.
std::vector<Trace> loadTraceRanges(
    std::span<const TraceRanges> requests, const std::function<void(double)>& checkpoint = [](double) {});

/// The same for one trace and `ranges` in any order. A trace that is in memory is returned whole.
inline Trace loadTraceRanges(const Trace& trace, std::vector<Range> ranges) {
    if (!isLazy(trace)) return trace;
    const TraceRanges request{&trace, mergeRanges(std::move(ranges))};
    return std::move(loadTraceRanges({&request, 1}).front());
}

/// The same for a scan on `backend`, from any thread. If that has a device with enough memory, raw samples are uploaded
/// and filtered there, and the result refers to them as uploadSamples expects. `backend` must outlive the result.
std::vector<Trace> loadTraceRanges(std::span<const TraceRanges> requests, Backend& backend);

}  // namespace laglens
