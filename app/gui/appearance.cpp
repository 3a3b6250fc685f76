#include "app/gui/appearance.h"

#include <QAbstractItemView>
#include <QApplication>
#include <QFile>
#include <QIconEngine>
#include <QPainter>
#include <QProxyStyle>
#include <QScrollArea>
#include <QStyleOption>
#include <QSvgRenderer>
#include <QToolTip>

#include <map>

namespace laglens::gui {
namespace {

constexpr const char* kEmphasisProperty = "isEmphasised";

class ThemedIconEngine : public QIconEngine {
public:
    explicit ThemedIconEngine(const QString& name) {
        QFile file(QStringLiteral(":/icons/%1.svg").arg(name));
        if (file.open(QIODevice::ReadOnly)) m_svg = file.readAll();
    }

    void paint(QPainter* painter, const QRect& rect, QIcon::Mode mode, QIcon::State) override {
        QSvgRenderer(QByteArray(m_svg).replace("currentColor", getIconColor(mode).name().toLatin1()))
            .render(painter, rect);
    }

    QPixmap pixmap(const QSize& size, QIcon::Mode mode, QIcon::State state) override {
        QPixmap& pixmap = m_pixmaps[{size.width(), getIconColor(mode).rgb()}];
        if (!pixmap.isNull()) return pixmap;
        const int side = std::min(size.width(), size.height());
        pixmap = QPixmap(side, side);
        pixmap.fill(Qt::transparent);
        QPainter painter(&pixmap);
        paint(&painter, pixmap.rect(), mode, state);
        painter.end();
        return pixmap;
    }

    QList<QSize> availableSizes(QIcon::Mode, QIcon::State) override { return {{32, 32}, {64, 64}, {128, 128}}; }
    QIconEngine* clone() const override { return new ThemedIconEngine(*this); }

private:
    static QColor getIconColor(QIcon::Mode mode) {
        return QApplication::palette().color(mode == QIcon::Disabled ? QPalette::Disabled : QPalette::Active,
                                             QPalette::Text);
    }

    QByteArray m_svg;
    std::map<std::pair<int, QRgb>, QPixmap> m_pixmaps;
};

/// Fusion without its gradients, bevels and grips, which compete with the plots.
class FlatStyle : public QProxyStyle {
public:
    FlatStyle() : QProxyStyle("Fusion") {}

    void drawPrimitive(PrimitiveElement element, const QStyleOption* option, QPainter* painter,
                       const QWidget* widget) const override {
        switch (element) {
            case PE_PanelButtonTool: return paintHighlight(*option, *painter);
            case PE_IndicatorDockWidgetResizeHandle: return paintSeparator(*option, *painter);
            case PE_FrameLineEdit: return paintBox(*option, *painter, Qt::NoBrush);
            case PE_PanelButtonCommand:
                return paintButton(*option, *painter,
                                   widget != nullptr && widget->property(kEmphasisProperty).toBool());
            case PE_IndicatorCheckBox: return paintCheckBox(*option, *painter);
            case PE_PanelScrollAreaCorner: return painter->fillRect(option->rect, option->palette.base());
            case PE_FrameStatusBarItem:
            case PE_FrameTabBarBase: return;
            default: return QProxyStyle::drawPrimitive(element, option, painter, widget);
        }
    }

    void drawControl(ControlElement element, const QStyleOption* option, QPainter* painter,
                     const QWidget* widget) const override {
        const QRect& rect = option->rect;
        const QRect underline(rect.left(), rect.bottom(), rect.width(), 1);
        switch (element) {
            case CE_Splitter: return paintSeparator(*option, *painter);
            case CE_MenuBarEmptyArea: return painter->fillRect(rect, option->palette.window());
            case CE_MenuBarItem:
                QProxyStyle::drawControl(element, option, painter, widget);
                return painter->fillRect(underline, option->palette.window());
            case CE_HeaderSection:
            case CE_HeaderEmptyArea: painter->fillRect(rect, option->palette.base()); [[fallthrough]];
            case CE_ToolBar: return painter->fillRect(underline, option->palette.mid());
            case CE_TabBarTabShape:
                if (option->state & State_Selected)
                    painter->fillRect(underline.adjusted(4, -1, -4, 0), option->palette.link());
                return;
            default: return QProxyStyle::drawControl(element, option, painter, widget);
        }
    }

    void drawComplexControl(ComplexControl control, const QStyleOptionComplex* option, QPainter* painter,
                            const QWidget* widget) const override {
        if (control != CC_ScrollBar) return QProxyStyle::drawComplexControl(control, option, painter, widget);
        const QWidget* area = widget && widget->parentWidget() ? widget->parentWidget()->parentWidget() : nullptr;
        painter->fillRect(option->rect,
                          qobject_cast<const QScrollArea*>(area) ? option->palette.window() : option->palette.base());
        const auto* bar = static_cast<const QStyleOptionSlider*>(option);
        if (bar->minimum == bar->maximum) return;
        const QColor color =
            widgets::getThemeColor(widgets::ColorRole::SecondaryText, widgets::detectTheme(option->palette),
                                   option->state & State_MouseOver ? 0.8 : 0.4);
        paintRoundedRect(*painter, subControlRect(control, option, SC_ScrollBarSlider, widget).adjusted(3, 3, -3, -3),
                         Qt::NoPen, color);
    }

    int pixelMetric(PixelMetric metric, const QStyleOption* option, const QWidget* widget) const override {
        if (metric == PM_SplitterWidth || metric == PM_DockWidgetSeparatorExtent) return 1;
        if (metric == PM_TabBarTabShiftVertical) return 0;
        if (metric == PM_TabBarTabHSpace) return 16;
        if (metric == PM_ScrollBarExtent) return 12;
        if (metric == PM_HeaderMargin && qobject_cast<const QAbstractItemView*>(widget)) return 6;
        if (metric == PM_FocusFrameHMargin && qobject_cast<const QAbstractItemView*>(widget)) return 5;
        if (metric == PM_ToolBarItemSpacing || metric == PM_ToolBarItemMargin) return 3;
        return QProxyStyle::pixelMetric(metric, option, widget);
    }

    int styleHint(StyleHint hint, const QStyleOption* option, const QWidget* widget,
                  QStyleHintReturn* data) const override {
        return hint == SH_DialogButtonBox_ButtonsHaveIcons ? 0 : QProxyStyle::styleHint(hint, option, widget, data);
    }

private:
    static void paintSeparator(const QStyleOption& option, QPainter& painter) {
        painter.fillRect(option.rect, option.palette.mid());
    }

    static void paintHighlight(const QStyleOption& option, QPainter& painter) {
        const bool isOn = option.state & (State_On | State_Sunken);
        if (!isOn && !(option.state & State_Enabled && option.state & (State_MouseOver | State_HasFocus))) return;
        paintRoundedRect(painter, option.rect, Qt::NoPen,
                         widgets::getThemeColor(isOn ? widgets::ColorRole::Accent : widgets::ColorRole::SecondaryText,
                                                widgets::detectTheme(option.palette), isOn ? 0.2 : 0.14));
    }

    static void paintButton(const QStyleOption& option, QPainter& painter, bool isEmphasised) {
        paintBox(option, painter, option.state & State_Sunken ? option.palette.mid() : option.palette.button());
        const bool isHovered = option.state.testFlag(State_Enabled) && option.state.testFlag(State_MouseOver);
        const double opacity = (isEmphasised ? 0.16 : 0) + (isHovered ? 0.1 : 0);
        paintRoundedRect(
            painter, option.rect, Qt::NoPen,
            widgets::getThemeColor(widgets::ColorRole::Accent, widgets::detectTheme(option.palette), opacity));
    }

    static void paintRoundedRect(QPainter& painter, const QRectF& rect, const QPen& pen, const QBrush& brush) {
        painter.save();
        painter.setRenderHint(QPainter::Antialiasing);
        painter.setPen(pen);
        painter.setBrush(brush);
        painter.drawRoundedRect(rect, 3, 3);
        painter.restore();
    }

    static void paintBox(const QStyleOption& option, QPainter& painter, const QBrush& fill) {
        const QColor borderColor = widgets::getThemeColor(
            option.state & State_HasFocus ? widgets::ColorRole::Accent : widgets::ColorRole::Frame,
            widgets::detectTheme(option.palette));
        paintRoundedRect(painter, QRectF(option.rect).adjusted(0.5, 0.5, -0.5, -0.5), borderColor, fill);
    }

    static void paintCheckBox(const QStyleOption& option, QPainter& painter) {
        paintBox(option, painter, option.palette.base());
        if (!(option.state & State_On)) return;
        painter.save();
        painter.setRenderHint(QPainter::Antialiasing);
        painter.setPen(QPen(option.palette.link(), 1.8, Qt::SolidLine, Qt::RoundCap, Qt::RoundJoin));
        painter.translate(QRectF(option.rect).center());
        painter.drawPolyline(QPolygonF({{-3.2, 0.2}, {-1, 2.6}, {3.4, -2.6}}));
        painter.restore();
    }
};

}  // namespace

void applyTheme(widgets::Theme theme) {
    if (!dynamic_cast<FlatStyle*>(QApplication::style())) QApplication::setStyle(new FlatStyle);
    QApplication::setPalette(widgets::makePalette(theme));
    QToolTip::setPalette(widgets::makePalette(theme));
}

void setButtonEmphasised(QWidget& button) { button.setProperty(kEmphasisProperty, true); }

QIcon loadIcon(const QString& name) { return QIcon(new ThemedIconEngine(name)); }

}  // namespace laglens::gui
