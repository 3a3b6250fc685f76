#include "widgets/surface/surface.h"

#include <bit>
#include <cmath>

namespace laglens::widgets {
namespace {

constexpr Index kOverviewColumns = 2048;
constexpr Index kOverviewRows = 1024;
constexpr Index kRowsPerBand = 1024;
constexpr Index kValuesPerFill = Index{1} << 22;

/// The largest power of two of cells that fits in a pixel.
Index getMergeFactor(const UniformCells& cells, double pixelSize) {
    return std::bit_floor(static_cast<std::uint64_t>(std::clamp(pixelSize / cells.step, 1.0, 0x1p40)));
}

Index getByteCount(const Grid& grid) { return 2 * grid.low.size() * sizeof(float); }

/// Concatenates the grids that `computeBand` returns for successive bands of `rows`, which bounds the memory needed for
/// a million rows.
Grid computeInBands(UniformCells x, UniformCells y, Range rows, Index band, const Job& job,
                    const std::function<Grid(Range)>& computeBand) {
    std::vector<Samples> lows;
    std::vector<Samples> highs;
    for (Index first = rows.begin; first < rows.end; first += band) {
        job.checkpoint(static_cast<double>(first - rows.begin) / rows.size());
        const Grid grid = computeBand({first, std::min(first + band, rows.end)});
        lows.push_back(grid.low);
        highs.push_back(grid.high);
    }
    return {x, y, Samples::concatenate(lows), Samples::concatenate(highs)};
}

Grid computeGrid(const Surface::Source& source, Range columns, Index width, Range rows, Index height, const Job& job) {
    return computeInBands(source.x.mergeCells(columns, width), source.y.mergeCells(rows, height), rows,
                          std::max(height, kRowsPerBand), job,
                          [&](Range band) { return source.compute(columns, width, band, job).downsample(1, height); });
}

}  // namespace

Surface::Source Surface::Source::fromFillFunction(UniformCells x, UniformCells y, Fill fill) {
    const auto compute = [x, y, fill = std::move(fill)](Range columns, Index width, Range rows, const Job& job) {
        const Index band = std::max<Index>(1, kValuesPerFill / x.count);
        return computeInBands(
            x.mergeCells(columns, width), y.mergeCells(rows, 1), rows, band, job, [&](Range bandRows) {
                std::vector<float> values(columns.size() * bandRows.size(), NAN);
                fill(columns, bandRows, values.data(), job);
                return Grid::create(x.mergeCells(columns, 1), y.mergeCells(bandRows, 1), Samples(std::move(values)))
                    .downsample(width, 1);
            });
    };
    return {x, y, compute, 256, 1024};
}

Surface::Surface(Source source) : m_tiles(std::make_shared<TileCache>()) { m_tiles->source = std::move(source); }

Surface Surface::withOverview(const Grid& overview) const {
    Surface surface = *this;
    if (overview.low.empty()) return surface;
    surface.m_overview = std::make_shared<const Grid>(overview.withPyramid());
    surface.m_maxMagnitude = surface.m_overview->computeMaxMagnitude();
    return surface;
}

Surface Surface::withComputedOverview(const Job& job) const {
    if (x().count == 0 || y().count == 0) return *this;
    const auto getOverviewFactor = [](Index count, Index maxCount) -> Index {
        return std::bit_ceil<std::uint64_t>(divideRoundingUp(count, maxCount));
    };
    return withOverview(computeGrid(m_tiles->source, {0, x().count}, getOverviewFactor(x().count, kOverviewColumns),
                                    {0, y().count}, getOverviewFactor(y().count, kOverviewRows), job));
}

Index Surface::cachedBytes() const {
    const std::scoped_lock lock(m_tiles->mutex);
    return m_tiles->bytes;
}

bool Surface::isOverviewSufficient(UniformCells pixelColumns, UniformCells pixelRows) const {
    const auto isFineEnough = [](const UniformCells& overview, const UniformCells& full, const UniformCells& pixels) {
        return overview.step <= std::max(pixels.step, full.step) * 1.001;
    };
    return !m_tiles->source.compute || getMergeFactor(x(), pixelColumns.step) > m_tiles->source.maxMergedColumns ||
           (m_overview && isFineEnough(m_overview->x, x(), pixelColumns) &&
            isFineEnough(m_overview->y, y(), pixelRows));
}

std::vector<Surface::TileKey> Surface::listTileKeys(UniformCells pixelColumns, UniformCells pixelRows,
                                                    double coarsening) const {
    const Source& source = m_tiles->source;
    const Index width = getMergeFactor(x(), pixelColumns.step * coarsening);
    const Index height = getMergeFactor(y(), pixelRows.step);
    const Range columns =
        x().mergeCells({0, x().count}, width * source.tileColumns).findOverlapping(pixelColumns.extent());
    const Range rows = y().mergeCells({0, y().count}, height * source.tileRows).findOverlapping(pixelRows.extent());
    std::vector<TileKey> keys;
    for (Index row = rows.begin; row < rows.end; ++row) {
        for (Index column = columns.begin; column < columns.end; ++column) keys.push_back({width, height, column, row});
    }
    return keys;
}

GridLevels Surface::getAvailableGrids(UniformCells pixelColumns, UniformCells pixelRows) const {
    GridLevels levels;
    if (!isOverviewSufficient(pixelColumns, pixelRows)) {
        const std::scoped_lock lock(m_tiles->mutex);
        // While tiles are missing, falls back to cached tiles of other zoom levels.
        for (const double coarsening : {1.0, 0.5, 2.0, 4.0, 8.0, 16.0, 32.0, 64.0, 128.0, 256.0}) {
            const std::vector<TileKey> keys = listTileKeys(pixelColumns, pixelRows, coarsening);
            auto& level = levels.emplace_back();
            for (const TileKey& key : keys) {
                const auto tile = m_tiles->cache.find(key);
                if (tile == m_tiles->cache.end()) continue;
                tile->second.lastUse = ++m_tiles->useCount;
                level.push_back(tile->second.grid);
            }
            if (level.size() == keys.size()) return levels;
        }
    }
    const auto isCoarserUsable = [](const UniformCells& coarse, const UniformCells& fine, const UniformCells& pixels) {
        return coarse.step == fine.step || coarse.step <= pixels.step;
    };
    auto grid = m_overview;
    while (grid && grid->coarser && isCoarserUsable(grid->coarser->x, grid->x, pixelColumns) &&
           isCoarserUsable(grid->coarser->y, grid->y, pixelRows)) {
        grid = grid->coarser;
    }
    if (grid) levels.push_back({grid});
    return levels;
}

void Surface::appendRenderTasks(UniformCells pixelColumns, UniformCells pixelRows, RenderTasks& tasks) const {
    if (m_isFrozen || isOverviewSufficient(pixelColumns, pixelRows)) return;
    const std::scoped_lock lock(m_tiles->mutex);
    for (const TileKey& key : listTileKeys(pixelColumns, pixelRows)) {
        if (m_tiles->cache.contains(key)) continue;
        tasks.push_back(
            {{m_tiles.get(), key.toArray()}, [tiles = m_tiles, key](const Job& job) { tiles->computeTile(key, job); }});
    }
}

void Surface::TileCache::computeTile(const TileKey& key, const Job& job) {
    const auto getTileRange = [](Index tile, Index size, Index count) {
        return Range{tile * size, std::min((tile + 1) * size, count)};
    };
    const auto grid = std::make_shared<const Grid>(
        computeGrid(source, getTileRange(key.column, key.width * source.tileColumns, source.x.count), key.width,
                    getTileRange(key.row, key.height * source.tileRows, source.y.count), key.height, job));

    const std::scoped_lock lock(mutex);
    if (cache.try_emplace(key, Tile{grid, ++useCount}).second) bytes += getByteCount(*grid);
    while (bytes > source.cacheBytes && cache.size() > 1) {
        const auto oldest = std::ranges::min_element(cache, {}, [](const auto& tile) { return tile.second.lastUse; });
        bytes -= getByteCount(*oldest->second.grid);
        cache.erase(oldest);
    }
}

}  // namespace laglens::widgets
