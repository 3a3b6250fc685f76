#pragma once

#include <span>

#include "compute/data/samples.h"
#include "compute/dsp/butterworth.h"

namespace laglens {

/// Applied to sample i of a run before filtering: subtracts (dcOffset + slope * i), then tapers.
struct DetrendTaper {
    double dcOffset = 0;
    double slope = 0;
    Index taper = 0;  ///< Samples at each end that fade with half a cosine. At most half the run.
};

/// Detrends and tapers a run of finite samples, and filters it forward and then backward, both from zero state, into
/// `output`. With `padded`, the forward pass continues into zero padding before the backward pass starts.
///
/// A long run is cut into chunks, which are spread over vector lanes and threads. Each has a warm-up long enough for
/// its initial state to decay, so the result equals the sequential one to rounding, for any number of threads.
/// Only the sorted, disjoint `requestedRanges` of `output` need be written, and the rest may be skipped.
void filterZeroPhase(const Samples& run, const DetrendTaper& detrendTaper, std::span<const Biquad> sections,
                     bool padded, double* output, std::span<const Range> requestedRanges = {&kUnboundedRange, 1});

}  // namespace laglens
