#pragma once

#include <array>

#include "compute/analyses/pairs/pair_statistics.h"

// Sliding pairs of events, of which only neighbours need be compared.
namespace laglens {

/// For each item, the sorted indices of the later items that it is paired with.
using PairAdjacencyList = std::vector<std::vector<std::int32_t>>;

/// Pairs points, in km, that are at most `distance` apart and of which one is among the other's nearest `neighbours`.
PairAdjacencyList findNearbyPairs(std::span<const std::array<double, 3>> points, std::optional<double> distance,
                                  std::optional<Index> neighbours);

/// Calls `onPair` in order with the best lag of each listed pair, or of every pair if `adjacency` is null. `options`
/// must select sliding correlation with a maximum lag. A sparse list is summed directly on the CPU, which is faster
/// than computing all pairs.
void correlateListedPairs(std::span<const PairItem> items, const PairAdjacencyList* adjacency,
                          const PairsOptions& options, const std::function<void(const PairRow&)>& onPair,
                          const Job& job);

}  // namespace laglens
