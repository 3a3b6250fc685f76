#pragma once

#include <functional>

#include "compute/analyses/windowed/stack_block.h"

namespace laglens {

/// Receives the float32 blocks of one pass, in order.
using StackBlockConsumer = std::function<void(std::vector<StackBlock>)>;

/// Correlates `pairs` of `plan` in `rows`, in passes over consecutive rows. A block has at most `maxBlockSize` rows,
/// all of one chunk. `consume` is called on the calling thread, and only for complete passes, so work that fails can
/// resume after the last block. Returns the seconds spent waiting for WindowPlan::loadTraces.
double correlateWindows(const WindowPlan& plan, Range pairs, Range rows, Index maxBlockSize,
                        const StackBlockConsumer& consume, const Job& job);

}  // namespace laglens
