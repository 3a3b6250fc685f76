#pragma once

// The arithmetic of preprocessing that both back ends compile.

#include <numbers>

#include "compute/backend/portable.h"
#include "compute/dsp/butterworth.h"

namespace laglens {

/// A filter that starts from zero state runs until that error has decayed by this factor. It is far below float64's
/// rounding, so that even a burst 1e7 times the background decays within the warm-up.
inline constexpr double kWarmUpTolerance = 1e-22;

/// Advances `section` by one sample, in transposed direct form II, and returns its output.
LAGLENS_PORTABLE double applyBiquad(const Biquad& section, double input, double& firstState, double& secondState) {
    const double output = section.b0 * input + firstState;
    firstState = (section.b1 * input + secondState) - section.a1 * output;
    secondState = section.b2 * input - section.a2 * output;
    return output;
}

/// Returns the gain of a half-cosine taper at `distance` samples from the end of a run. It is below `taperLength`.
LAGLENS_PORTABLE double computeTaperGain(Index distance, Index taperLength) {
    return 0.5 - 0.5 * std::cos(std::numbers::pi * distance / taperLength);
}

}  // namespace laglens
