#pragma once

#include <vector>

#include "compute/core/job.h"
#include "compute/data/lazy_samples.h"

namespace laglens {

/// An entry at its best shift j, where C(j) = sum over k of query[k] * entry[(j + k) mod n], both at zero mean and
/// unit norm.
struct MatchHit {
    Index entry = 0;
    Index shift = 0;
    float score = 0;
};

/// For each query, the `top` entries of the library with the highest score, best first; of equals, the earlier entry.
/// Queries and entries must have one length (see resamplePeriodic). Rows with missing samples have no score, so
/// such an entry is never listed and such a query has no hits.
std::vector<std::vector<MatchHit>> matchCircularly(const LazyRows& queries, const LazyRows& library, Index top,
                                                   const Job& job);

/// C(j) for every shift of each of the entries, entry after entry.
std::vector<float> computeMatchScores(const Samples& query, const Rows& entries, const Job& job);

}  // namespace laglens
