#pragma once

#include "compute/pipeline/analysis_result.h"

namespace laglens {

/// Returns the number of positions that a network has before its earliest trace, so that a template can match where
/// only its later channels were recorded. 0 unless `scanInput` is a network.
Index getLeadingPadding(const ScanInput& scanInput);

/// Builds the network of `scanInput`, with its leading padding, from `loadedTraces`, which may be partly loaded.
/// `traces` is AnalysisResult::traces. Each trace's skew at position 0 moves into its start time, so that it also
/// applies in gaps. Samples keep their times.
Signal makePaddedNetwork(const ScanInput& scanInput, const Traces& traces, Traces loadedTraces);

/// Gives each network among `scanInputs` its leading padding.
void padNetworks(std::vector<Shared<ScanInput>>& scanInputs, const Traces& traces);

}  // namespace laglens
