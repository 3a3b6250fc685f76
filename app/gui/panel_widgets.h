#pragma once

#include <QWidget>

class QHBoxLayout;
class QLabel;
class QToolButton;

namespace laglens::gui {

/// A panel's header bar, of the same height in all panels. Add its widgets to contentLayout().
class PanelHeader : public QWidget {
public:
    PanelHeader();
    QHBoxLayout* contentLayout() const;
};

/// Lays out `panel` with `header` above `body`.
void setPanelLayout(QWidget* panel, PanelHeader* header, QWidget* body);

/// Returns a bold plain-text label.
QLabel* makeHeaderLabel(const QString& text);
QToolButton* makeFlatButton();

/// Adds a flat button that shows while `action` is visible.
QToolButton* addActionButton(QHBoxLayout& layout, QAction* action);

}  // namespace laglens::gui
