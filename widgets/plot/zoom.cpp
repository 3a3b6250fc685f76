#include "widgets/plot/zoom.h"

#include <cmath>

namespace laglens::widgets {

void Zoom::setLimits(Extent limits, double minSpan, Extent defaultRange) {
    const bool wasAtDefault = isAtDefault();
    m_limits = limits;
    m_defaultRange = defaultRange;
    m_minSpan = std::min(minSpan, limits.span());
    if (wasAtDefault) return resetToDefault();
    setVisibleRange(m_visibleRange);
}

void Zoom::setVisibleRange(Extent range) {
    if (!std::isfinite(range.span())) return;
    if (range.span() >= m_limits.span()) {
        m_visibleRange = m_limits;
        return;
    }
    const double span = std::max(range.span(), m_minSpan);
    const double centre = m_symmetric ? 0 : range.centre();
    const double low = std::max(m_limits.low, std::min(centre - span / 2, m_limits.high - span));
    m_visibleRange = {low, low + span};
}

void Zoom::scaleAbout(double anchor, double factor) {
    factor = std::max(factor, m_minSpan / m_visibleRange.span());
    setVisibleRange(
        {anchor + (m_visibleRange.low - anchor) * factor, anchor + (m_visibleRange.high - anchor) * factor});
}

void Zoom::ensureVisible(Extent target) {
    if (m_visibleRange.contains(target.low) && m_visibleRange.contains(target.high)) return;
    setVisibleRange(Extent::fromCentre(target.centre(), m_visibleRange.span()));
}

}  // namespace laglens::widgets
