#pragma once

#include <algorithm>
#include <span>

namespace laglens {

/// Reorders `values`, which must not be empty. The median of an even count is the mean of the middle two.
inline double computeMedian(std::span<double> values) {
    const auto middle = values.begin() + std::ssize(values) / 2;
    std::ranges::nth_element(values, middle);
    return values.size() % 2 == 1 ? *middle : (*middle + *std::max_element(values.begin(), middle)) / 2;
}

}  // namespace laglens
