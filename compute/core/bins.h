#pragma once

#include <limits>
#include <span>
#include <vector>

#include "compute/core/types.h"

namespace laglens {

/// The extremes of neighbouring scores, so that a one-sample peak stays visible at any zoom.
struct Bin {
    float minimum = std::numeric_limits<float>::infinity();
    float maximum = -std::numeric_limits<float>::infinity();
    std::uint32_t minimumOffset = 0;  ///< Positions after the bin's first.
    std::uint32_t maximumOffset = 0;

    /// Whether no position in it has a score.
    bool empty() const { return maximum < minimum; }
};

/// A surface of scores, reduced along its rows. Column c covers `width` positions from `first + c * width`.
struct SurfaceBins {
    Index first = 0;
    Index width = 1;
    Index rowCount = 0;
    Index columnCount = 0;
    std::vector<Bin> bins;  ///< Row after row.

    std::span<const Bin> row(Index index) const { return std::span(bins).subspan(index * columnCount, columnCount); }
};

/// Counts of scores in equal bins from `low` to `high`.
struct Histogram {
    double low = 0;
    double high = 0;
    Index below = 0;
    Index above = 0;
    std::vector<Index> counts;
};

}  // namespace laglens
