#include "widgets/controls/slider.h"

#include <QMouseEvent>
#include <QPainter>

#include <cmath>

#include "widgets/plot/text.h"
#include "widgets/plot/theme.h"

namespace laglens::widgets {
namespace {

constexpr double kThumbRadius = 5.5;
constexpr double kSliderMargin = kThumbRadius + 1;

}  // namespace

Slider::Slider(QWidget* parent) : QWidget(parent) {
    setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Fixed);
    setCursor(Qt::PointingHandCursor);
}

void Slider::setValues(const Scale& scale, const std::vector<double>& values, bool active) {
    if (m_draggedThumb >= 0 || (scale.range == m_scale.range && values == m_values && active == m_active)) return;
    m_scale = scale;
    m_values = values;
    m_active = active;
    update();
}

double Slider::mapValueToX(double value) const {
    const Extent range = m_scale.range;
    value = range.clamp(value);
    const double fraction = m_scale.logarithmic ? std::log(value / range.low) / std::log(range.high / range.low)
                                                : (value - range.low) / range.span();
    return kSliderMargin + fraction * (width() - 2 * kSliderMargin);
}

double Slider::mapXToValue(double x) const {
    const Extent range = m_scale.range;
    const double fraction = std::clamp((x - kSliderMargin) / (width() - 2 * kSliderMargin), 0.0, 1.0);
    return m_scale.logarithmic ? range.low * std::pow(range.high / range.low, fraction)
                               : range.low + fraction * range.span();
}

void Slider::paintEvent(QPaintEvent*) {
    if (m_values.empty()) return;
    const Theme theme = detectTheme(palette());
    const QColor color = getThemeColor(m_active ? ColorRole::Accent : ColorRole::Frame, theme);
    const double centreY = height() / 2.0;
    QPainter painter(this);
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(QPen(palette().color(QPalette::Mid), 3, Qt::SolidLine, Qt::RoundCap));
    painter.drawLine(QLineF(kSliderMargin, centreY, width() - kSliderMargin, centreY));
    painter.setPen(QPen(color, 3, Qt::SolidLine, Qt::RoundCap));
    if (m_active)
        painter.drawLine(QLineF(m_values.size() > 1 ? mapValueToX(m_values.front()) : kSliderMargin, centreY,
                                mapValueToX(m_values.back()), centreY));
    painter.setPen(QPen(color, 1.6));
    painter.setBrush(getThemeColor(ColorRole::Background, theme));
    for (const double value : m_values)
        painter.drawEllipse(QPointF(mapValueToX(value), centreY), kThumbRadius - 0.5, kThumbRadius - 0.5);
}

void Slider::mousePressEvent(QMouseEvent* event) {
    if (event->button() != Qt::LeftButton || m_values.empty()) return;
    const bool pastMiddle = 2 * event->position().x() > mapValueToX(m_values.front()) + mapValueToX(m_values.back());
    m_draggedThumb = pastMiddle ? std::ssize(m_values) - 1 : 0;
    emit dragStarted();
    mouseMoveEvent(event);
}

void Slider::mouseMoveEvent(QMouseEvent* event) {
    if (m_draggedThumb < 0) return;
    std::vector<double> values = m_values;
    values[m_draggedThumb] = roundToSignificantDigits(mapXToValue(event->position().x()));
    if (values.size() > 1 && values.front() >= values.back()) return;
    m_values = values;
    m_active = true;
    update();
    emit valuesChanged(values);
}

void Slider::mouseReleaseEvent(QMouseEvent*) {
    if (std::exchange(m_draggedThumb, -1) >= 0) emit dragFinished();
}

}  // namespace laglens::widgets
