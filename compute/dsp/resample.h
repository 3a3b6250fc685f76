#pragma once

#include "compute/data/trace.h"
#include "compute/dsp/preprocessing.h"

namespace laglens {

/// Whether `length` samples at one rate stay within a hundredth of a sample of those at the other.
bool ratesAgree(double first, double second, Index length);

/// The trace at another rate, through soxr at its highest quality, with no shift in time. Each stretch between gaps and
/// missing samples becomes a segment that keeps its mean. The new samples lie on multiples of their interval in UTC (or
/// from position 0, without a start time), as nearly as the stored samples do on theirs; a skew holds the difference.
/// Flat stretches are listed as by `conditioned`. A trace with no rate, or one that agrees, only takes the new rate.
/// Throws Error if the rates are over a million times apart.
Trace resample(const Trace& trace, double rate, Index minConstantLength = kMinConstantLength);

/// The same for an isolated waveform. A constant one stays constant.
Samples resample(const Samples& waveform, double fromRate, double toRate);

}  // namespace laglens
