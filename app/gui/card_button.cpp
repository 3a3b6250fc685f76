#include "app/gui/card_button.h"

#include <QKeyEvent>
#include <QPainter>

#include "widgets/plot/theme.h"

namespace laglens::gui {
namespace {

constexpr QMargins kCardMargins(12, 8, 12, 8);
constexpr int kCardLineSpacing = 3;
constexpr double kCardRadius = 6;

}  // namespace

QFont makeBoldFont(QFont font) {
    font.setBold(true);
    return font;
}

void paintCardBackground(QPainter& painter, const QWidget& widget, bool isHighlighted) {
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(widget.palette().color(isHighlighted ? QPalette::Link : QPalette::Mid));
    painter.setBrush(widget.palette().base());
    painter.drawRoundedRect(QRectF(widget.rect()).adjusted(0.5, 0.5, -0.5, -0.5), kCardRadius, kCardRadius);
}

CardButton::CardButton(const QString& title, QString method, QString description)
    : m_method(std::move(method)), m_description(std::move(description)) {
    setText(title);
    setShortcut({});  // An ampersand in a file name is no mnemonic.
    setAccessibleDescription(m_description);
    setCursor(Qt::PointingHandCursor);
    setAttribute(Qt::WA_Hover);
    setFocusPolicy(Qt::TabFocus);
    setSizePolicy(QSizePolicy::Preferred, QSizePolicy::Fixed);
}

void CardButton::setKeyHint(const QString& key) {
    m_keyHint = key;
    update();
}

QSize CardButton::sizeHint() const {
    const QFontMetrics metrics = fontMetrics();
    const int width = std::max({QFontMetrics(makeBoldFont(font())).horizontalAdvance(text()),
                                metrics.horizontalAdvance(m_method), metrics.horizontalAdvance(m_description)});
    const int lineCount = m_method.isEmpty() ? 2 : 3;
    return QSize(width + 2, lineCount * (metrics.height() + kCardLineSpacing) - kCardLineSpacing).grownBy(kCardMargins);
}

void CardButton::paintEvent(QPaintEvent*) {
    using widgets::ColorRole;
    const widgets::Theme theme = widgets::detectTheme(palette());
    QPainter painter(this);
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(hasFocus() ? QPen(getThemeColor(ColorRole::Accent, theme)) : QPen(Qt::NoPen));
    painter.setBrush(isChecked() ? getThemeColor(ColorRole::Accent, theme, 0.14)
                                 : getThemeColor(ColorRole::SecondaryText, theme, underMouse() ? 0.14 : 0));
    painter.drawRoundedRect(QRectF(rect()).adjusted(0.5, 0.5, -0.5, -0.5), kCardRadius, kCardRadius);

    QRect line = rect() - kCardMargins;
    line.setHeight(fontMetrics().height());
    if (!m_keyHint.isEmpty()) {
        const int side = line.height() + 4;
        const QRectF keyCap(line.right() - side + 0.5, line.top() - 0.5, side, side);
        painter.setPen(getThemeColor(ColorRole::Frame, theme));
        painter.setBrush(Qt::NoBrush);
        painter.drawRoundedRect(keyCap, 3, 3);
        painter.setPen(getThemeColor(ColorRole::SecondaryText, theme));
        painter.drawText(keyCap, Qt::AlignCenter, m_keyHint);
    }
    const auto drawLine = [&](const QString& content, const QFont& lineFont, ColorRole colorRole) {
        painter.setFont(lineFont);
        painter.setPen(getThemeColor(colorRole, theme));
        painter.drawText(line, Qt::TextSingleLine,
                         painter.fontMetrics().elidedText(content, Qt::ElideMiddle, line.width()));
        line.translate(0, line.height() + kCardLineSpacing);
    };
    drawLine(text(), makeBoldFont(font()), ColorRole::Accent);
    if (!m_method.isEmpty()) drawLine(m_method, font(), ColorRole::Text);
    drawLine(m_description, font(), ColorRole::SecondaryText);
}

void CardButton::keyPressEvent(QKeyEvent* event) {
    if (event->key() == Qt::Key_Return || event->key() == Qt::Key_Enter) return click();
    // The parent knows how its buttons are arranged.
    if (event->key() >= Qt::Key_Left && event->key() <= Qt::Key_Down) return event->ignore();
    QAbstractButton::keyPressEvent(event);
}

}  // namespace laglens::gui
