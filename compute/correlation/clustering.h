#pragma once

#include <vector>

#include "compute/data/samples.h"

namespace laglens {

/// The distance between two clusters is the minimum, mean or maximum of the distances between their members.
enum class Linkage { Single, Average, Complete };

/// Items are clusters 0 to itemCount - 1, and merge m creates cluster itemCount + m.
struct Merge {
    Index left = 0;
    Index right = 0;
    double distance = 0;
};

/// Agglomerative clustering of a symmetric score `matrix`, with distance 1 - score, or 2 for NaN. Returns the merges by
/// ascending distance. Time and memory are proportional to the size of the matrix.
std::vector<Merge> clusterHierarchically(const Rows& matrix, Linkage linkage);

/// Returns the items in the left-to-right order of the dendrogram.
std::vector<Index> getLeafOrder(const std::vector<Merge>& merges);

}  // namespace laglens
