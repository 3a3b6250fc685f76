#pragma once

#include <span>
#include <vector>

#include "compute/data/samples.h"

namespace laglens {

/// Returns up to `maxCount` uncentred principal components of `waveforms`, which have one length and unit norm,
/// strongest first. Each has unit norm, and the sign that correlates positively with the waveforms' sum. There are
/// fewer if the waveforms span fewer dimensions.
std::vector<Samples> computePrincipalComponents(std::span<const std::vector<double>> waveforms, Index maxCount);

}  // namespace laglens
