#pragma once

#include "compute/pipeline/analysis_result.h"

namespace laglens {

/// Returns the rows of `spectrogram` that lie in the band of `kernel`.
Range getKernelBandRows(const Kernel& kernel, const Spectrogram& spectrogram);

/// Replaces the channels of `entry`, which are those of `exampleCount` examples in turn, with their means: of the
/// spectrograms if `spectrogram` is set, and else of the waveforms. Throws Error with a message that the caller
/// prefixes with the kernel's name.
void averageExamples(KernelEntry& entry, Index exampleCount, const std::optional<Spectrogram>& spectrogram);

}  // namespace laglens
