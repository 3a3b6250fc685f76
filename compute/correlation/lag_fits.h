#pragma once

#include <cmath>
#include <vector>

#include "compute/data/trace.h"

namespace laglens {

/// A waveform against the window of a trace at one position.
struct LagFit {
    double score = NAN;  ///< Pearson. NaN if the window lacks a sample or spans two segments; 0 if it is constant.
    double gain = NAN;   ///< The least-squares gain from the waveform to the window. NaN if either is constant.
};

/// Returns the fit at each of `positions`, summed directly in float64. Any thread may call it.
std::vector<LagFit> computeLagFits(const Trace& trace, const Samples& waveform, Range positions);

}  // namespace laglens
