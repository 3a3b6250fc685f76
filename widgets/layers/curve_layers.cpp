#include "widgets/layers/curve_layers.h"

#include <QPainter>

#include "widgets/layers/clipping.h"

namespace laglens::widgets {
namespace {

constexpr double kMaxSamplesPerPixelForLine = 2;
constexpr double kMinSampleSpacingForDots = 9;

/// `spans` holds the y range of each pixel column in painter coordinates; it is empty for a column with no data.
void paintEnvelope(QPainter& painter, const Geometry& geometry, const std::vector<Extent>& spans, const QColor& color) {
    const double width = geometry.area.width() / spans.size();
    std::vector<QRectF> bars;
    bars.reserve(spans.size());
    for (std::size_t column = 0; column < spans.size(); ++column) {
        Extent span = spans[column];
        if (span.empty()) continue;
        // Extending to the previous column's range keeps a steep, smooth curve connected.
        if (column > 0 && !spans[column - 1].empty()) {
            span = {std::min(span.low, spans[column - 1].high), std::max(span.high, spans[column - 1].low)};
        }
        span = Extent::fromCentre(span.centre(), std::max(span.span(), 1.0))
                   .intersection({geometry.area.top(), geometry.area.bottom()});
        if (!span.empty()) bars.emplace_back(geometry.area.left() + column * width, span.low, width, span.span());
    }
    if (!geometry.target.isVector) {
        for (const QRectF& bar : bars) painter.fillRect(bar, color);
        return;
    }
    // One polygon for each run, since viewers show seams between separate bars.
    painter.setPen(Qt::NoPen);
    painter.setBrush(color);
    for (auto first = bars.begin(); first != bars.end();) {
        auto last = first;
        while (last + 1 != bars.end() && (last + 1)->left() - last->left() < 1.5 * width) ++last;
        QPolygonF outline;
        for (auto bar = first; bar <= last; ++bar) outline << bar->topLeft() << bar->topRight();
        for (auto bar = last + 1; bar-- != first;) outline << bar->bottomRight() << bar->bottomLeft();
        painter.drawPolygon(outline);
        first = last + 1;
    }
}

void paintLine(QPainter& painter, const Geometry& geometry, const QList<QPointF>& points, const QColor& color) {
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(QPen(color, 1, Qt::SolidLine, Qt::RoundCap, Qt::RoundJoin));
    for (const QList<QPointF>& run : clipPolyline(points, geometry.area)) {
        if (geometry.target.isVector || geometry.target.pixelRatio <= 1) {
            painter.drawPolyline(run.data(), run.size());
        } else {
            // Qt strokes a long, wide polyline in quadratic time.
            for (qsizetype index = 1; index < run.size(); ++index) painter.drawLine(run[index - 1], run[index]);
        }
    }
    if (points.size() * kMinSampleSpacingForDots > geometry.area.width()) return;
    painter.setPen(Qt::NoPen);
    painter.setBrush(color);
    for (const QPointF& point : points) {
        if (std::isfinite(point.y()) && geometry.area.contains(point)) painter.drawEllipse(point, 2, 2);
    }
}

}  // namespace

UniformCells DenseCurveLayer::getVisibleCells(const Geometry& geometry, Index maxCellCount,
                                              Index fallbackCellCount) const {
    if (geometry.x.span() / m_sampleCells.step > maxCellCount)
        return UniformCells::fromExtent(geometry.x, fallbackCellCount);
    return m_sampleCells.mergeCells(
        m_sampleCells.findOverlapping({geometry.x.low - m_sampleCells.step, geometry.x.high + m_sampleCells.step}), 1);
}

UniformCells DenseCurveLayer::getPaintCells(const Geometry& geometry) const {
    return getVisibleCells(geometry, kMaxSamplesPerPixelForLine * geometry.pixelColumnCount() - 1,
                           geometry.pixelColumnCount());
}

void DenseCurveLayer::paint(QPainter& painter, const Geometry& geometry) const {
    const UniformCells cells = getPaintCells(geometry);
    if (cells.count == 0) return;
    std::vector<Extent> spans = computeCellExtents(cells);
    const auto mapY = [&](double value) {
        const double y = m_style.offset + m_style.gain * value;
        return geometry.mapY(m_style.clip ? m_style.clip->clamp(y) : y);
    };
    for (Extent& span : spans) {
        if (!span.empty()) span = Extent::fromEndpoints(mapY(span.low), mapY(span.high));
    }
    const QColor color = geometry.resolveColor(m_style.colorRole, m_style.opacity);
    if (cells.step != m_sampleCells.step) return paintEnvelope(painter, geometry, spans, color);

    QList<QPointF> points;
    for (Index cell = 0; cell < cells.count; ++cell)
        points << QPointF(geometry.mapX(cells.centre(cell)), spans[cell].centre());
    paintLine(painter, geometry, points, color);
}

void DenseCurveLayer::exportData(const Geometry& geometry, const DataSink& sink) const {
    const Index maxCellCount = getMaxExportCellCount(geometry);
    const UniformCells cells = getVisibleCells(geometry, 2 * maxCellCount - 1, maxCellCount);
    const std::vector<Extent> spans = computeCellExtents(cells);
    const QString minSeriesName = m_style.name + " minimum";
    const QString maxSeriesName = m_style.name + " maximum";
    const auto emitPoint = [&, isScaled = m_style.gain != 1](const QString& series, Index cell, double value) {
        sink(series, cells.centre(cell), isScaled ? NAN : value, isScaled ? value : NAN);
    };
    for (Index cell = 0; cell < cells.count; ++cell) {
        if (spans[cell].empty() || !geometry.x.contains(cells.centre(cell))) continue;
        const bool isFullResolution = cells.step == m_sampleCells.step;
        emitPoint(isFullResolution ? m_style.name : minSeriesName, cell, spans[cell].low);
        if (!isFullResolution) emitPoint(maxSeriesName, cell, spans[cell].high);
    }
}

WaveformLayer::WaveformLayer(std::shared_ptr<const Envelope> envelope, double start, double step, Style style)
    : DenseCurveLayer(UniformCells::fromCentres(start, step, envelope->trace().length()), std::move(style)),
      m_envelope(std::move(envelope)) {}

std::vector<Extent> WaveformLayer::computeCellExtents(UniformCells cells) const {
    const auto getFirstSample = [&](Index cell) -> Index {
        return std::ceil((cells.start + cell * cells.step - sampleCells().start) / sampleCells().step - 0.5);
    };
    std::vector<Extent> spans(cells.count);
    for (Index cell = 0; cell < cells.count; ++cell)
        spans[cell] = m_envelope->computeValueRange({getFirstSample(cell), getFirstSample(cell + 1)});
    return spans;
}

SurfaceRowLayer::SurfaceRowLayer(Surface surface, Index row, Style style)
    : DenseCurveLayer(surface.x(), std::move(style)),
      m_surface(std::move(surface)),
      m_row(m_surface.y().mergeCells({row, row + 1}, 1)) {}

void SurfaceRowLayer::appendRenderTasks(const Geometry& geometry, RenderTasks& tasks) const {
    m_surface.appendRenderTasks(getPaintCells(geometry), m_row, tasks);
}

std::vector<Extent> SurfaceRowLayer::computeCellExtents(UniformCells cells) const {
    const GridLevels levels = m_surface.getAvailableGrids(cells, m_row);
    GridSampler sampler(levels, cells, m_row);
    sampler.readRow(0);
    std::vector<Extent> spans(cells.count);
    for (Index cell = 0; cell < cells.count; ++cell) spans[cell] = {sampler.low()[cell], sampler.high()[cell]};
    return spans;
}

}  // namespace laglens::widgets
