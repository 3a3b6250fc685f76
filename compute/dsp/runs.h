#pragma once

#include <vector>

#include "compute/data/trace.h"
#include "compute/dsp/zero_phase.h"

namespace laglens {

/// Returns the ranges between missing samples, in order.
std::vector<Range> findFiniteRuns(const LazySamples& samples);

/// The mean of finite samples or, if `isLinear`, their least-squares line. Exact for a constant.
DetrendTaper fitTrend(const Samples& run, bool isLinear);

/// Returns Trace::constantRanges if it is set already, and otherwise each range of at least `minLength` (2 or more)
/// equal samples.
std::vector<Range> findConstantRanges(const Trace& trace, Index minLength);

}  // namespace laglens
