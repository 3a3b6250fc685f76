#pragma once

#include <span>
#include <vector>

#include "compute/core/types.h"

namespace laglens {

struct TimedMatch {
    Index scan = 0;
    double seconds = 0;
    float statistic = 0;
};

/// Of the matches of one scan that are less than `minSeparationSeconds` apart, keeps only the best. Returns whether
/// each match is kept.
std::vector<bool> selectBestPerEvent(std::span<const TimedMatch> matches, double minSeparationSeconds);

}  // namespace laglens
