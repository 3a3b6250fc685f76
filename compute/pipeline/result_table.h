#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "compute/pipeline/analysis_result.h"

namespace laglens {

/// std::monostate is an empty cell. Text lives as long as its table.
using ResultCell = std::variant<std::monostate, Index, float, double, std::string_view, UtcTime>;

/// A table whose cells are computed on demand, from any thread. It keeps its AnalysisResult alive.
struct ResultTable {
    std::vector<std::string> columns;
    Index rowCount = 0;
    std::function<ResultCell(Index row, Index column)> cell;
    std::vector<ResultCell> columnTypes;  ///< For each column of an analysis, a cell of that column's type.
};

/// Returns the table for the window, the command line and Python. It has no columns if `result` is incomplete.
ResultTable makeResultTable(const AnalysisResult& result);

}  // namespace laglens
