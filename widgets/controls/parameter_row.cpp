#include "widgets/controls/parameter_row.h"

#include <QAbstractItemView>
#include <QCheckBox>
#include <QComboBox>
#include <QGridLayout>
#include <QLabel>
#include <QLineEdit>

#include <cmath>
#include <cstring>

#include "compute/core/error.h"
#include "widgets/controls/parameter_form.h"
#include "widgets/plot/text.h"

namespace laglens::widgets {
namespace {

/// Scrolling the form must not change the values that pass under the pointer.
class NoWheelComboBox : public QComboBox {
protected:
    void wheelEvent(QWheelEvent* event) override { event->ignore(); }
};

/// Column widths must not depend on which rows are visible, so a long unit is appended to the label.
bool hasLongUnit(const Parameter& parameter) { return std::strlen(parameter.unit) > 2; }

/// Returns the width of the longest word of any label. Labels wrap between words.
int measureLabelColumnWidth(const QFontMetrics& metrics) {
    int width = 0;
    for (const Parameter& parameter : getParameterTable()) {
        if (parameter.type == Parameter::Type::Flag) continue;
        for (const QString& word : QString(parameter.label).split(' '))
            width = std::max(width, metrics.horizontalAdvance(word));
    }
    return width + 4;
}

QString formatFieldText(const Parameter& parameter, const ParameterValue& value) {
    if (!parameter.choiceLabels.empty()) {
        const auto choice = std::ranges::find(parameter.choices, std::get<std::string>(value));
        return toDisplayText(parameter.choiceLabels.at(choice - parameter.choices.begin()));
    }
    const QString text = toDisplayText(toText(value));
    return std::holds_alternative<Interval>(value) ? QString(text).replace(' ', QStringLiteral(" – ")) : text;
}

std::vector<double> getSliderValues(const ParameterValue& value) {
    if (const auto* number = std::get_if<double>(&value)) return {*number};
    if (const auto* interval = std::get_if<Interval>(&value)) return {interval->low, interval->high};
    const auto* threshold = std::get_if<Threshold>(&value);
    if (threshold && threshold->kind == Threshold::Kind::Absolute) return {threshold->value};
    return {};
}

}  // namespace

QString formatParameterValue(const Parameter& parameter, const ParameterValue& value) {
    if (const auto* flag = std::get_if<bool>(&value)) return *flag ? QObject::tr("on") : QObject::tr("off");
    const QString text = formatFieldText(parameter, value);
    if (text.isEmpty()) return parameter.unsetLabel;
    return *parameter.unit == '\0' ? text : text + ' ' + parameter.unit;
}

ParameterRow::ParameterRow(const Parameter& parameter, QWidget* parent)
    : QWidget(parent),
      m_parameter(parameter),
      m_value(parameter.defaultValue),
      m_editor(makeEditor()),
      m_slider(makeSlider()) {
    m_editor->setObjectName(parameter.key);
    m_editor->setAccessibleName(parameter.label);
    for (QWidget* widget : std::initializer_list<QWidget*>{this, m_editor})
        widget->setToolTip(escapeToolTip(parameter.help));
    auto* grid = new QGridLayout(this);
    grid->setContentsMargins({});
    grid->setHorizontalSpacing(6);
    grid->setVerticalSpacing(3);
    grid->setColumnStretch(1, 1);
    grid->addWidget(m_slider, 2, 0, 1, 3);
    m_slider->hide();
    if (parameter.type == Parameter::Type::Flag) {
        grid->addWidget(m_editor, 0, 0, 1, 3);
        return;
    }
    auto* label = new QLabel(hasLongUnit(parameter) ? QStringLiteral("%1 (%2)").arg(parameter.label, parameter.unit)
                                                    : parameter.label);
    label->setWordWrap(true);
    label->setFixedWidth(measureLabelColumnWidth(fontMetrics()));
    grid->addWidget(label, 0, 0);
    if (parameter.type == Parameter::Type::Text && parameter.argumentNames) {
        grid->addWidget(m_editor, 1, 0, 1, 3);  // Two dates need the full width.
    } else if (*parameter.unit == '\0' || hasLongUnit(parameter)) {
        grid->addWidget(m_editor, 0, 1, 1, 2);
    } else {
        auto* unit = new QLabel(parameter.unit);
        unit->setFixedWidth(fontMetrics().horizontalAdvance("km"));
        unit->setForegroundRole(QPalette::PlaceholderText);
        grid->addWidget(m_editor, 0, 1);
        grid->addWidget(unit, 0, 2);
    }
}

QWidget* ParameterRow::makeEditor() {
    if (m_parameter.type == Parameter::Type::Flag) {
        auto* box = new SpaceKeyButton<QCheckBox>(m_parameter.label);
        box->setFocusPolicy(Qt::TabFocus);
        connect(box, &QCheckBox::clicked, this, [this](bool isChecked) { emit edited(m_parameter, isChecked); });
        return box;
    }
    if (m_parameter.type == Parameter::Type::Choice) {
        auto* box = new NoWheelComboBox;
        box->setFocusPolicy(Qt::TabFocus);
        box->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
        for (const std::string& choice : m_parameter.choices) box->addItem(formatFieldText(m_parameter, choice));
        box->view()->setMinimumWidth(box->sizeHint().width());
        connect(box, &QComboBox::activated, this,
                [this](int index) { emit edited(m_parameter, m_parameter.choices[index]); });
        return box;
    }
    auto* field = new QLineEdit;
    field->setPlaceholderText(m_parameter.unsetLabel);
    field->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
    field->setMinimumWidth(13 * fontMetrics().height() / 2);
    connect(field, &QLineEdit::editingFinished, this, [this, field] { submitText(*field); });
    // Otherwise the field would keep consuming shortcuts such as Ctrl+Z.
    connect(field, &QLineEdit::returnPressed, field, &QWidget::clearFocus);
    return field;
}

Slider* ParameterRow::makeSlider() {
    auto* slider = new Slider(this);
    slider->setObjectName(QStringLiteral("%1 slider").arg(m_parameter.key));
    connect(slider, &Slider::dragStarted, this, &ParameterRow::dragStarted);
    connect(slider, &Slider::dragFinished, this, &ParameterRow::dragFinished);
    connect(slider, &Slider::valuesChanged, this, [this](const std::vector<double>& values) {
        switch (m_parameter.type) {
            case Parameter::Type::Interval: return emit edited(m_parameter, Interval{values.front(), values.back()});
            case Parameter::Type::Threshold:
                return emit edited(m_parameter, Threshold{Threshold::Kind::Absolute, values[0]});
            case Parameter::Type::Integer: return emit edited(m_parameter, std::round(values[0]));
            default: return emit edited(m_parameter, values[0]);
        }
    });
    return slider;
}

void ParameterRow::submitText(QLineEdit& field) {
    if (!field.isModified()) return;
    field.setModified(false);
    try {
        emit edited(m_parameter, parseFieldText(m_parameter, field.text()));
    } catch (const UsageError& error) {
        emit inputRejected(renderWithLabels(error.message()));
    }
    updateEditor();
}

void ParameterRow::updateEditor() {
    const QString text = formatFieldText(m_parameter, m_value);
    if (auto* box = qobject_cast<QCheckBox*>(m_editor)) box->setChecked(std::get<bool>(m_value));
    if (auto* box = qobject_cast<QComboBox*>(m_editor)) box->setCurrentText(text);
    if (auto* field = qobject_cast<QLineEdit*>(m_editor); field && !field->isModified() && field->text() != text) {
        field->setText(text);
        field->setCursorPosition(0);
    }
}

void ParameterRow::setValue(const ParameterValue& value, const std::optional<SliderHint>& hint) {
    m_value = value;
    updateEditor();
    if (auto* field = qobject_cast<QLineEdit*>(m_editor)) {
        field->setPlaceholderText(hint && hint->showsEffectiveValue && hint->effectiveValue
                                      ? tr("auto: %1").arg(formatDisplayNumber(*hint->effectiveValue, 6))
                                      : m_parameter.unsetLabel);
    }
    m_slider->setVisible(hint.has_value());
    if (!hint) return;
    const Extent range = hint->scale.range;
    std::vector<double> values = getSliderValues(value);
    const bool isActive = !values.empty();
    if (!isActive) values = {hint->effectiveValue.value_or(range.low)};
    if (!isActive && m_parameter.type == Parameter::Type::Interval)
        values = {roundToSignificantDigits(range.low), roundToSignificantDigits(range.high)};
    m_slider->setValues(hint->scale, values, isActive);
}

}  // namespace laglens::widgets
