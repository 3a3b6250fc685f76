#pragma once

#include "compute/backend/rows.h"
#include "compute/core/job.h"
#include "compute/data/lazy_samples.h"

namespace laglens {

/// Computes the upper triangle of the items' correlation matrix and calls `onTile` with each tile. The first tile has
/// `firstHeight` rows, and later ones grow to kMaxMatrixTileHeight.
void forEachMatrixTile(const LazyRows& items, Index firstHeight, const Job& job,
                       const std::function<void(RowProducts&, Range rows, Range columns)>& onTile);

inline constexpr Index kMaxMatrixTileHeight = 1024;

}  // namespace laglens
