#pragma once

#include "compute/pipeline/analysis_result.h"

namespace laglens {

/// Returns the row of KernelSet::dictionary's `kernel` in the dictionary of `scanInput`, or nullopt if it does not
/// apply to that input.
std::optional<Index> findSurfaceRow(const ScanInput& scanInput, Index kernel);

/// Returns the index in ScanOutput::scans of the scan that found detection `row`.
inline Index getScanIndex(const ScanOutput& output, Index row) {
    return output.details.empty() ? output.detections[row].trace : output.details[row].scan;
}

/// Returns the kernel of detection `row` as it was scored: at the match's pitch, with the band that applied, and with
/// its channels named after their traces. Its name may be stale.
const Kernel& getMatchedKernel(const ScanOutput& output, Index row);

}  // namespace laglens
