#pragma once

#include "compute/backend/rows.h"

namespace laglens::cpu {

/// See Backend::findBestShifts and Backend::findBestLags.
std::vector<Hit> findBestShiftsOnCpu(RowsRef queries, RowsRef entries, std::span<const float> thresholds);
void findBestLagsOnCpu(const PairTile& tile);

}  // namespace laglens::cpu
