#pragma once

#include <QRectF>
#include <QString>

#include <cmath>
#include <functional>

#include "widgets/plot/axis.h"
#include "widgets/plot/render_task.h"
#include "widgets/plot/theme.h"

class QPainter;

namespace laglens::widgets {

/// Properties of the paint device.
struct RenderTarget {
    Theme theme = Theme::Light;
    double pixelRatio = 1;  ///< Device pixels per painter unit.
    bool isVector = false;
};

/// Maps between a pane's data coordinates and painter coordinates.
struct Geometry {
    QRectF area;
    Extent x;
    Extent y;
    bool yReversed = false;
    RenderTarget target;

    double mapX(double value) const { return area.left() + (value - x.low) / x.span() * area.width(); }
    double mapY(double value) const {
        return area.top() + (yReversed ? value - y.low : y.high - value) / y.span() * area.height();
    }
    QPointF mapToPainter(QPointF value) const { return {mapX(value.x()), mapY(value.y())}; }
    QPointF mapToData(QPointF point) const {
        const double fromTop = (point.y() - area.top()) / area.height() * y.span();
        return {x.low + (point.x() - area.left()) / area.width() * x.span(),
                yReversed ? y.low + fromTop : y.high - fromTop};
    }

    /// Maps a rectangle in data coordinates, clipped to the visible ranges, to painter coordinates.
    QRectF mapClippedRect(Extent xRange, Extent yRange) const {
        return QRectF(mapToPainter({x.clamp(xRange.low), y.clamp(yRange.low)}),
                      mapToPainter({x.clamp(xRange.high), y.clamp(yRange.high)}))
            .normalized();
    }

    int pixelColumnCount() const { return std::max(1L, std::lround(area.width() * target.pixelRatio)); }
    int pixelRowCount() const { return std::max(1L, std::lround(area.height() * target.pixelRatio)); }
    QColor resolveColor(ColorRole colorRole, double opacity = 1) const {
        return getThemeColor(colorRole, target.theme, opacity);
    }
};

/// Receives one exported data point. `value` is NaN unless the point has a third coordinate.
using DataSink = std::function<void(const QString& series, double x, double y, double value)>;

/// A drawable element of a pane. Layers are immutable, and the same routine draws them on screen and in exports.
/// To add one, derive from this and append it to Pane::layers.
class Layer {
public:
    virtual ~Layer() = default;

    /// Must be fast, and must clip to `geometry.area` itself, because SVG output ignores the painter's clip region.
    virtual void paint(QPainter& painter, const Geometry& geometry) const = 0;

    /// Appends the tasks that must run before paint() can draw at full detail.
    virtual void appendRenderTasks(const Geometry&, RenderTasks&) const {}

    /// Returns the status bar text for the pointer position, which is given in data coordinates.
    virtual QString formatReadout(QPointF, const Geometry&) const { return {}; }

    /// Passes the visible data points to the sink. May be slow, and may run on any thread.
    virtual void exportData(const Geometry&, const DataSink&) const {}
};

}  // namespace laglens::widgets
