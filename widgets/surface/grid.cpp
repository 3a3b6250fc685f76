#include "widgets/surface/grid.h"

#include <tbb/parallel_for.h>

#include <cmath>

namespace laglens::widgets {
namespace {

constexpr float kUnbounded = std::numeric_limits<float>::infinity();
constexpr int kNoLevel = std::numeric_limits<int>::max();

// Both comparisons are false for a NaN `value`, so missing values are ignored.
float minIgnoringNan(float currentMin, float value) { return value < currentMin ? value : currentMin; }
float maxIgnoringNan(float currentMax, float value) { return value > currentMax ? value : currentMax; }

Index clampIndex(double value, Index count) { return std::clamp<double>(value, 0, count); }

/// The cells that colour one pixel.
Range getPixelCells(const UniformCells& cells, const UniformCells& pixels, Index pixel) {
    const auto mapEdgeToCell = [&](double edge) {
        return (pixels.start + edge * pixels.step - cells.start) / cells.step;
    };
    if (cells.step > pixels.step) {
        const double cell = std::floor(mapEdgeToCell(pixel + 0.5));
        return {clampIndex(cell, cells.count), clampIndex(cell + 1, cells.count)};
    }
    // The outermost pixels also take cells that are only partly in view.
    const double begin = pixel == 0 ? std::floor(mapEdgeToCell(pixel) + 1e-6) : std::ceil(mapEdgeToCell(pixel) - 0.5);
    const double end = std::ceil(mapEdgeToCell(pixel + 1) - (pixel + 1 == pixels.count ? 1e-6 : 0.5));
    return {clampIndex(begin, cells.count), clampIndex(end, cells.count)};
}

/// Merges `rows` of the grid into one, over `columns`. The outputs are indexed from the first of those.
void mergeRows(const Grid& grid, Range rows, Range columns, std::vector<float>& low, std::vector<float>& high) {
    low.assign(columns.size(), kUnbounded);
    high.assign(columns.size(), -kUnbounded);
    for (Index row = rows.begin; row < rows.end; ++row) {
        const float* lows = grid.lowRow(row) + columns.begin;
        const float* highs = grid.highRow(row) + columns.begin;
        for (std::size_t index = 0; index < low.size(); ++index) low[index] = minIgnoringNan(low[index], lows[index]);
        for (std::size_t index = 0; index < high.size(); ++index)
            high[index] = maxIgnoringNan(high[index], highs[index]);
    }
}

}  // namespace

Range UniformCells::findOverlapping(Extent interval) const {
    return {clampIndex(std::floor((interval.low - start) / step + 1e-9), count),
            clampIndex(std::ceil((interval.high - start) / step - 1e-9), count)};
}

Grid Grid::create(UniformCells x, UniformCells y, const Samples& values) {
    if (!values.isDouble()) return {x, y, values, values};
    return create(
        x, y, values.visit([](auto doubles) { return Samples(std::vector<float>(doubles.begin(), doubles.end())); }));
}

Grid Grid::create(const SurfaceBins& bins, UniformCells positions, Index firstRow) {
    std::vector<float> low(bins.bins.size());
    std::vector<float> high(bins.bins.size());
    std::ranges::transform(bins.bins, low.begin(), &Bin::minimum);
    std::ranges::transform(bins.bins, high.begin(), &Bin::maximum);
    return {positions.mergeCells({bins.first, bins.first + bins.columnCount * bins.width}, bins.width),
            UniformCells::fromCentres(firstRow, 1, bins.rowCount), Samples(std::move(low)), Samples(std::move(high))};
}

Grid Grid::downsample(Index columnFactor, Index rowFactor) const {
    if (columnFactor == 1 && rowFactor == 1) return *this;
    Grid result{x.mergeCells({0, x.count}, columnFactor), y.mergeCells({0, y.count}, rowFactor)};
    std::vector<float> lows(result.x.count * result.y.count, kUnbounded);
    std::vector<float> highs(lows.size(), -kUnbounded);
    tbb::parallel_for(tbb::blocked_range<Index>(0, result.y.count, 16), [&](const auto& rows) {
        std::vector<float> rowLow;
        std::vector<float> rowHigh;
        for (Index row = rows.begin(); row < rows.end(); ++row) {
            mergeRows(*this, {row * rowFactor, std::min((row + 1) * rowFactor, y.count)}, {0, x.count}, rowLow,
                      rowHigh);
            for (Index column = 0, cell = row * result.x.count; column < x.count; ++cell) {
                for (const Index end = std::min(column + columnFactor, x.count); column < end; ++column) {
                    lows[cell] = minIgnoringNan(lows[cell], rowLow[column]);
                    highs[cell] = maxIgnoringNan(highs[cell], rowHigh[column]);
                }
            }
        }
    });
    result.low = Samples(std::move(lows));
    result.high = Samples(std::move(highs));
    return result;
}

Grid Grid::withPyramid() const {
    constexpr Index kMaxCoarsestCellCount = 512;
    const auto getReductionFactor = [](Index count, Index otherCount) {
        return count > kMaxCoarsestCellCount && 2 * count > otherCount ? 2 : 1;
    };
    const Index columnFactor = getReductionFactor(x.count, y.count);
    const Index rowFactor = getReductionFactor(y.count, x.count / 8);
    Grid result = *this;
    if (columnFactor * rowFactor > 1)
        result.coarser = std::make_shared<const Grid>(downsample(columnFactor, rowFactor).withPyramid());
    return result;
}

double Grid::computeMaxMagnitude() const {
    if (coarser) return coarser->computeMaxMagnitude();
    float maxMagnitude = 0;
    for (Index cell = 0; cell < low.size(); ++cell)
        maxMagnitude = maxIgnoringNan(maxIgnoringNan(maxMagnitude, highRow(0)[cell]), -lowRow(0)[cell]);
    return maxMagnitude;
}

GridSampler::GridSampler(const GridLevels& levels, UniformCells pixelColumns, UniformCells pixelRows)
    : m_pixelRows(pixelRows),
      m_low(pixelColumns.count),
      m_high(pixelColumns.count),
      m_levelOfPixel(pixelColumns.count) {
    for (std::size_t level = 0; level < levels.size(); ++level) {
        for (const auto& grid : levels[level]) {
            Source source{grid.get(), static_cast<int>(level)};
            const Range pixels = pixelColumns.findOverlapping(grid->x.extent());
            for (Index pixel = pixels.begin; pixel < pixels.end; ++pixel) {
                const Range columns = getPixelCells(grid->x, pixelColumns, pixel);
                if (source.columns.empty()) source.firstPixel = pixel;
                if (!columns.empty() || !source.columns.empty()) source.columns.push_back(columns);
            }
            while (!source.columns.empty() && source.columns.back().empty()) source.columns.pop_back();
            if (!source.columns.empty()) m_sources.push_back(std::move(source));
        }
    }
}

bool GridSampler::readRow(Index pixelRow) {
    bool changed = !std::exchange(m_hasRow, true);
    for (Source& source : m_sources) {
        const Range rows = getPixelCells(source.grid->y, m_pixelRows, pixelRow);
        changed |= std::exchange(source.rows, rows) != rows;
    }
    if (!changed) return false;
    std::ranges::fill(m_low, kUnbounded);
    std::ranges::fill(m_high, -kUnbounded);
    std::ranges::fill(m_levelOfPixel, kNoLevel);
    m_uncoveredPixelCount = std::ssize(m_low);
    int level = 0;
    for (const Source& source : m_sources) {
        if (std::exchange(level, source.level) != source.level && m_uncoveredPixelCount == 0) break;
        if (!source.rows.empty()) accumulate(source);
    }
    return true;
}

void GridSampler::accumulate(const Source& source) {
    const Range columnRange{source.columns.front().begin, source.columns.back().end};
    mergeRows(*source.grid, source.rows, columnRange, m_mergedLow, m_mergedHigh);
    Index pixel = source.firstPixel - 1;
    for (const Range columns : source.columns) {
        if (m_levelOfPixel[++pixel] < source.level) continue;
        m_uncoveredPixelCount -= std::exchange(m_levelOfPixel[pixel], source.level) == kNoLevel;
        float low = m_low[pixel];
        float high = m_high[pixel];
        for (Index column = columns.begin - columnRange.begin; column < columns.end - columnRange.begin; ++column) {
            low = minIgnoringNan(low, m_mergedLow[column]);
            high = maxIgnoringNan(high, m_mergedHigh[column]);
        }
        m_low[pixel] = low;
        m_high[pixel] = high;
    }
}

}  // namespace laglens::widgets
