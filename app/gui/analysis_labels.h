#pragma once

#include <QString>

#include "compute/pipeline/analysis_registry.h"

namespace laglens::gui {

/// The columns of the analysis selector.
enum class AnalysisGroup { Search, Compare, Seismology };

/// How the window introduces a row of the analysis registry.
struct AnalysisLabel {
    AnalysisGroup group;
    QString method;       ///< Its name in the field.
    QString description;  ///< One line.
};

AnalysisLabel getAnalysisLabel(AnalysisKind kind);
QString getGroupTitle(AnalysisGroup group);

/// Both return a menu text, with & before the mnemonic.
QString getCommandMenuText(Analysis command);
QString getAnalysisMenuText(const AnalysisInfo& info);

/// Returns the key that selects `command`, from "1" on.
QString getCommandKey(Analysis command);

}  // namespace laglens::gui
