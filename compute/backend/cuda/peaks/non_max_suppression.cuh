#pragma once

// Non-maximum suppression and sorting of peaks on the device. It handles only small groups of candidates that are at
// least a separation from all others, and leaves the rest to the host's PeakPicker.

#include "compute/backend/cuda/runtime/launch.cuh"
#include "compute/backend/scanner.h"

namespace laglens::cuda {

/// As PeakLists, in device memory. The kernels' ranges are contiguous.
struct SuppressionResult {
    DeviceArray<FinalPeak> peaks;
    std::vector<Range> peakRanges;
    DeviceArray<Candidate> candidates;
    std::vector<Range> candidateRanges;
};

/// Each kernel's list must be sorted by position, have at most `maxCount` elements, and contain every candidate within
/// `completeRanges`, which must be sorted too.
SuppressionResult suppressNonMaxima(Device& device, ListWriter<Candidate> lists, int maxCount,
                                    const std::vector<Range>& completeRanges, Index origin, const Reduction& reduction);

}  // namespace laglens::cuda
