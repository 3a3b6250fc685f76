#include <QPainter>

#include "widgets/plot/figure.h"

namespace laglens::widgets {
namespace {

constexpr double kTickLength = 4;

class PanePainter {
public:
    PanePainter(QPainter& painter, const PaneLayout& paneLayout, const FigureLayout& layout)
        : m_painter(painter),
          m_paneLayout(paneLayout),
          m_pane(*paneLayout.pane),
          m_geometry(paneLayout.geometry),
          m_area(paneLayout.geometry.area),
          m_metrics(layout.font),
          m_lineHeight(std::ceil(m_metrics.height())),
          m_figureWidth(layout.size.width()) {}

    void paint() {
        if (m_pane.hasGrid) paintGrid();
        for (const auto& layer : m_pane.layers) {
            m_painter.save();
            layer->paint(m_painter, m_geometry);
            m_painter.restore();
        }
        if (m_pane.isStale) m_painter.fillRect(m_area, m_geometry.resolveColor(ColorRole::Background, 0.55));
        if (m_pane.hasFrame) paintFrame();
        if (m_pane.x.labelled) paintXAxis();
        if (m_pane.y.labelled) paintYAxis();
        for (const Handle& handle : m_pane.handles) paintHandle(handle);
        paintTitleAndLegend();
        if (m_pane.message.isEmpty()) return;
        m_painter.setPen(m_geometry.resolveColor(ColorRole::SecondaryText));
        m_painter.drawText(m_area.adjusted(m_lineHeight, 0, -m_lineHeight, 0), Qt::AlignCenter | Qt::TextWordWrap,
                           m_pane.message);
    }

private:
    /// Draws a line as a filled rectangle at integer coordinates, which stays sharp on every device.
    void drawRule(double left, double top, double width, double height, ColorRole colorRole) {
        m_painter.fillRect(QRectF(std::floor(left), std::floor(top), width, height),
                           m_geometry.resolveColor(colorRole));
    }

    /// `anchor` is the fraction of the text's width that lies left of `x`.
    void drawLabel(const QString& text, double x, double centreY, double anchor, ColorRole colorRole) {
        m_painter.setPen(m_geometry.resolveColor(colorRole));
        const double left = x - anchor * m_metrics.horizontalAdvance(text);
        m_painter.drawText(QPointF(left, std::round(centreY + m_metrics.capHeight() / 2)), text);
    }

    void paintGrid() {
        for (const Tick& tick : m_paneLayout.xTicks) {
            drawRule(m_geometry.mapX(tick.value), m_area.top(), 1, m_area.height(), ColorRole::Grid);
        }
        if (m_pane.y.kind == Axis::Kind::Categorical) return;
        for (const Tick& tick : m_paneLayout.yTicks) {
            drawRule(m_area.left(), m_geometry.mapY(tick.value), m_area.width(), 1, ColorRole::Grid);
        }
    }

    void paintFrame() {
        for (const double top : {m_area.top() - 1, m_area.bottom()})
            drawRule(m_area.left() - 1, top, m_area.width() + 2, 1, ColorRole::Frame);
        for (const double left : {m_area.left() - 1, m_area.right()})
            drawRule(left, m_area.top(), 1, m_area.height(), ColorRole::Frame);
    }

    void paintXAxis() {
        for (const Tick& tick : m_paneLayout.xTicks) {
            const double x = m_geometry.mapX(tick.value);
            const double halfWidth = m_metrics.horizontalAdvance(tick.label) / 2;
            drawRule(x, m_area.bottom(), 1, kTickLength, ColorRole::Frame);
            if (x - halfWidth < 0 || x + halfWidth > m_figureWidth) continue;
            drawLabel(tick.label, x, m_area.bottom() + kTickLength + 0.6 * m_lineHeight, 0.5, ColorRole::SecondaryText);
        }
        drawLabel(m_pane.x.formatTitle(), m_area.center().x(), m_area.bottom() + 2.05 * m_lineHeight, 0.5,
                  ColorRole::Text);
    }

    void paintYAxis() {
        const double outwardSign = m_paneLayout.isSidePane ? 1 : -1;
        const double edge = m_paneLayout.isSidePane ? m_area.right() : m_area.left();
        for (const Tick& tick : m_paneLayout.yTicks) {
            const double y = m_geometry.mapY(tick.value);
            drawRule(m_paneLayout.isSidePane ? edge : edge - kTickLength, y, kTickLength, 1, ColorRole::Frame);
            // The end labels are shifted inwards, so that they do not overlap those of the adjacent pane.
            const double centreY =
                std::max(m_area.top() + m_lineHeight / 4, std::min(y, m_area.bottom() - m_lineHeight / 4));
            drawLabel(tick.label, edge + outwardSign * (kTickLength + 3), centreY, m_paneLayout.isSidePane ? 0 : 1,
                      m_pane.y.currentItem == tick.value ? ColorRole::Text : ColorRole::SecondaryText);
        }
        if (m_pane.y.currentItem && m_geometry.y.contains(*m_pane.y.currentItem)) {
            const QRectF item = m_geometry.mapClippedRect(m_geometry.x, Extent::fromCentre(*m_pane.y.currentItem, 1));
            const double height = std::max(std::round(item.height()), 4.0);
            drawRule(edge - kTickLength, item.center().y() - height / 2, kTickLength - 1, height, ColorRole::Accent);
        }
        QString title = m_pane.y.formatTitle();
        const double maxTitleWidth = m_area.height() + m_lineHeight / 2;
        if (m_metrics.horizontalAdvance(title) > maxTitleWidth && !m_pane.y.unit.isEmpty())
            title = m_pane.y.getDisplayUnit();
        m_painter.save();
        m_painter.translate(std::round(edge + outwardSign * (m_paneLayout.yLabelWidth + 1.3 * m_lineHeight)),
                            std::round(m_area.center().y()));
        m_painter.rotate(-90);
        drawLabel(m_metrics.elidedText(title, Qt::ElideRight, maxTitleWidth), 0, 0, 0.5, ColorRole::Text);
        m_painter.restore();
    }

    void paintHandle(const Handle& handle) {
        const bool isHorizontal = handle.orientation == Qt::Horizontal;
        if (!handle.isVisible || !(isHorizontal ? m_geometry.y : m_geometry.x).contains(handle.value)) return;
        const double position = isHorizontal ? m_geometry.mapY(handle.value) : m_geometry.mapX(handle.value);
        if (handle.lane) {
            const QRectF lane = m_geometry.mapClippedRect(m_geometry.x, *handle.lane);
            return drawRule(position - 0.5, lane.top(), 2, std::round(lane.height()), handle.colorRole);
        }
        if (isHorizontal) drawRule(m_area.left(), position, m_area.width(), 1, handle.colorRole);
        if (!isHorizontal) drawRule(position, m_area.top(), 1, m_area.height(), handle.colorRole);
        if (handle.label.isEmpty() && isHorizontal) return;

        // The tag indicates that the line is draggable.
        const bool isUnlabelled = handle.label.isEmpty();
        QRectF tag(0, 0, isUnlabelled ? 7 : m_metrics.horizontalAdvance(handle.label) + m_lineHeight * 0.7,
                   m_lineHeight + 1);
        tag.moveCenter(isHorizontal ? QPointF(m_area.right(), position)
                                    : QPointF(std::floor(position) + 0.5, m_area.bottom() - m_lineHeight * 0.8));
        if (!isUnlabelled) tag.moveLeft(std::max(m_area.left(), std::min(tag.left(), m_area.right() - tag.width())));
        tag.moveTop(std::max(m_area.top(), std::min(tag.top(), m_area.bottom() - tag.height())));
        m_painter.save();
        m_painter.setRenderHint(QPainter::Antialiasing);
        m_painter.setPen(Qt::NoPen);
        m_painter.setBrush(m_geometry.resolveColor(handle.colorRole));
        m_painter.drawRoundedRect(tag, 3, 3);
        drawLabel(handle.label, tag.center().x(), tag.center().y(), 0.5, ColorRole::Background);
        m_painter.restore();
    }

    /// The legend shares the title's line if there is one, and else lies in the bottom left corner.
    void paintTitleAndLegend() {
        if (m_pane.title.isEmpty() && m_pane.legend.empty()) return;
        const double swatchSize = m_lineHeight;
        // The title's line may extend over the tick labels of the y axis.
        const double lineWidth = m_area.width() + (m_pane.title.isEmpty() ? 0 : m_paneLayout.yLabelWidth);
        const double maxEntryWidth = lineWidth / (m_pane.legend.size() + (m_pane.title.trimmed().isEmpty() ? 0 : 1));
        QStringList texts;
        double width = 0;
        for (const LegendEntry& entry : m_pane.legend) {
            texts << m_metrics.elidedText(entry.text, Qt::ElideMiddle, maxEntryWidth - 1.5 * swatchSize);
            width += m_metrics.horizontalAdvance(texts.back()) + 1.7 * swatchSize;
        }
        double left = m_area.right() - width + 0.2 * swatchSize;
        double centreY = m_area.top() - 0.75 * m_lineHeight;
        if (m_pane.title.isEmpty()) {
            left = m_area.left() + 2;
            centreY = m_area.bottom() - 0.5 * m_lineHeight - 1;
            m_painter.fillRect(QRectF(left, centreY - m_lineHeight / 2, width, m_lineHeight),
                               m_geometry.resolveColor(ColorRole::Background, 0.7));
        } else {
            const QString title = m_metrics.elidedText(m_pane.title, Qt::ElideRight, lineWidth - width);
            drawLabel(title, std::min(m_area.left(), m_area.right() - width - m_metrics.horizontalAdvance(title)),
                      centreY, 0, ColorRole::Text);
        }
        for (qsizetype index = 0; index < texts.size(); ++index) {
            const LegendEntry& entry = m_pane.legend[index];
            if (entry.isDot) drawLabel(QStringLiteral("●"), left + 0.8 * swatchSize, centreY - 1, 0.5, entry.colorRole);
            if (!entry.isDot)
                drawRule(left + 0.3 * swatchSize, centreY - 1, std::round(0.8 * swatchSize), 2, entry.colorRole);
            drawLabel(texts[index], left + 1.4 * swatchSize, centreY, 0, ColorRole::Text);
            left += m_metrics.horizontalAdvance(texts[index]) + 1.7 * swatchSize;
        }
    }

    QPainter& m_painter;
    const PaneLayout& m_paneLayout;
    const Pane& m_pane;
    const Geometry& m_geometry;
    QRectF m_area;
    QFontMetricsF m_metrics;
    double m_lineHeight;
    double m_figureWidth;
};

}  // namespace

void paintFigure(QPainter& painter, const FigureLayout& layout) {
    painter.setFont(layout.font);
    painter.fillRect(QRectF({}, layout.size), getThemeColor(ColorRole::Background, layout.target.theme));
    for (const PaneLayout& paneLayout : layout.panes) PanePainter(painter, paneLayout, layout).paint();
}

}  // namespace laglens::widgets
