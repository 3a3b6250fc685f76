#pragma once

#include <span>
#include <vector>

#include "compute/core/types.h"

namespace laglens {

/// One second-order section: (b0 + b1/z + b2/z^2) / (1 + a1/z + a2/z^2).
struct Biquad {
    double b0 = 1;
    double b1 = 0;
    double b2 = 0;
    double a1 = 0;
    double a2 = 0;
};

// Butterworth filters by the bilinear transform. Corners are fractions of the sample rate, above 0 and under 0.5, and
// are pre-warped. `order` is that of the low-pass prototype, so a band-pass has twice as many poles.
std::vector<Biquad> designButterworthLowPass(int order, double corner);
std::vector<Biquad> designButterworthHighPass(int order, double corner);
std::vector<Biquad> designButterworthBandPass(int order, double low, double high);

/// The samples that it takes the slowest pole to decay to `fraction`.
Index computeDecayLength(std::span<const Biquad> sections, double fraction);

}  // namespace laglens
