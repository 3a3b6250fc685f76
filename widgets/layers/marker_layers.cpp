#include "widgets/layers/marker_layers.h"

#include <QObject>
#include <QPainter>

#include <map>

#include "widgets/layers/clipping.h"
#include "widgets/surface/grid.h"

namespace laglens::widgets {
namespace {

constexpr double kPickRadius = 8;
constexpr double kSpriteRadius = 10;
constexpr double kMinAreaPerFullSizeMarker = 500;

void paintShape(QPainter& painter, QPointF position, MarkerLayer::Shape shape, bool isDense, const PlotMarker& marker,
                const Geometry& geometry) {
    const QColor color = geometry.resolveColor(marker.colorRole);
    const QColor backgroundColor = geometry.resolveColor(ColorRole::Background);
    painter.setRenderHint(QPainter::Antialiasing);
    if (shape == MarkerLayer::Shape::Triangle) {
        painter.setPen(QPen(backgroundColor, 0.6));
        painter.setBrush(color);
        painter.drawPolygon(
            QPolygonF({position + QPointF(-3.5, 0), position + QPointF(3.5, 0), position + QPointF(0, 6)}));
    } else if (shape == MarkerLayer::Shape::Station && !isDense) {
        painter.setPen(QPen(backgroundColor, 0.6));
        painter.setBrush(color);
        painter.drawPolygon(
            QPolygonF({position + QPointF(-5.5, 4), position + QPointF(5.5, 4), position + QPointF(0, -6)}));
    } else if (shape == MarkerLayer::Shape::Dot || isDense) {
        const double radius = (isDense ? 1.5 : 3) * marker.size;
        painter.setPen(isDense ? Qt::NoPen : QPen(backgroundColor, 0.6));
        painter.setBrush(color);
        painter.drawEllipse(position, radius, radius);
    } else {
        const bool isHalo = shape == MarkerLayer::Shape::Halo;
        const double radius = isHalo ? 7 : 4;
        painter.setBrush(Qt::NoBrush);
        painter.setPen(QPen(geometry.resolveColor(ColorRole::Background, 0.9), isHalo ? 4.5 : 3));
        painter.drawEllipse(position, radius, radius);
        painter.setPen(QPen(color, isHalo ? 2 : 1.1));
        painter.drawEllipse(position, radius, radius);
    }
}

UniformCells getBinCells(const Histogram& histogram) {
    return UniformCells::fromExtent({histogram.low, histogram.high}, std::ssize(histogram.counts));
}

}  // namespace

bool MarkerLayer::isVisible(const PlotMarker& marker, const Geometry& geometry) const {
    return geometry.x.contains(marker.x) && (m_shape == Shape::Triangle || geometry.y.contains(marker.y));
}

QPointF MarkerLayer::mapMarker(const PlotMarker& marker, const Geometry& geometry) const {
    return {geometry.mapX(marker.x), m_shape == Shape::Triangle ? geometry.area.top() : geometry.mapY(marker.y)};
}

const PlotMarker* MarkerLayer::findNearest(QPointF value, const Geometry& geometry) const {
    const PlotMarker* best = nullptr;
    double minDistance = kPickRadius;
    for (const PlotMarker& marker : *m_markers) {
        const double distance = QLineF(mapMarker(marker, geometry), geometry.mapToPainter(value)).length();
        if (distance < minDistance && isVisible(marker, geometry)) best = &marker, minDistance = distance;
    }
    return best;
}

void MarkerLayer::paint(QPainter& painter, const Geometry& geometry) const {
    constexpr int kOccupancyCellSize = 3;
    const QRectF& area = geometry.area;
    const int occupancyColumnCount = area.width() / kOccupancyCellSize + 1;
    std::vector<char> isOccupied(occupancyColumnCount *
                                 static_cast<std::size_t>(area.height() / kOccupancyCellSize + 1));
    std::vector<std::pair<QPointF, const PlotMarker*>> visibleMarkers;
    for (const PlotMarker& marker : *m_markers) {
        if (!isVisible(marker, geometry)) continue;
        const QPointF position = mapMarker(marker, geometry);
        const QPointF occupancyCell = (position - area.topLeft()) / kOccupancyCellSize;
        if (!std::exchange(isOccupied[static_cast<int>(occupancyCell.y()) * occupancyColumnCount +
                                      static_cast<int>(occupancyCell.x())],
                           1)) {
            visibleMarkers.emplace_back(position, &marker);
        }
    }
    const bool isDense =
        visibleMarkers.size() > 1 && visibleMarkers.size() * kMinAreaPerFullSizeMarker > area.width() * area.height();
    const double ratio = geometry.target.pixelRatio;

    // Blitting a sprite is 20 times as fast as drawing the shape.
    std::map<std::pair<ColorRole, long>, QImage> sprites;
    const int spriteRadius = std::ceil(kSpriteRadius * ratio);
    for (const auto& [position, marker] : visibleMarkers) {
        if (geometry.target.isVector) {
            paintShape(painter, position, m_shape, isDense, *marker, geometry);
            continue;
        }
        QImage& sprite = sprites[{marker->colorRole, std::lround(marker->size * 8)}];
        if (sprite.isNull()) {
            sprite = QImage(2 * spriteRadius + 1, 2 * spriteRadius + 1, QImage::Format_ARGB32_Premultiplied);
            sprite.fill(Qt::transparent);
            QPainter spritePainter(&sprite);
            spritePainter.scale(ratio, ratio);
            paintShape(spritePainter, QPointF(spriteRadius + 0.5, spriteRadius + 0.5) / ratio, m_shape, isDense,
                       *marker, geometry);
        }
        const QPointF corner(std::floor(position.x() * ratio) - spriteRadius,
                             std::floor(position.y() * ratio) - spriteRadius);
        painter.drawImage(QRectF(corner / ratio, QSizeF(sprite.size()) / ratio), sprite);
    }
}

void MarkerLayer::exportData(const Geometry& geometry, const DataSink& sink) const {
    for (const PlotMarker& marker : *m_markers) {
        if (!m_name.isEmpty() && isVisible(marker, geometry)) sink(m_name, marker.x, marker.y, marker.value);
    }
}

void SegmentLayer::paint(QPainter& painter, const Geometry& geometry) const {
    painter.setPen(QPen(geometry.resolveColor(m_colorRole), 1));
    for (const QLineF& segment : m_segments) {
        for (const QList<QPointF>& run :
             clipPolyline({geometry.mapToPainter(segment.p1()), geometry.mapToPainter(segment.p2())}, geometry.area))
            painter.drawLine(run.front(), run.back());
    }
}

void SegmentLayer::exportData(const Geometry&, const DataSink& sink) const {
    if (m_name.isEmpty()) return;
    for (const QLineF& segment : m_segments) {
        sink(m_name + " start", segment.x1(), segment.y1(), NAN);
        sink(m_name + " end", segment.x2(), segment.y2(), NAN);
    }
}

void BoxLayer::paint(QPainter& painter, const Geometry& geometry) const {
    QRectF previousRect;
    for (const Box& box : m_boxes) {
        if (box.x.intersection(geometry.x).empty() || box.y.intersection(geometry.y).empty()) continue;
        QRectF rect = geometry.mapClippedRect(box.x, box.y);
        rect.setWidth(std::max(rect.width(), 1.0));
        if (previousRect.top() == rect.top() && previousRect.left() <= rect.left() &&
            rect.right() < previousRect.right() + 0.5)
            continue;
        previousRect = rect;
        painter.fillRect(rect, geometry.resolveColor(m_style.colorRole, m_style.opacity));
        if (!m_style.outlined) continue;
        const QColor edgeColor = geometry.resolveColor(m_style.colorRole, 0.9);
        if (geometry.x.contains(box.x.low))
            painter.fillRect(QRectF(rect.left(), rect.top(), 1, rect.height()), edgeColor);
        if (geometry.x.contains(box.x.high))
            painter.fillRect(QRectF(rect.right() - 1, rect.top(), 1, rect.height()), edgeColor);
        if (geometry.y.contains(box.y.low) || geometry.y.contains(box.y.high)) {
            for (const double y : {rect.top(), rect.bottom() - 1})
                painter.fillRect(QRectF(rect.left(), y, rect.width(), 1), edgeColor);
        }
    }
}

QString BoxLayer::formatReadout(QPointF value, const Geometry&) const {
    const auto containsValue = [value](const Box& box) {
        return box.x.contains(value.x()) && box.y.contains(value.y());
    };
    return std::ranges::any_of(m_boxes, containsValue) ? m_style.name : QString();
}

void HistogramLayer::paint(QPainter& painter, const Geometry& geometry) const {
    const std::vector<Index>& counts = m_histogram->counts;
    if (counts.empty()) return;
    const UniformCells bins = getBinCells(*m_histogram);
    const double maxLogCount = std::log(4.0 * std::ranges::max(counts) + 2);
    const Range visibleBins = bins.findOverlapping(geometry.y);
    QPolygonF outline;
    for (Index bin = visibleBins.begin; bin < visibleBins.end; ++bin) {
        const double x = geometry.area.left() +
                         (counts[bin] > 0 ? std::log(2.0 * counts[bin]) / maxLogCount * geometry.area.width() : 0);
        for (const double edgeOffset : {-0.5, 0.5})
            outline << QPointF(x, geometry.mapY(geometry.y.clamp(bins.centre(bin) + edgeOffset * bins.step)));
    }
    if (outline.isEmpty()) return;
    outline << QPointF(geometry.area.left(), outline.back().y()) << QPointF(geometry.area.left(), outline.front().y());
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(Qt::NoPen);
    painter.setBrush(geometry.resolveColor(ColorRole::Score, 0.7));
    painter.drawPolygon(outline);
}

QString HistogramLayer::formatReadout(QPointF value, const Geometry&) const {
    const UniformCells bins = getBinCells(*m_histogram);
    const Range bin = bins.findOverlapping(Extent::fromCentre(value.y(), bins.step * 1e-3));
    return bin.empty()
               ? QString()
               : formatDisplayCount(m_histogram->counts[bin.begin], QObject::tr("score"), QObject::tr("scores"));
}

void HistogramLayer::exportData(const Geometry&, const DataSink& sink) const {
    const UniformCells bins = getBinCells(*m_histogram);
    for (Index bin = 0; bin < bins.count; ++bin) sink("histogram", NAN, bins.centre(bin), m_histogram->counts[bin]);
}

}  // namespace laglens::widgets
