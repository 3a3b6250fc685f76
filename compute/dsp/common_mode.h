#pragma once

#include <vector>

#include "compute/data/trace.h"

namespace laglens {

/// The choices of the parameter `common-mode`, in order.
enum class CommonMode { Keep, Mean, Median };

/// Subtracts from each sample the mean or median of the channels that have a sample at its position. `channels` must
/// have equal segment ranges, and `mode` is not Keep. Lazy samples stay lazy.
std::vector<Trace> removeCommonMode(std::vector<Trace> channels, CommonMode mode);

}  // namespace laglens
