#pragma once

#include "widgets/plot/extent.h"

namespace laglens::widgets {

/// The visible range of an axis. Panes that share a Zoom pan and zoom together.
class Zoom {
public:
    Extent visibleRange() const { return m_visibleRange; }
    Extent limits() const { return m_limits; }
    bool isAtDefault() const { return m_visibleRange == m_defaultRange; }

    /// If the old default range was visible, shows the new one. Otherwise clamps the visible range to `limits`.
    void setLimits(Extent limits, double minSpan) { setLimits(limits, minSpan, limits); }
    void setLimits(Extent limits, double minSpan, Extent defaultRange);

    /// Keeps zero in the middle, as a diverging colour map needs.
    void setSymmetric(bool symmetric) { m_symmetric = symmetric; }
    bool isSymmetric() const { return m_symmetric; }

    void setVisibleRange(Extent range);
    void resetToDefault() { m_visibleRange = m_defaultRange; }

    /// Multiplies the span by `factor`, leaving `anchor` where it is.
    void scaleAbout(double anchor, double factor);
    void panBy(double distance) { setVisibleRange({m_visibleRange.low + distance, m_visibleRange.high + distance}); }

    /// Centres `target` unless it is in view already.
    void ensureVisible(Extent target);
    void ensureItemVisible(double item) { ensureVisible(Extent::fromCentre(item, 0.9)); }

private:
    Extent m_limits;
    Extent m_defaultRange;
    Extent m_visibleRange;
    double m_minSpan = 0;
    bool m_symmetric = false;
};

}  // namespace laglens::widgets
