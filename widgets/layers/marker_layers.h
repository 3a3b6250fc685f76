#pragma once

#include <QLineF>

#include "compute/core/bins.h"
#include "widgets/plot/layer.h"

namespace laglens::widgets {

struct PlotMarker {
    double x = 0;
    double y = 0;
    float value = NAN;
    ColorRole colorRole = ColorRole::Text;
    Index id = 0;    ///< Defined by the caller.
    float size = 1;  ///< Scales a dot; at most 3.
};

/// Scatter markers. Dense markers are drawn smaller, and only the first in each cell of 3 x 3 units is drawn.
class MarkerLayer : public Layer {
public:
    enum class Shape {
        Ring,  ///< Leaves the point itself visible.
        Dot,
        Triangle,  ///< A triangle at the top of the pane; y is ignored.
        Station,   ///< An upright triangle at the point.
        Halo,      ///< A larger ring that highlights the current marker.
    };

    MarkerLayer(QString name, std::shared_ptr<const std::vector<PlotMarker>> markers, Shape shape)
        : m_name(std::move(name)), m_markers(std::move(markers)), m_shape(shape) {}
    MarkerLayer(QString name, std::vector<PlotMarker> markers, Shape shape)
        : MarkerLayer(std::move(name), std::make_shared<const std::vector<PlotMarker>>(std::move(markers)), shape) {}

    /// Returns the nearest marker within the pick radius of `value` (data coordinates), or null.
    const PlotMarker* findNearest(QPointF value, const Geometry& geometry) const;

    void paint(QPainter& painter, const Geometry& geometry) const override;
    void exportData(const Geometry& geometry, const DataSink& sink) const override;

private:
    bool isVisible(const PlotMarker& marker, const Geometry& geometry) const;
    QPointF mapMarker(const PlotMarker& marker, const Geometry& geometry) const;

    QString m_name;  ///< If empty, the markers are left out of data exports.
    std::shared_ptr<const std::vector<PlotMarker>> m_markers;
    Shape m_shape;
};

/// Line segments in data coordinates, such as dendrogram branches or error bars.
class SegmentLayer : public Layer {
public:
    SegmentLayer(QString name, std::vector<QLineF> segments, ColorRole colorRole)
        : m_name(std::move(name)), m_segments(std::move(segments)), m_colorRole(colorRole) {}

    void paint(QPainter& painter, const Geometry& geometry) const override;
    void exportData(const Geometry& geometry, const DataSink& sink) const override;

private:
    QString m_name;  ///< If empty, the segments are left out of data exports.
    std::vector<QLineF> m_segments;
    ColorRole m_colorRole;
};

/// Shaded rectangles: selections, gaps, excluded ranges, boxes on a spectrogram.
class BoxLayer : public Layer {
public:
    static constexpr Extent kUnbounded{-1e300, 1e300};

    struct Box {
        Extent x = kUnbounded;
        Extent y = kUnbounded;
    };
    struct Style {
        QString name;  ///< For the readout.
        ColorRole colorRole = ColorRole::Accent;
        double opacity = 0.15;
        bool outlined = false;
    };

    BoxLayer(std::vector<Box> boxes, Style style) : m_boxes(std::move(boxes)), m_style(std::move(style)) {}

    void paint(QPainter& painter, const Geometry& geometry) const override;
    QString formatReadout(QPointF value, const Geometry& geometry) const override;

private:
    std::vector<Box> m_boxes;
    Style m_style;
};

/// A horizontal histogram along the y axis. Bar lengths are logarithmic, so that one match is visible beside a million
/// noise scores.
class HistogramLayer : public Layer {
public:
    explicit HistogramLayer(std::shared_ptr<const Histogram> histogram) : m_histogram(std::move(histogram)) {}

    void paint(QPainter& painter, const Geometry& geometry) const override;
    QString formatReadout(QPointF value, const Geometry& geometry) const override;
    void exportData(const Geometry& geometry, const DataSink& sink) const override;

private:
    std::shared_ptr<const Histogram> m_histogram;
};

}  // namespace laglens::widgets
