#pragma once

#include "compute/pipeline/result_table.h"
#include "widgets/plot/figure.h"

namespace laglens::gui {

/// Returns a pane's data with one point per row: series, x, y and value. Empty columns are omitted.
/// Slow. `layout` must be that of a figure with only that pane.
ResultTable makePlotDataTable(const widgets::FigureLayout& layout);

}  // namespace laglens::gui
