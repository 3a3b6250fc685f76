#pragma once

#include <span>
#include <vector>

#include "compute/core/job.h"
#include "compute/data/lazy_samples.h"

namespace laglens {

/// Returns the symmetric, row-major matrix of the Pearson coefficients of all pairs of rows. A constant row scores 0,
/// even against itself; a row with missing samples scores NaN. Throws Error, before any work, if the matrix would not
/// fit in memory.
Rows computeCorrelationMatrix(const LazyRows& items, const Job& job);

/// The same in the memory of the job's back end, which must have a device.
LazyRows computeDeviceMatrix(const LazyRows& items, const Job& job);

struct ItemPair {
    Index first = 0;
    Index second = 0;  ///< Above `first`.
    float score = 0;
};

struct ExtremePairs {
    std::vector<ItemPair> highest;  ///< Highest first.
    std::vector<ItemPair> lowest;   ///< Lowest first. Overlaps `highest` if there are under 2 * top pairs.
};

/// The `top` most and least correlated pairs, without holding the matrix.
ExtremePairs findExtremePairs(const LazyRows& items, Index top, const Job& job);

/// Returns an order of the items of a symmetric score `matrix` in which similar items are adjacent.
std::vector<Index> computeSimilarityOrder(const Rows& matrix);

}  // namespace laglens
