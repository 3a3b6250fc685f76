#include "app/gui/panel_widgets.h"

#include <QAction>
#include <QBoxLayout>
#include <QLabel>
#include <QToolButton>

namespace laglens::gui {

PanelHeader::PanelHeader() {
    auto* contents = new QHBoxLayout(this);
    contents->setContentsMargins(10, 0, 4, 0);
    contents->setSpacing(2);
    setFixedHeight(fontMetrics().height() + 14);
    contents->addStrut(height());
}

QHBoxLayout* PanelHeader::contentLayout() const { return static_cast<QHBoxLayout*>(layout()); }

void setPanelLayout(QWidget* panel, PanelHeader* header, QWidget* body) {
    auto* columnLayout = new QVBoxLayout(panel);
    columnLayout->setContentsMargins({});
    columnLayout->setSpacing(0);
    columnLayout->addWidget(header);
    columnLayout->addWidget(body, 1);
}

QLabel* makeHeaderLabel(const QString& text) {
    auto* label = new QLabel;
    label->setTextFormat(Qt::PlainText);
    label->setText(text);
    QFont bold = label->font();
    bold.setBold(true);
    label->setFont(bold);
    return label;
}

QToolButton* makeFlatButton() {
    auto* button = new QToolButton;
    button->setAutoRaise(true);
    button->setFocusPolicy(Qt::NoFocus);
    button->setIconSize({16, 16});
    return button;
}

QToolButton* addActionButton(QHBoxLayout& layout, QAction* action) {
    QToolButton* button = makeFlatButton();
    button->setDefaultAction(action);
    layout.addWidget(button);
    QObject::connect(action, &QAction::visibleChanged, button,
                     [button, action] { button->setVisible(action->isVisible()); });
    return button;
}

}  // namespace laglens::gui
