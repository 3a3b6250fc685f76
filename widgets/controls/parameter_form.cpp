#include "widgets/controls/parameter_form.h"

#include <QBoxLayout>
#include <QPainter>
#include <QRegularExpression>
#include <QToolButton>

#include <algorithm>

#include "widgets/plot/text.h"

namespace laglens::widgets {

/// Checked while its group is expanded. While collapsed, it lists the group's non-default values under its title.
class ParameterGroupHeader : public SpaceKeyButton<QToolButton> {
public:
    ParameterGroupHeader(const QString& title, QWidget* parent) : SpaceKeyButton(parent) {
        setText(title);
        setObjectName(title + " group");
        setCheckable(true);
        setFocusPolicy(Qt::TabFocus);
        setCursor(Qt::PointingHandCursor);
        setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Fixed);
    }

    void setSummaryLines(const QStringList& lines) {
        if (std::exchange(m_summaryLines, lines) == lines) return;
        setAccessibleDescription(lines.join('\n'));
        setToolTip(lines.isEmpty() ? QString() : escapeToolTip(accessibleDescription()));
        updateGeometry();
        update();
    }

    QSize sizeHint() const override {
        return {0, getTitleHeight() + static_cast<int>(m_summaryLines.size()) * getSummaryLineHeight()};
    }

protected:
    void paintEvent(QPaintEvent*) override {
        constexpr int kSummaryIndent = 8;
        QPainter painter(this);
        painter.fillRect(0, 3, width(), 1, palette().mid());
        painter.setPen(palette().color(QPalette::Link));
        for (QRect lineRect(kSummaryIndent, getTitleHeight(), width() - kSummaryIndent, getSummaryLineHeight());
             const QString& line : std::as_const(m_summaryLines)) {
            painter.drawText(lineRect, Qt::AlignVCenter,
                             fontMetrics().elidedText(line, Qt::ElideRight, lineRect.width()));
            lineRect.translate(0, lineRect.height());
        }
        const QRect titleRect(0, 6, width(), getTitleHeight() - 6);
        painter.setPen(QPen(palette().color(hasFocus() ? QPalette::Link : QPalette::PlaceholderText), 1.4));
        painter.drawText(titleRect, Qt::AlignVCenter, text());
        painter.setRenderHint(QPainter::Antialiasing);
        painter.translate(width() - 7, titleRect.center().y() + 1);
        painter.rotate(isChecked() ? 0 : -90);
        painter.drawPolyline(QPolygonF({{-3.5, -2}, {0, 2}, {3.5, -2}}));
    }

private:
    int getTitleHeight() const { return fontMetrics().height() + 12; }
    int getSummaryLineHeight() const { return fontMetrics().height() + 2; }

    QStringList m_summaryLines;
};

QString renderWithLabels(const Message& message) {
    return toDisplayText(message.render([](std::string_view key) -> std::string {
        if (key == "windows") return "“Make kernel”";
        const Parameter* parameter = findParameter(key);
        return parameter == nullptr ? "" : concatText("“", parameter->label, "”");
    }));
}

ParameterValue parseFieldText(const Parameter& parameter, const QString& input) {
    QString text = input;
    if (parameter.type != Parameter::Type::Text)
        text.replace(QLocale().decimalPoint(), ".").replace(QChar(0x2212), '-');
    if (parameter.type == Parameter::Type::Interval)
        text.replace(QRegularExpression(R"((?<=\d)\s*(–|-|to|;|,\s|\s)\s*)"), " ");
    return parameter.parse(text.toStdString());
}

ParameterForm::ParameterForm(QWidget* parent) : QWidget(parent) {
    auto* columnLayout = new QVBoxLayout(this);
    columnLayout->setContentsMargins(10, 2, 8, 8);
    columnLayout->setSpacing(3);
    for (const Parameter& parameter : getParameterTable()) {
        // The report is chosen with the analysis, outside the form.
        if (parameter.key != std::string_view("report")) addRow(parameter);
    }
    setParameters(Analysis::Scan, {}, {});
}

void ParameterForm::addRow(const Parameter& parameter) {
    auto group =
        std::ranges::find(m_groups, QString(parameter.group), [](const Group& each) { return each.header->text(); });
    if (group == m_groups.end()) {
        group = m_groups.insert(group, {new ParameterGroupHeader(parameter.group, this), {}});
        connect(group->header, &QToolButton::toggled, this, &ParameterForm::updateVisibility);
    }
    auto* row = new ParameterRow(parameter, this);
    connect(row, &ParameterRow::edited, this, &ParameterForm::edited);
    connect(row, &ParameterRow::inputRejected, this, &ParameterForm::inputRejected);
    connect(row, &ParameterRow::dragStarted, this, &ParameterForm::dragStarted);
    connect(row, &ParameterRow::dragFinished, this, &ParameterForm::dragFinished);
    group->rows.push_back(row);
    m_rowsByKey[parameter.key] = row;
}

bool ParameterForm::isPrimary(const ParameterRow& row) const {
    return std::ranges::contains(m_primaryKeys, std::string_view(row.parameter().key));
}

bool ParameterForm::isRelevant(const ParameterRow& row) const {
    return row.parameter().hasEffect(m_analysis, m_parameters) && !m_unusedKeys.contains(row.parameter().key);
}

void ParameterForm::setParameters(Analysis analysis, const Parameters& parameters, const SliderHints& hints,
                                  const std::set<std::string>& unusedKeys) {
    m_analysis = analysis;
    m_parameters = parameters;
    m_unusedKeys = unusedKeys;
    const std::vector<std::string_view> primaryKeys = getPrimaryParameterKeys(analysis, parameters.report());
    if (std::exchange(m_primaryKeys, primaryKeys) != primaryKeys) arrangeRows();
    for (const auto& [key, row] : m_rowsByKey) {
        const auto hint = hints.find(std::string(key));
        row->setValue(parameters[key], hint == hints.end() ? std::nullopt : std::optional(hint->second));
    }
    updateVisibility();
}

QWidget* ParameterForm::revealEditor(std::string_view key) {
    ParameterRow* row = m_rowsByKey.at(key);
    for (const Group& group : m_groups) {
        if (std::ranges::contains(group.rows, row) && !isPrimary(*row)) group.header->setChecked(true);
    }
    return row->editor();
}

void ParameterForm::arrangeRows() {
    auto* columnLayout = static_cast<QVBoxLayout*>(layout());
    while (const QLayoutItem* item = columnLayout->takeAt(0)) delete item;
    QWidget* previousControl = nullptr;
    const auto appendWidget = [&](QWidget* widget, QWidget* control) {
        columnLayout->addWidget(widget);
        if (previousControl) setTabOrder(previousControl, control);
        previousControl = control;
    };
    for (const std::string_view key : m_primaryKeys) appendWidget(m_rowsByKey.at(key), m_rowsByKey.at(key)->editor());
    columnLayout->addSpacing(4);
    for (const Group& group : m_groups) {
        appendWidget(group.header, group.header);
        for (ParameterRow* row : group.rows) {
            if (!isPrimary(*row)) appendWidget(row, row->editor());
        }
    }
    columnLayout->addStretch(1);
}

void ParameterForm::updateVisibility() {
    for (const auto& [header, rows] : m_groups) {
        bool hasRows = false;
        QStringList summaryLines;
        for (ParameterRow* row : rows) {
            const Parameter& parameter = row->parameter();
            const bool isListed = isRelevant(*row);
            row->setVisible(isListed && (isPrimary(*row) || header->isChecked()));
            if (!isListed || isPrimary(*row)) continue;
            hasRows = true;
            if (!header->isChecked() && !m_parameters.isDefault(parameter.key))
                summaryLines << parameter.label + (": " + formatParameterValue(parameter, m_parameters[parameter.key]));
        }
        header->setSummaryLines(summaryLines);
        header->setVisible(hasRows);
    }
}

}  // namespace laglens::widgets
