#pragma once

#include <optional>
#include <span>

#include "compute/data/signal.h"

// Averages examples of one call or event. They must be aligned, equally long and finite.
namespace laglens {

/// Returns the mean of the examples, each centred and scaled to their mean norm. With `alignsSigns`, one that
/// correlates negatively with the first is inverted.
Samples computeMeanWaveform(std::span<const Samples> examples, bool alignsSigns);

/// Returns a waveform whose spectrogram approximates the mean of the examples' magnitude spectrograms, each scaled to
/// their mean norm within `rows`. Unlike computeMeanWaveform, it does not cancel examples whose phases differ. The
/// examples must be at least `spectrogram.window` long.
Samples computeSpectralMean(std::span<const Samples> examples, const Spectrogram& spectrogram, Range rows);

/// Returns the position in `other` at which `reference` starts when the two correlate best. With `spectrogram`, their
/// magnitudes within `rows` are correlated, and the position is a multiple of the hop.
Index findExampleLag(const Samples& reference, const Samples& other, const std::optional<Spectrogram>& spectrogram,
                     Range rows);

}  // namespace laglens
