#include "widgets/controls/notice_bar.h"

#include <QBoxLayout>
#include <QLabel>
#include <QPainter>
#include <QPushButton>
#include <QToolButton>

#include "widgets/plot/text.h"
#include "widgets/plot/theme.h"

namespace laglens::widgets {
namespace {

constexpr int kMaxNoticeLines = 3;
constexpr int kMaxToolTipLines = 40;

class NoticeRow : public QWidget {
public:
    explicit NoticeRow(ColorRole colorRole) : m_colorRole(colorRole) {}

protected:
    void paintEvent(QPaintEvent*) override {
        const Theme theme = detectTheme(palette());
        QPainter painter(this);
        painter.fillRect(rect(), getThemeColor(ColorRole::Background, theme));
        painter.fillRect(rect(), getThemeColor(m_colorRole, theme, 0.12));
        painter.fillRect(0, 0, 3, height(), getThemeColor(m_colorRole, theme));
    }

private:
    ColorRole m_colorRole;
};

QString truncateLines(const QString& text, int maxLineCount) {
    const QStringList lines = text.split('\n');
    if (lines.size() <= maxLineCount) return text;
    return lines.first(maxLineCount - 1).join('\n') +
           QObject::tr("\n… and %1 more").arg(lines.size() - maxLineCount + 1);
}

}  // namespace

NoticeBar::NoticeBar(QWidget* parent) : QWidget(parent) {
    auto* columnLayout = new QVBoxLayout(this);
    columnLayout->setContentsMargins({});
    columnLayout->setSpacing(1);
}

void NoticeBar::postNotice(const QString& topic, Severity severity, const QString& text,
                           const std::vector<Action>& actions) {
    if (m_notices.contains(topic) && m_notices[topic].text == text && m_notices[topic].severity == severity) return;
    removeNotice(topic);
    if (text.isEmpty()) return;
    auto* row = new NoticeRow(severity == Severity::Error ? ColorRole::Limit : ColorRole::Accent);
    auto* rowLayout = new QHBoxLayout(row);
    rowLayout->setContentsMargins(12, 3, 4, 3);
    auto* label = new QLabel;
    label->setTextFormat(Qt::PlainText);
    label->setText(truncateLines(text, kMaxNoticeLines));
    label->setToolTip(escapeToolTip(truncateLines(text, kMaxToolTipLines)));
    label->setWordWrap(true);
    label->setMinimumWidth(100);
    label->setTextInteractionFlags(Qt::TextSelectableByMouse);
    rowLayout->addWidget(label, 1);
    for (const Action& action : actions) {
        auto* button = new QPushButton(QString(action.label).replace('&', "&&"));
        connect(button, &QPushButton::clicked, this, action.callback, Qt::QueuedConnection);
        rowLayout->addWidget(button);
    }
    auto* closeButton = new QToolButton;
    closeButton->setText(QStringLiteral("×"));
    closeButton->setToolTip(tr("Close this notice (Esc)"));
    closeButton->setAutoRaise(true);
    connect(closeButton, &QToolButton::clicked, row, &QWidget::hide);
    rowLayout->addWidget(closeButton);
    layout()->addWidget(row);
    m_notices[topic] = {text, severity, row};
}

void NoticeBar::removeNotice(const QString& topic) {
    const auto notice = m_notices.extract(topic);
    if (!notice) return;
    notice.mapped().row->hide();
    notice.mapped().row->deleteLater();
}

void NoticeBar::closeAll() {
    for (const auto& [topic, notice] : m_notices) notice.row->hide();
}

QString NoticeBar::text(std::optional<Severity> severity) const {
    QStringList lines;
    for (const auto& [topic, notice] : m_notices) {
        if (notice.severity != severity.value_or(notice.severity)) continue;
        if (!notice.row->testAttribute(Qt::WA_WState_ExplicitShowHide) || !notice.row->isHidden()) lines << notice.text;
    }
    return lines.join('\n');
}

}  // namespace laglens::widgets
