#pragma once

#include <span>
#include <vector>

#include "compute/core/types.h"

namespace laglens {

/// Returns `values` between two margins of `marginLength` samples, which an autoregressive model predicts from them.
/// The outer half of each margin fades to 0. `values` must be finite, with a mean near 0.
std::vector<double> extendByLinearPrediction(std::span<const double> values, Index marginLength);

}  // namespace laglens
