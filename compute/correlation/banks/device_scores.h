#pragma once

#include "compute/correlation/banks/bank_setup.h"

namespace laglens {

/// Writes the region's scores to `rowCount` rows in the memory of the job's back end, which must have a device. The
/// columns are the region's one range of positions. Kernel k goes to row `rowIndices[k]`. All other values become NaN.
void writeDeviceScores(const ScoreRegion& region, std::span<const Index> rowIndices, float* rows, Index rowCount,
                       const Job& job);

}  // namespace laglens
