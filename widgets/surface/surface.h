#pragma once

#include <map>

#include "widgets/plot/render_task.h"
#include "widgets/surface/grid.h"

namespace laglens::widgets {

/// A 2-D array of values that may be too large to store. It holds a low-resolution overview and a bounded LRU cache of
/// higher-resolution tiles. Copies share both, and may be used on other threads.
class Surface {
public:
    /// Computes the cells of `rows` x `columns`, merging `width` columns into each. Only render tasks call it.
    using Compute = std::function<Grid(Range columns, Index width, Range rows, const Job&)>;

    /// Writes the values of `rows` x `columns`, row-major, into a buffer initialised to NaN.
    using Fill = std::function<void(Range columns, Range rows, float* values, const Job&)>;

    struct Source {
        UniformCells x;  ///< At full resolution.
        UniformCells y;
        Compute compute;
        Index tileRows = 64;
        Index tileColumns = 512;
        Index cacheBytes = Index{128} << 20;
        Index maxMergedColumns = kUnboundedRange.end;  ///< Tiles with more columns per cell are too slow to compute.

        /// For values that are available only at full resolution. `fill` is called for a few million values at a time.
        static Source fromFillFunction(UniformCells x, UniformCells y, Fill fill);
    };

    /// With no overview yet.
    explicit Surface(Source source);

    /// A surface that is wholly in memory.
    static Surface fromGrid(const Grid& grid) { return Surface({grid.x, grid.y}).withOverview(grid); }

    /// Returns a copy that shares the tile cache and uses `overview`. Takes time proportional to the overview's size.
    Surface withOverview(const Grid& overview) const;

    /// Computes the overview from the entire source.
    Surface withComputedOverview(const Job& job) const;

    /// Returns a copy that requests no more tiles, for a heat map that is about to be replaced.
    Surface withoutTileRequests() const {
        Surface surface = *this;
        surface.m_isFrozen = true;
        return surface;
    }

    const UniformCells& x() const { return m_tiles->source.x; }
    const UniformCells& y() const { return m_tiles->source.y; }

    /// Null if there is none.
    const Grid* overview() const { return m_overview.get(); }

    /// Of the overview.
    double maxMagnitude() const { return m_maxMagnitude; }

    /// Returns the best grids that are already computed for these pixels.
    GridLevels getAvailableGrids(UniformCells pixelColumns, UniformCells pixelRows) const;

    /// Appends a task for each tile that these pixels need and that is not cached.
    void appendRenderTasks(UniformCells pixelColumns, UniformCells pixelRows, RenderTasks& tasks) const;

    Index cachedBytes() const;

private:
    struct TileKey {
        Index width;   ///< Columns to a cell; a power of two.
        Index height;  ///< Rows to a cell; a power of two.
        Index column;  ///< Counted in tiles.
        Index row;
        std::array<Index, 4> toArray() const { return {width, height, column, row}; }
        bool operator<(const TileKey& other) const { return toArray() < other.toArray(); }
    };
    struct Tile {
        std::shared_ptr<const Grid> grid;
        Index lastUse = 0;
    };
    struct TileCache {
        Source source;
        std::mutex mutex;
        std::map<TileKey, Tile> cache;
        Index bytes = 0;
        Index useCount = 0;

        void computeTile(const TileKey& key, const Job& job);
    };

    /// Returns the keys of the tiles at the resolution of these pixels, or of pixels `coarsening` times as wide.
    std::vector<TileKey> listTileKeys(UniformCells pixelColumns, UniformCells pixelRows, double coarsening = 1) const;
    bool isOverviewSufficient(UniformCells pixelColumns, UniformCells pixelRows) const;

    std::shared_ptr<TileCache> m_tiles;
    std::shared_ptr<const Grid> m_overview;
    double m_maxMagnitude = 0;
    bool m_isFrozen = false;
};

}  // namespace laglens::widgets
