#pragma once

#include "compute/backend/score_sample.h"

namespace laglens {

/// Counts the kScoresPerNoiseWindow `scores` that are at most `radius` from `centre`. NaNs never count.
int countScoresWithin(const float* scores, float centre, float radius);

}  // namespace laglens
