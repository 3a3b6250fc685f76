#include "app/gui/form_dialog.h"

#include <QDialogButtonBox>
#include <QFormLayout>
#include <QLabel>
#include <QLineEdit>
#include <QLocale>
#include <QPushButton>
#include <QScrollArea>

#include "compute/core/error.h"
#include "compute/parameters/parameters.h"
#include "widgets/controls/parameter_form.h"
#include "widgets/plot/text.h"
#include "widgets/plot/theme.h"

namespace laglens::gui {
namespace {

class RangeDialog : public FormDialog {
public:
    RangeDialog(QWidget* parent, const QString& title, const widgets::Zoom& zoom)
        : FormDialog(parent, title, tr("Apply")) {
        const auto formatValue = [](double value) {
            return formatFieldNumber(widgets::roundToSignificantDigits(value));
        };
        if (zoom.isSymmetric()) {
            m_high =
                addField(tr("Up to ±"), {}, tr("The magnitude at both ends."), formatValue(zoom.visibleRange().high));
            return;
        }
        m_low = addField(tr("From"), {}, tr("The value at one end."), formatValue(zoom.visibleRange().low));
        m_high = addField(tr("To"), {}, tr("The value at the other end."), formatValue(zoom.visibleRange().high));
    }

    widgets::Extent range;

private:
    QString readFields() override {
        const double high = *parseFieldNumber(m_high);
        range = {m_low != nullptr ? *parseFieldNumber(m_low) : -high, high};
        if (range.span() <= 0) throw UsageError(m_low != nullptr ? "From must be under To." : "It must be above 0.");
        return {};
    }

    QLineEdit* m_low = nullptr;
    QLineEdit* m_high = nullptr;
};

}  // namespace

FormDialog::FormDialog(QWidget* parent, const QString& title, const QString& acceptLabel)
    : QDialog(parent),
      m_form(new QFormLayout),
      m_status(new QLabel),
      m_buttons(new QDialogButtonBox(QDialogButtonBox::Ok | QDialogButtonBox::Cancel)) {
    setWindowTitle(title);
    setMinimumWidth(24 * fontMetrics().height());
    m_status->setTextFormat(Qt::PlainText);
    m_status->setWordWrap(true);
    m_status->setMinimumHeight(2 * fontMetrics().height());
    m_buttons->button(QDialogButtonBox::Ok)->setText(acceptLabel);
    connect(m_buttons, &QDialogButtonBox::accepted, this, &QDialog::accept);
    connect(m_buttons, &QDialogButtonBox::rejected, this, &QDialog::reject);
    auto* columnLayout = new QVBoxLayout(this);
    columnLayout->addLayout(m_form, 1);
    columnLayout->addWidget(m_status);
    columnLayout->addWidget(m_buttons);
}

QLineEdit* FormDialog::addField(const QString& label, const QString& unit, const QString& toolTip, const QString& text,
                                const QString& placeholder) {
    auto* field = new QLineEdit(text);
    field->setObjectName(label);
    field->setAccessibleName(label);
    field->setPlaceholderText(placeholder);
    field->setToolTip(widgets::escapeToolTip(toolTip));
    connect(field, &QLineEdit::textChanged, this, &FormDialog::validateFields);
    auto* unitLabel = new QLabel(unit);
    unitLabel->setFixedWidth(2 * fontMetrics().height());
    auto* row = new QWidget;
    auto* rowLayout = new QHBoxLayout(row);
    rowLayout->setContentsMargins({});
    rowLayout->addWidget(field);
    rowLayout->addWidget(unitLabel);
    auto* name = new QLabel(label);
    name->setTextFormat(Qt::PlainText);
    m_form->addRow(name, row);
    return field;
}

void FormDialog::beginScrollingSection(const QString& headerText) {
    auto* scrollArea = new QScrollArea;
    scrollArea->setWidget(new QWidget);
    scrollArea->setWidgetResizable(true);
    scrollArea->setMinimumHeight(12 * fontMetrics().height());
    m_form->addRow(new QLabel(headerText));
    m_form->addRow(scrollArea);
    m_form = new QFormLayout(scrollArea->widget());
}

QString FormDialog::formatFieldNumber(double value) { return widgets::toDisplayText(formatRounded(value, 9)); }

std::optional<double> FormDialog::parseFieldNumber(const QLineEdit* field) {
    if (field->text().trimmed().isEmpty() && !field->placeholderText().isEmpty()) return {};
    const std::optional<double> number =
        parseFiniteNumber(field->text().replace(QLocale().decimalPoint(), ".").toStdString());
    if (!number) throw UsageError(tr("“%1” takes a number.").arg(field->objectName()).toStdString());
    return number;
}

void FormDialog::validateFields() {
    bool isValid = true;
    try {
        m_status->setText(readFields());
    } catch (const Error& error) {
        m_status->setText(widgets::renderWithLabels(error.message()));
        isValid = false;
    }
    QPalette statusPalette = palette();
    statusPalette.setColor(QPalette::WindowText, widgets::getThemeColor(isValid ? widgets::ColorRole::SecondaryText
                                                                                : widgets::ColorRole::Limit,
                                                                        widgets::detectTheme(statusPalette)));
    m_status->setPalette(statusPalette);
    for (QAbstractButton* button : m_buttons->buttons())
        button->setEnabled(isValid || m_buttons->buttonRole(button) == QDialogButtonBox::RejectRole);
}

void FormDialog::showEvent(QShowEvent* event) {
    validateFields();
    // The buttons were created first, and would otherwise get the keyboard focus.
    for (QWidget* next = nextInFocusChain(); next != this; next = next->nextInFocusChain()) {
        if (m_buttons->isAncestorOf(next) || (next->focusPolicy() & Qt::TabFocus) == 0 || !next->isEnabled()) continue;
        next->setFocus(Qt::TabFocusReason);
        break;
    }
    QDialog::showEvent(event);
}

std::optional<widgets::Extent> askRange(QWidget* parent, const QString& title, const widgets::Zoom& zoom) {
    RangeDialog dialog(parent, title, zoom);
    return dialog.exec() ? std::optional(dialog.range) : std::nullopt;
}

}  // namespace laglens::gui
