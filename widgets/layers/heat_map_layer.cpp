#include "widgets/layers/heat_map_layer.h"

#include <QPainter>

#include <array>
#include <deque>
#include <numeric>

#include "widgets/surface/color_mapping.h"

namespace laglens::widgets {
namespace {

UniformCells getPixelColumns(const Geometry& geometry) {
    return UniformCells::fromExtent(geometry.x, geometry.pixelColumnCount());
}
UniformCells getPixelRows(const Geometry& geometry) {
    return UniformCells::fromExtent(geometry.y, geometry.pixelRowCount());
}

/// A rendered heat map and its cache key. Layers are rebuilt for each result, so without the cache, dragging a
/// threshold would render the same surface in every frame.
struct CachedHeatMap {
    std::vector<std::weak_ptr<const Grid>> grids;
    std::array<double, 8> extents;
    std::tuple<const ColorTable*, Polarity, bool> style;
    QImage image;

    bool hasSameKey(const CachedHeatMap& other) const {
        const auto isSameGrid = [](const auto& a, const auto& b) { return a.lock() == b.lock(); };
        return extents == other.extents && style == other.style && std::ranges::equal(grids, other.grids, isSameGrid);
    }
};

QImage getOrRenderImage(CachedHeatMap request, const std::function<QImage()>& render) {
    constexpr std::size_t kMaxCacheEntries = 6;
    constexpr qsizetype kMaxCachedImageBytes = 16 << 20;
    thread_local std::deque<CachedHeatMap> cache;
    for (const CachedHeatMap& map : cache) {
        if (map.hasSameKey(request)) return map.image;
    }
    request.image = render();
    if (request.image.sizeInBytes() <= kMaxCachedImageBytes) cache.push_front(request);
    if (cache.size() > kMaxCacheEntries) cache.pop_back();
    return request.image;
}

}  // namespace

ColorScale ColorScale::create(Polarity polarity, double maxMagnitude, const std::shared_ptr<Zoom>& zoom,
                              const QString& name, const QString& unit) {
    if (!(maxMagnitude > 0)) maxMagnitude = 1;
    zoom->setSymmetric(polarity == Polarity::Both);
    zoom->setLimits(
        {-4 * maxMagnitude, 4 * maxMagnitude}, maxMagnitude * 1e-3,
        {polarity == Polarity::Positive ? 0 : -maxMagnitude, polarity == Polarity::Negative ? 0 : maxMagnitude});
    return {polarity == Polarity::Both ? ColorMap::Diverging : ColorMap::Perceptual, polarity,
            Axis::fromZoom(Axis::Kind::Number, zoom, name, unit)};
}

std::shared_ptr<const Pane> ColorScale::makeColorBar() const {
    const UniformCells steps = UniformCells::fromExtent(axis.range, 256);
    std::vector<float> values(steps.count);
    for (Index step = 0; step < steps.count; ++step) values[step] = steps.centre(step);
    Pane pane{.name = QObject::tr("Colour bar"), .x = Axis().withoutLabels(), .y = axis, .hasGrid = false};
    ColorScale unnamedScale = *this;
    unnamedScale.axis.name.clear();
    pane.addLayer(
        HeatMapLayer(Surface::fromGrid(Grid::create({0, 1, 1}, steps, Samples(std::move(values)))), unnamedScale));
    return std::make_shared<const Pane>(std::move(pane));
}

void addHeatMap(Pane& pane, Surface surface, const ColorScale& scale) {
    pane.hasGrid = false;
    pane.sidePane = scale.makeColorBar();
    pane.addLayer(HeatMapLayer(std::move(surface), scale));
}

void HeatMapLayer::paint(QPainter& painter, const Geometry& geometry) const {
    // One image pixel per device pixel, so that scaling neither blurs nor drops cells.
    const UniformCells columns = getPixelColumns(geometry);
    const UniformCells rows = getPixelRows(geometry);
    const GridLevels levels = m_surface.getAvailableGrids(columns, rows);
    const ColorTable& colors = getColorTable(m_scale.map, geometry.target.theme);
    CachedHeatMap request{
        .extents = {columns.start, columns.step, static_cast<double>(columns.count), rows.start, rows.step,
                    static_cast<double>(rows.count), m_scale.axis.range.low, m_scale.axis.range.high},
        .style = {&colors, m_scale.polarity, geometry.yReversed}};
    for (const auto& level : levels) request.grids.insert(request.grids.end(), level.begin(), level.end());
    const auto render = [&] {
        GridSampler sampler(levels, columns, rows);
        QImage image(columns.count, rows.count, QImage::Format_ARGB32_Premultiplied);
        const QRgb* previous = nullptr;
        for (Index row = 0; row < rows.count; ++row) {
            auto* scanLine = reinterpret_cast<QRgb*>(image.scanLine(geometry.yReversed ? row : rows.count - 1 - row));
            if (sampler.readRow(row)) {
                mapRowToColors(sampler.low(), sampler.high(), m_scale.polarity, m_scale.axis.range, colors, scanLine);
            } else {
                std::copy_n(previous, columns.count, scanLine);
            }
            previous = scanLine;
        }
        return image;
    };
    painter.drawImage(geometry.area, getOrRenderImage(std::move(request), render));
}

void HeatMapLayer::appendRenderTasks(const Geometry& geometry, RenderTasks& tasks) const {
    m_surface.appendRenderTasks(getPixelColumns(geometry), getPixelRows(geometry), tasks);
}

QString HeatMapLayer::formatReadout(QPointF value, const Geometry& geometry) const {
    const UniformCells columns = getPixelColumns(geometry);
    const UniformCells rows = getPixelRows(geometry);
    const GridLevels levels = m_surface.getAvailableGrids(columns, rows);
    GridSampler sampler(levels, columns, rows);
    const auto getPixelIndex = [](const UniformCells& cells, double coordinate) {
        return std::clamp<Index>((coordinate - cells.start) / cells.step, 0, cells.count - 1);
    };
    sampler.readRow(getPixelIndex(rows, value.y()));
    const Index column = getPixelIndex(columns, value.x());
    const float extreme = selectExtreme(sampler.low()[column], sampler.high()[column], m_scale.polarity);
    if (std::isnan(extreme) || m_scale.axis.name.isEmpty()) return {};
    return QStringLiteral("%1 %2 %3").arg(m_scale.axis.name, formatDisplayNumber(extreme), m_scale.axis.unit).trimmed();
}

void HeatMapLayer::exportData(const Geometry& geometry, const DataSink& sink) const {
    const GridLevels levels = m_surface.getAvailableGrids(getPixelColumns(geometry), getPixelRows(geometry));
    if (levels.empty() || m_scale.axis.name.isEmpty()) return;
    for (const auto& grid : levels.front()) {
        const Range rows = grid->y.findOverlapping(geometry.y);
        const Range columns = grid->x.findOverlapping(geometry.x);
        for (Index row = rows.begin; row < rows.end; ++row) {
            for (Index column = columns.begin; column < columns.end; ++column) {
                sink(m_scale.axis.name, grid->x.centre(column), grid->y.centre(row),
                     selectExtreme(grid->lowRow(row)[column], grid->highRow(row)[column], m_scale.polarity));
            }
        }
    }
}

}  // namespace laglens::widgets
