#pragma once

#include <QList>
#include <QRectF>

namespace laglens::widgets {

/// Returns the runs of the polyline `points` that lie inside `clipRect`. A non-finite point breaks the line.
QList<QList<QPointF>> clipPolyline(const QList<QPointF>& points, const QRectF& clipRect);

}  // namespace laglens::widgets
