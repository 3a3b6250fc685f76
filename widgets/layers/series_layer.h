#pragma once

#include <QList>

#include <memory>

#include "compute/data/samples.h"
#include "widgets/plot/layer.h"

namespace laglens::widgets {

/// Polylines drawn by Qt Charts. Nothing else in the project uses that module, which Qt has deprecated. It is slow on
/// long series, so they are first decimated to the minimum and maximum of each pixel column.
class SeriesLayer : public Layer {
public:
    struct Series {
        QString name;
        ColorRole colorRole = ColorRole::Signal;
        QList<QPointF> points;  ///< In order of x. NaN breaks the line.

        /// Sample i at (start + i * step, offset + gain * sample).
        static Series fromSamples(const QString& name, ColorRole colorRole, const Samples& samples, double start,
                                  double step, double gain = 1, double offset = 0);
    };

    explicit SeriesLayer(std::vector<Series> series);

    Extent computeXExtent() const;
    Extent computeYExtent() const;

    void paint(QPainter& painter, const Geometry& geometry) const override;
    void exportData(const Geometry& geometry, const DataSink& sink) const override;

private:
    struct ImageCache;

    void paintChart(QPainter& painter, const Geometry& geometry) const;

    std::vector<Series> m_series;
    std::shared_ptr<ImageCache>
        m_cache;  ///< The last raster image. A figure is painted again whenever any part changes.
};

}  // namespace laglens::widgets
