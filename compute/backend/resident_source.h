#pragma once

#include "compute/backend/backend.h"
#include "compute/data/lazy_samples.h"

namespace laglens {

/// Returns the copy of `samples` that `backend` holds, or else loads and uploads them.
ResidentSamples uploadSamples(const LazySamples& samples, Backend& backend);

/// Returns whether `samples` are in the memory of the host or a device, and none in `range` is missing.
bool areLoadedAndFinite(const LazySamples& samples, Range range);

}  // namespace laglens
