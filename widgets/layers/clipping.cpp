#include "widgets/layers/clipping.h"

#include <cmath>

#include "widgets/plot/extent.h"

namespace laglens::widgets {
namespace {

/// Returns the range of t in [0, 1] for which from + t * (to - from) lies in `bounds`.
Extent clipSegmentParameters(double from, double to, Extent bounds) {
    if (!std::isfinite(to - from)) return Extent::makeEmpty();
    if (from == to) return bounds.contains(from) ? Extent{0, 1} : Extent::makeEmpty();
    return Extent::fromEndpoints((bounds.low - from) / (to - from), (bounds.high - from) / (to - from))
        .intersection({0, 1});
}

}  // namespace

QList<QList<QPointF>> clipPolyline(const QList<QPointF>& points, const QRectF& clipRect) {
    QList<QList<QPointF>> runs;
    bool continuesRun = false;
    for (qsizetype index = 1; index < points.size(); ++index) {
        const QPointF from = points[index - 1];
        const QPointF to = points[index];
        const Extent inside =
            clipSegmentParameters(from.x(), to.x(), {clipRect.left(), clipRect.right()})
                .intersection(clipSegmentParameters(from.y(), to.y(), {clipRect.top(), clipRect.bottom()}));
        if (!inside.empty()) {
            if (!continuesRun) runs.append({from + (to - from) * inside.low});
            runs.back() << from + (to - from) * inside.high;
        }
        continuesRun = !inside.empty() && inside.high == 1;
    }
    return runs;
}

}  // namespace laglens::widgets
