#pragma once

// One call is found by several pitch variants of a kernel, and in both channels of a stereo file. Each of those is
// scanned by itself, and the best of their peaks remains.

#include "compute/analyses/scan/stage/scan_stage.h"

namespace laglens {

/// Returns the options with which to scan makeVariantInput(scanInput), so that mergeMatches can satisfy `options`.
ScanOptions makeUnmergedOptions(const ScanInput& scanInput, const ScanOptions& options);

/// Replaces each of `results`, which are for the variants of an input, with that for its original kernels. The
/// arguments are parallel arrays. An element that has nothing to merge stays, and the others lose their overview.
void mergeMatches(const ScanInputs& scanInputs, std::span<const ScanOptions> options,
                  std::vector<Shared<ScanResult>>& results);

}  // namespace laglens
