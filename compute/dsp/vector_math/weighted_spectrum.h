#pragma once

#include "compute/backend/bin_weighting.h"
#include "compute/dsp/spectrum.h"

namespace laglens {

/// The weighted float64 spectrum of one window at a time. It reuses its buffers, and is not thread-safe.
class WeightedSpectrum {
public:
    explicit WeightedSpectrum(const BinWeighting& weighting);

    /// Returns the energy, as BinWeighting::applyGains does. If that is NaN, `window` is empty or has a missing sample,
    /// and the bins are 0.
    double compute(const Samples& window, bool isSource);

    const Spectrum& bins() const { return m_bins; }

    /// The power of two by which the window was multiplied.
    double inputScale() const { return m_inputScale; }

private:
    BinWeighting m_weighting;
    std::vector<double> m_input;
    Spectrum m_bins;
    double m_inputScale = 1;
};

}  // namespace laglens
