#pragma once

#include "compute/pipeline/stage.h"

namespace laglens {

/// Returns the index in `names` of the parameter `reference`, if it is set. Throws UsageError if it names none.
std::optional<Index> findReferenceIndex(const std::vector<std::string>& names, const Parameters& parameters);

/// Builds a Weighting from `parameters`, with bands in cycles per sample at `rate`.
Weighting makeWeighting(const Parameters& parameters, std::optional<double> rate);

/// Returns the index in `traces` of the parameter `reference`, if it is set. Throws UsageError if it names none.
std::optional<Index> findReferenceTrace(const Traces& traces, const Parameters& parameters);

/// Converts `seconds` to the nearest number of samples at the rate of `trace`.
Index secondsToSamples(double seconds, const Trace& trace);

/// Throws IncompleteDocument if there is only one trace. `traces` must not be empty.
void requireTwoTraces(const Traces& traces);

}  // namespace laglens
