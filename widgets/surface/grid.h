#pragma once

#include <memory>
#include <span>
#include <vector>

#include "compute/core/bins.h"
#include "compute/data/samples.h"
#include "widgets/plot/extent.h"

namespace laglens::widgets {

/// Equally spaced cells along one axis.
struct UniformCells {
    double start = -0.5;  ///< The outer edge of cell 0.
    double step = 1;
    Index count = 0;

    /// Cells around samples that are `step` apart, the first at `firstCentre`.
    static UniformCells fromCentres(double firstCentre, double step, Index count) {
        return {firstCentre - step / 2, step, count};
    }
    static UniformCells fromExtent(Extent extent, Index count) { return {extent.low, extent.span() / count, count}; }

    Extent extent() const { return {start, start + step * count}; }
    double centre(Index cell) const { return start + (cell + 0.5) * step; }

    /// Returns the indices of the cells that overlap `interval`.
    Range findOverlapping(Extent interval) const;

    /// The cells of `range`, `width` of them merged into each.
    UniformCells mergeCells(Range range, Index width) const {
        return {start + range.begin * step, step * width, divideRoundingUp(range.size(), width)};
    }
};

/// An immutable 2-D grid whose cells hold the minimum and maximum of the values that they cover, which keeps a
/// one-sample peak visible at every zoom level.
struct Grid {
    UniformCells x;
    UniformCells y;
    Samples low;  ///< float32, row-major. Not finite for an empty cell.
    Samples high;
    std::shared_ptr<const Grid> coarser;

    /// A grid with one value to a cell. Float32 values are shared and not copied.
    static Grid create(UniformCells x, UniformCells y, const Samples& values);

    /// `positions` has one cell per position from position 0. `firstRow` is the y coordinate of the first row of
    /// `bins`.
    static Grid create(const SurfaceBins& bins, UniformCells positions, Index firstRow);

    /// Merges each block of `columnFactor` x `rowFactor` cells into one.
    Grid downsample(Index columnFactor, Index rowFactor) const;

    /// With a chain of coarser grids, so that drawing it costs about as much as the pixels that it covers. Slow.
    Grid withPyramid() const;

    /// The largest finite absolute value; 0 if there is none.
    double computeMaxMagnitude() const;

    const float* lowRow(Index row) const { return static_cast<const float*>(low.data()) + row * x.count; }
    const float* highRow(Index row) const { return static_cast<const float*>(high.data()) + row * x.count; }
};

/// Grids that cover a view, best level first. Those of one level do not overlap.
using GridLevels = std::vector<std::vector<std::shared_ptr<const Grid>>>;

/// Reduces grids to lines of pixels. A cell smaller than a pixel goes to the pixel that holds its centre, and a pixel
/// takes its values from the best level that covers it. The levels must outlive it.
class GridSampler {
public:
    GridSampler(const GridLevels& levels, UniformCells pixelColumns, UniformCells pixelRows);

    /// Fills low() and high() and returns true, or returns false if they are unchanged from the previous call.
    bool readRow(Index pixelRow);

    /// Infinite, with high below low, where there is no value.
    std::span<const float> low() const { return m_low; }
    std::span<const float> high() const { return m_high; }

private:
    struct Source {
        const Grid* grid;
        int level;
        Index firstPixel;
        std::vector<Range> columns;  ///< For each pixel from firstPixel on.
        Range rows;
    };
    void accumulate(const Source& source);

    UniformCells m_pixelRows;
    std::vector<Source> m_sources;
    std::vector<float> m_low;
    std::vector<float> m_high;
    std::vector<float> m_mergedLow;
    std::vector<float> m_mergedHigh;
    std::vector<int> m_levelOfPixel;
    Index m_uncoveredPixelCount = 0;
    bool m_hasRow = false;
};

}  // namespace laglens::widgets
