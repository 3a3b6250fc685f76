#pragma once

// The tables of the reports windowed and velocity-change, beside that of makeResultTable.

#include "compute/pipeline/result_table.h"

namespace laglens {

/// Returns the stacks of either report, or null.
const Shared<WindowedPairs>& findWindowedPairs(const AnalysisResult& result);

/// A row for each stack: its traces, date, distance, lags and coordinates.
ResultTable makeStackTable(const AnalysisResult& result);

/// A row for each pair. The result must have been computed for display.
ResultTable makePairSummaryTable(const AnalysisResult& result);

/// A row for each period of the report velocity-change.
ResultTable makeMeanVelocityTable(const AnalysisResult& result);

}  // namespace laglens
