#pragma once

#include <functional>

#include "compute/core/types.h"

namespace laglens {

/// Calls `work` for every index in parallel, and `checkpoint` on the calling thread each time the sum of `getCost`
/// reaches about `batchCost`. Work that costs a small fraction of `batchCost` wakes no other thread.
void parallelForInBatches(Index count, const std::function<Index(Index)>& getCost, Index batchCost,
                          const std::function<void(Index)>& work, const std::function<void(double)>& checkpoint);

}  // namespace laglens
