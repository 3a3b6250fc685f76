#pragma once

#include "compute/data/trace.h"
#include "widgets/surface/surface.h"

namespace laglens::widgets {

/// A trace's power spectrogram in dB. Frames that share a pixel are merged by their maximum.
struct PowerSurface {
    Surface surface;
    Extent decibelRange;  ///< From the background level to the maximum.

    /// Position 0 lies at `start` seconds. Reads the whole trace.
    static PowerSurface compute(const Trace& trace, double start, const Job& job);
};

/// Divides `positions` into `columnCount` columns, and returns for each in turn the power of `frameSize / 2` bins: the
/// maximum over up to eight Hann-windowed frames that are centred in it. Frames with a missing sample count as 0.
std::vector<double> computeColumnPower(const Trace& trace, Range positions, int frameSize, int columnCount);

/// Returns the mean power in dB relative to its maximum, at frequencies i / (2 * size()) of the sample rate, from 64
/// evenly spaced frames. All NaN if the trace is constant or has no complete frame.
std::vector<float> computeMeanSpectrum(const Trace& trace);

}  // namespace laglens::widgets
