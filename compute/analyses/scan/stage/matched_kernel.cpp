#include "compute/analyses/scan/stage/matched_kernel.h"

#include <algorithm>

#include "compute/analyses/scan/stage/pitch_variants.h"

namespace laglens {

std::optional<Index> findSurfaceRow(const ScanInput& scanInput, Index kernel) {
    const auto entry = std::ranges::lower_bound(*scanInput.kernelIndices, kernel);
    if (entry == scanInput.kernelIndices->end() || *entry != kernel) return {};
    return entry - scanInput.kernelIndices->begin();
}

const Kernel& getMatchedKernel(const ScanOutput& output, Index row) {
    const ScanInput& scanInput = *output.scans[getScanIndex(output, row)].input;
    const Detection& detection = output.detections[row];
    const Index kernelRow = *findSurfaceRow(scanInput, detection.kernel);
    if (!scanInput.pitchVariants) return (*scanInput.dictionary)[kernelRow];
    return scanInput.pitchVariants->dictionary[findVariantRow(scanInput, kernelRow, detection.peak.pitchPercent)];
}

}  // namespace laglens
