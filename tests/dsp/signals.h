#pragma once

#include <cmath>
#include <functional>
#include <numbers>
#include <random>
#include <vector>

#include "compute/data/samples.h"

namespace laglens::test {

inline std::vector<double> sampleFunction(Index count, const std::function<double(double)>& function) {
    std::vector<double> values(count);
    for (Index i = 0; i < count; ++i) values[i] = function(i);
    return values;
}

inline std::vector<double> makeWhiteNoise(Index count, unsigned seed = 1) {
    std::mt19937 random(seed);
    std::uniform_real_distribution<double> uniform(-1, 1);
    return sampleFunction(count, [&](double) { return uniform(random); });
}

/// Returns sin(2 pi `cycles`).
inline double sinCycles(double cycles) { return std::sin(2 * std::numbers::pi * cycles); }

/// Returns max |first[i] - second[i]|, or infinity if the sizes differ or a value is NaN.
inline double computeMaxDifference(const Samples& first, const Samples& second) {
    double maxDifference = first.size() == second.size() ? 0 : INFINITY;
    for (Index i = 0; i < std::min(first.size(), second.size()); ++i) {
        const double difference = std::abs(first[i] - second[i]);
        maxDifference = std::isnan(difference) ? INFINITY : std::max(maxDifference, difference);
    }
    return maxDifference;
}

}  // namespace laglens::test
