#pragma once

#include <complex>
#include <optional>
#include <vector>

#include "compute/data/samples.h"

namespace laglens {

/// The bins 0 to size / 2 of a real discrete Fourier transform, in float64.
using Spectrum = std::vector<std::complex<double>>;

/// Returns the spectrum of `samples` minus `dcOffset`, zero-padded to `size`. These functions are thread-safe.
Spectrum computeRfft(const Samples& samples, double dcOffset, Index size);

/// Writes the spectrum of `timeSeries`, which stays unchanged, to its size / 2 + 1 `bins`.
void writeRfft(std::span<double> timeSeries, std::span<std::complex<double>> bins);

/// The inverse of computeRfft.
std::vector<double> computeInverseRfft(Spectrum spectrum, Index size);

/// The spectrum of the Hilbert transform: every frequency a quarter of a cycle later.
Spectrum applyHilbertTransform(Spectrum spectrum);

/// The envelope is computed in blocks of this many samples from the start of a run, with a margin on either side.
inline constexpr Index kEnvelopeBlock = 6 << 14;
inline constexpr Index kEnvelopeMargin = 1 << 14;

/// Writes the magnitude of the analytic signal of finite samples, about their mean. A long run is taken in overlapping
/// blocks, so periods above some ten thousand samples are not followed.
void writeEnvelope(const Samples& run, double* output, std::optional<double> mean = {});

}  // namespace laglens
