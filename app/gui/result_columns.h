#pragma once

#include "app/project/runner/result.h"
#include "compute/pipeline/result_table.h"
#include "widgets/controls/table_view.h"

// Which columns of a result the window displays, and in which order. Exports always have all, in the engine's order.
namespace laglens::gui {

/// Returns the table that the window displays for `result`.
ResultTable makeDisplayedTable(const project::Result& result);

widgets::TableView::ColumnLayout makeColumnLayout(const project::Result& result);

}  // namespace laglens::gui
