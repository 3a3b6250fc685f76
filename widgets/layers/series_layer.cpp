#include "widgets/layers/series_layer.h"

#include <QChart>
#include <QGraphicsLayout>
#include <QGraphicsScene>
#include <QLineSeries>
#include <QPainter>
#include <QValueAxis>

#include <mutex>

#include "widgets/layers/clipping.h"

namespace laglens::widgets {
namespace {

/// Maps `values` to painter coordinates, keeping only the minimum and maximum of each pixel column.
QList<QPointF> decimatePoints(const QList<QPointF>& values, const Geometry& geometry) {
    const auto getPixelColumn = [&](QPointF value) {
        const double column =
            std::floor((value.x() - geometry.x.low) / geometry.x.span() * geometry.pixelColumnCount());
        return std::clamp<double>(column, -1, geometry.pixelColumnCount());
    };
    auto first = std::ranges::lower_bound(values, geometry.x.low, {}, &QPointF::x);
    auto end = std::ranges::upper_bound(values, geometry.x.high, {}, &QPointF::x);
    if (first != values.begin()) --first;
    if (end != values.end()) ++end;
    QList<QPointF> points;
    while (first < end) {
        const auto next = std::find_if(first + 1, end, [&, column = getPixelColumn(*first)](QPointF value) {
            return getPixelColumn(value) != column || std::isnan(value.y()) != std::isnan(first->y());
        });
        const auto [lowest, highest] = std::ranges::minmax_element(first, next, {}, &QPointF::y);
        points << geometry.mapToPainter(*std::min(lowest, highest));
        if (lowest != highest) points << geometry.mapToPainter(*std::max(lowest, highest));
        first = next;
    }
    return points;
}

}  // namespace

struct SeriesLayer::ImageCache {
    std::mutex mutex;
    Geometry geometry;
    QImage image;
};

SeriesLayer::SeriesLayer(std::vector<Series> series)
    : m_series(std::move(series)), m_cache(std::make_shared<ImageCache>()) {}

SeriesLayer::Series SeriesLayer::Series::fromSamples(const QString& name, ColorRole colorRole, const Samples& samples,
                                                     double start, double step, double gain, double offset) {
    Series series{name, colorRole};
    series.points.reserve(samples.size());
    for (Index index = 0; index < samples.size(); ++index) {
        const double value = offset + gain * samples[index];
        series.points << QPointF(start + index * step, std::isfinite(value) ? value : NAN);
    }
    return series;
}

Extent SeriesLayer::computeXExtent() const {
    Extent extent = Extent::makeEmpty();
    for (const Series& series : m_series) {
        if (series.points.isEmpty()) continue;
        extent.include(series.points.front().x());
        extent.include(series.points.back().x());
    }
    return extent;
}

Extent SeriesLayer::computeYExtent() const {
    Extent extent = Extent::makeEmpty();
    for (const Series& series : m_series) {
        for (const QPointF& point : series.points) extent.include(point.y());
    }
    return extent;
}

void SeriesLayer::paint(QPainter& painter, const Geometry& geometry) const {
    if (geometry.target.isVector) return paintChart(painter, geometry);
    const double ratio = geometry.target.pixelRatio;
    const QRect pixels = QRectF(geometry.area.topLeft() * ratio, geometry.area.size() * ratio).toAlignedRect();
    const auto getKey = [](const Geometry& element) {
        return std::tie(element.area, element.x, element.y, element.yReversed, element.target.theme,
                        element.target.pixelRatio);
    };
    const std::scoped_lock lock(m_cache->mutex);
    QImage& image = m_cache->image;
    if (image.isNull() || getKey(m_cache->geometry) != getKey(geometry)) {
        m_cache->geometry = geometry;
        image = QImage(pixels.size(), QImage::Format_ARGB32_Premultiplied);
        if (image.isNull()) return;
        image.fill(Qt::transparent);
        QPainter imagePainter(&image);
        imagePainter.translate(-pixels.topLeft());
        imagePainter.scale(ratio, ratio);
        paintChart(imagePainter, geometry);
    }
    painter.drawImage(QRectF(QPointF(pixels.topLeft()) / ratio, QSizeF(pixels.size()) / ratio), image);
}

void SeriesLayer::paintChart(QPainter& painter, const Geometry& geometry) const {
    // The chart works in the painter's units, since its axes mistake ranges under 1e-12 for empty ones.
    const QRectF& area = geometry.area;
    QGraphicsScene scene;
    auto* chart = new QChart;
    scene.addItem(chart);
    chart->legend()->hide();
    chart->setBackgroundVisible(false);
    auto* xAxis = new QValueAxis;
    auto* yAxis = new QValueAxis;
    xAxis->hide();
    yAxis->hide();
    chart->addAxis(xAxis, Qt::AlignBottom);
    chart->addAxis(yAxis, Qt::AlignLeft);
    xAxis->setRange(area.left(), area.right());
    yAxis->setRange(-area.bottom(), -area.top());
    chart->setGeometry(QRectF(0, 0, area.right() + 100, area.bottom() + 100));
    chart->setPlotArea(area);
    chart->layout()->activate();
    // Each later change of the ranges or the geometry would stroke every series again.
    for (const Series& series : m_series) {
        for (QList<QPointF> run : clipPolyline(decimatePoints(series.points, geometry), area)) {
            for (QPointF& point : run) point.setY(-point.y());
            auto* line = new QLineSeries;
            const bool sparse = run.size() * 4 < area.width();
            line->setPen(
                QPen(geometry.resolveColor(series.colorRole, sparse || &series == &m_series.front() ? 1 : 0.75),
                     sparse ? 1.4 : 1, Qt::SolidLine, Qt::RoundCap, Qt::RoundJoin));
            chart->addSeries(line);
            line->attachAxis(xAxis);
            line->attachAxis(yAxis);
            line->replace(run);
        }
    }
    painter.setRenderHint(QPainter::Antialiasing);
    scene.render(&painter, area, area, Qt::IgnoreAspectRatio);
}

void SeriesLayer::exportData(const Geometry& geometry, const DataSink& sink) const {
    for (const Series& series : m_series) {
        for (const QPointF& point : series.points) {
            if (geometry.x.contains(point.x())) sink(series.name, point.x(), point.y(), NAN);
        }
    }
}

}  // namespace laglens::widgets
