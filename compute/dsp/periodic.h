#pragma once

#include <span>

#include "compute/data/samples.h"

namespace laglens {

/// Fourier resampling of one cycle to `length` samples, with sample 0 at phase 0. Harmonics above the new Nyquist
/// frequency are dropped. A constant cycle stays constant, and one with a missing sample is missing altogether.
Samples resamplePeriodic(const Samples& cycle, Index length);

/// Folds values at arbitrary times into one cycle of `length` samples, at phase (time / period) mod 1. Values that are
/// nearest to one sample are averaged, and sparse ones are interpolated linearly around the cycle. Missing values are
/// skipped; if all are missing, so is the cycle.
Samples foldByPeriod(std::span<const double> times, const Samples& values, double period, Index length);

}  // namespace laglens
