#include "app/gui/analysis_selector.h"

#include <QAction>
#include <QGridLayout>
#include <QKeyEvent>
#include <QLabel>
#include <QPainter>
#include <QScreen>

#include <map>
#include <ranges>

#include "app/gui/analysis_labels.h"
#include "app/gui/appearance.h"
#include "app/gui/card_button.h"
#include "app/gui/panel_widgets.h"

namespace laglens::gui {
namespace {

constexpr int kSelectorSpacing = 10;
constexpr int kChevronSide = 14;

QString getAnalysisTitle(const AnalysisInfo& info) { return getAnalysisMenuText(info).remove('&'); }

/// Holds a QGridLayout of cards, between which the arrow keys move the focus.
class SelectorPopup : public QWidget {
public:
    explicit SelectorPopup(QWidget* parent) : QWidget(parent, Qt::Popup) {
        // Otherwise a click on the selector would close the popup and open it again.
        setAttribute(Qt::WA_NoMouseReplay);
    }

protected:
    void keyPressEvent(QKeyEvent* event) override {
        const auto& grid = static_cast<const QGridLayout&>(*layout());
        const int index = grid.indexOf(focusWidget());
        const int rowStep = int{event->key() == Qt::Key_Down} - int{event->key() == Qt::Key_Up};
        const int columnStep = int{event->key() == Qt::Key_Right} - int{event->key() == Qt::Key_Left};
        if (index < 0 || (rowStep == 0 && columnStep == 0)) return QWidget::keyPressEvent(event);
        int row = 0;
        int column = 0;
        int span = 0;
        grid.getItemPosition(index, &row, &column, &span, &span);
        const QLayoutItem* neighbour = grid.itemAtPosition(row + rowStep, column + columnStep);
        if (neighbour != nullptr && neighbour->widget()->focusPolicy() != Qt::NoFocus) neighbour->widget()->setFocus();
    }

    void paintEvent(QPaintEvent*) override {
        QPainter painter(this);
        painter.setPen(widgets::getThemeColor(widgets::ColorRole::Frame, widgets::detectTheme(palette())));
        painter.setBrush(palette().base());
        painter.drawRect(rect().adjusted(0, 0, -1, -1));
    }
};

}  // namespace

AnalysisSelector::AnalysisSelector(Session& session, const QList<QAction*>& commandActions)
    : m_session(session), m_popup(new SelectorPopup(this)) {
    setObjectName("analysis");
    setAccessibleName(tr("Analysis"));
    setAttribute(Qt::WA_Hover);
    setFocusPolicy(Qt::NoFocus);
    setSizePolicy(QSizePolicy::Preferred, QSizePolicy::Fixed);

    auto* grid = new QGridLayout(m_popup);
    grid->setContentsMargins(10, 10, 10, 10);
    grid->setHorizontalSpacing(10);
    grid->setVerticalSpacing(2);
    std::map<int, int> rowCounts;
    for (const AnalysisInfo& info : getAnalysisRegistry()) {
        const AnalysisLabel label = getAnalysisLabel(info.kind);
        const int column = static_cast<int>(label.group);
        if (!rowCounts.contains(column)) {
            QLabel* header = makeHeaderLabel(getGroupTitle(label.group));
            header->setForegroundRole(QPalette::PlaceholderText);
            header->setContentsMargins(12, 4, 0, 4);
            grid->addWidget(header, 0, column);
        }
        CardButton* card =
            m_cards.emplace_back(new CardButton(getAnalysisTitle(info), label.method, label.description));
        card->setCheckable(true);
        grid->addWidget(card, ++rowCounts[column], column);
        connect(card, &CardButton::clicked, this, [this, &info] {
            m_popup->hide();
            emit analysisSelected(info);
        });
    }
    m_popup->addActions(commandActions);
    for (const QAction* action : commandActions) connect(action, &QAction::triggered, m_popup, &QWidget::hide);
    connect(this, &AnalysisSelector::clicked, this, &AnalysisSelector::showPopup);
    connect(&session, &Session::documentChanged, this, [this] { setText(getAnalysisTitle(getCurrentAnalysis())); });
    setText(getAnalysisTitle(getCurrentAnalysis()));
}

const AnalysisInfo& AnalysisSelector::getCurrentAnalysis() const {
    return findAnalysis(m_session.document().analysis, m_session.document().parameters);
}

void AnalysisSelector::showPopup() {
    for (const auto& [info, card] : std::views::zip(getAnalysisRegistry(), m_cards)) {
        // The key of pairs leads to the report that was selected last.
        const bool hasKey = findAnalysis(info.command, m_session.document().parameters).kind == info.kind;
        card->setKeyHint(hasKey ? getCommandKey(info.command) : QString());
        card->setChecked(info.kind == getCurrentAnalysis().kind);
        if (card->isChecked()) card->setFocus();
    }
    const QRect screenArea = screen()->availableGeometry();
    const QSize size = m_popup->sizeHint();
    QPoint position = mapToGlobal(QPoint((width() - size.width()) / 2, height() + 4));
    position.setX(std::max(std::min(position.x(), screenArea.right() - size.width()), screenArea.left()));
    m_popup->setGeometry({position, size});
    m_popup->show();
}

QSize AnalysisSelector::sizeHint() const {
    int textWidth = 0;
    for (const AnalysisInfo& info : getAnalysisRegistry()) {
        textWidth = std::max(textWidth, QFontMetrics(makeBoldFont(font())).horizontalAdvance(getAnalysisTitle(info)) +
                                            fontMetrics().horizontalAdvance(getAnalysisLabel(info.kind).method));
    }
    return {textWidth + kChevronSide + 4 * kSelectorSpacing, minimumSizeHint().height()};
}

QSize AnalysisSelector::minimumSizeHint() const { return {12 * fontMetrics().height(), fontMetrics().height() + 14}; }

void AnalysisSelector::paintEvent(QPaintEvent*) {
    QPainter painter(this);
    paintCardBackground(painter, *this, underMouse());
    QRect area = rect().adjusted(kSelectorSpacing, 0, -kSelectorSpacing, 0);
    loadIcon("next").paint(&painter,
                           {area.right() - kChevronSide, (height() - kChevronSide) / 2, kChevronSide, kChevronSide});
    area.setRight(area.right() - kChevronSide);
    painter.setFont(makeBoldFont(font()));
    painter.setPen(palette().color(QPalette::Link));
    painter.drawText(area, Qt::AlignVCenter, text());
    area.setLeft(area.left() + painter.fontMetrics().horizontalAdvance(text()) + kSelectorSpacing);
    painter.setFont(font());
    painter.setPen(palette().color(QPalette::Text));
    painter.drawText(
        area, Qt::AlignVCenter,
        fontMetrics().elidedText(getAnalysisLabel(getCurrentAnalysis().kind).method, Qt::ElideRight, area.width()));
}

}  // namespace laglens::gui
