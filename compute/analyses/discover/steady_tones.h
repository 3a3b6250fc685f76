#pragma once

#include "compute/analyses/discover/query_windows.h"

namespace laglens {

/// For each trace of a record, frequencies in cycles per sample.
using SteadyTones = std::vector<std::vector<double>>;

/// Returns the spectral lines, such as mains hum, that hold a tenth of the power in most of the record. Such a line
/// makes all windows alike, and so raises every threshold. A spectrogram has none, since its thresholds allow for them.
SteadyTones findSteadyTones(const DiscoverRecord& record);

/// Returns the record minus each tone, whose amplitude and phase are fitted over four window lengths.
DiscoverRecord subtractSteadyTones(DiscoverRecord record, const SteadyTones& tones);

}  // namespace laglens
