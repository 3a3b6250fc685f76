#pragma once

// In a spectrogram scan, both channels of a stereo file are scanned and share their matches. Mixing them instead would
// lose a call that is in antiphase, and add the other channel's noise to one that is in one channel.

#include <algorithm>

#include "compute/analyses/scan/stage/scan_stage.h"

namespace laglens {

/// Sets ScanInput::stereoPartner for the spectrograms of each audio file of two channels, unless the parameter
/// `channels` is set.
void pairStereoChannels(ScanInputs& scanInputs, const AnalysisRun& run);

/// Returns the index of the first input with which input `index` shares its matches, which may be `index` itself.
inline Index getFirstStereoChannel(const ScanInput& scanInput, Index index) {
    return std::min(index, scanInput.stereoPartner.value_or(index));
}

}  // namespace laglens
