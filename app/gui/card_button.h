#pragma once

#include <QAbstractButton>

namespace laglens::gui {

/// A flat button with a bold title above lines of plain text. It is highlighted while it is checked.
class CardButton : public QAbstractButton {
public:
    /// `method` may be empty. A line that is too long for the button's width is elided.
    CardButton(const QString& title, QString method, QString description);

    /// Displays the key that has the button's effect; none if `key` is empty.
    void setKeyHint(const QString& key);

    QSize sizeHint() const override;
    QSize minimumSizeHint() const override { return {0, sizeHint().height()}; }

protected:
    void paintEvent(QPaintEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;

private:
    QString m_method;
    QString m_description;
    QString m_keyHint;
};

/// Returns `font` in bold.
QFont makeBoldFont(QFont font);

/// Paints a rounded box in the base color over all of `widget`, outlined in the accent color if `isHighlighted`.
void paintCardBackground(QPainter& painter, const QWidget& widget, bool isHighlighted);

}  // namespace laglens::gui
