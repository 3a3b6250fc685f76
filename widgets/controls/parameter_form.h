#pragma once

#include <map>
#include <set>

#include "compute/core/message.h"
#include "widgets/controls/parameter_row.h"

namespace laglens::widgets {

class ParameterGroupHeader;

/// An editor for each parameter that has an effect on an analysis: its primary parameters, then the others in
/// collapsible groups. It only emits edited(): its owner applies the change and calls setParameters().
class ParameterForm : public QWidget {
    Q_OBJECT

public:
    using SliderHints = std::map<std::string, SliderHint>;

    explicit ParameterForm(QWidget* parent = nullptr);

    /// `unusedKeys` are hidden too: they have no effect with the owner's inputs.
    void setParameters(Analysis analysis, const Parameters& parameters, const SliderHints& hints,
                       const std::set<std::string>& unusedKeys = {});

    /// Expands the group of the parameter `key`, and returns its editor.
    QWidget* revealEditor(std::string_view key);

signals:
    void edited(const laglens::Parameter& parameter, const laglens::ParameterValue& value);

    /// The entered text could not be parsed. `message` names the control.
    void inputRejected(const QString& message);
    void dragStarted();
    void dragFinished();

private:
    struct Group {
        ParameterGroupHeader* header;
        std::vector<ParameterRow*> rows;
    };

    void addRow(const Parameter& parameter);
    bool isPrimary(const ParameterRow& row) const;
    bool isRelevant(const ParameterRow& row) const;

    /// Puts the primary rows first, in the layout and in the tab order.
    void arrangeRows();
    void updateVisibility();

    std::vector<Group> m_groups;
    std::map<std::string_view, ParameterRow*> m_rowsByKey;
    std::vector<std::string_view> m_primaryKeys;
    Analysis m_analysis = Analysis::Scan;
    Parameters m_parameters;
    std::set<std::string> m_unusedKeys;
};

/// Returns the text of `message` with each option spelled as the label of its control.
QString renderWithLabels(const Message& message);

/// Calls Parameter::parse on GUI input. Throws UsageError.
ParameterValue parseFieldText(const Parameter& parameter, const QString& text);

}  // namespace laglens::widgets
