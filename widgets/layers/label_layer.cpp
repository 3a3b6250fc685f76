#include "widgets/layers/label_layer.h"

#include <QPainter>

namespace laglens::widgets {

void LabelLayer::paint(QPainter& painter, const Geometry& geometry) const {
    const QFontMetricsF metrics(painter.font());
    const QRectF& area = geometry.area;
    std::vector<QRectF> occupied;
    for (const PlotLabel& label : m_labels) {
        if (!geometry.x.contains(label.position.x()) || !geometry.y.contains(label.position.y())) continue;
        const QPointF point = geometry.mapToPainter(label.position);
        const double height = metrics.capHeight() + 2;
        const QRectF bounds(point.x() + m_gap,
                            std::max(area.top(), std::min(point.y() - height / 2, area.bottom() - height)),
                            metrics.horizontalAdvance(label.text), height);
        if (bounds.right() > area.right() ||
            std::ranges::any_of(occupied, [&](const QRectF& other) { return other.intersects(bounds); }))
            continue;
        occupied.push_back(bounds);
        painter.fillRect(bounds.adjusted(-1, 0, 1, 1).intersected(area),
                         geometry.resolveColor(ColorRole::Background, 0.8));
        painter.setPen(geometry.resolveColor(label.colorRole));
        painter.drawText(bounds.bottomLeft() - QPointF(0, 1), label.text);
    }
}

}  // namespace laglens::widgets
