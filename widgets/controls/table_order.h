#pragma once

#include <QColor>
#include <QStringList>

#include <functional>
#include <string_view>
#include <variant>

#include "compute/core/types.h"

namespace laglens::widgets {

using TableCell = std::variant<std::monostate, Index, float, double, std::string_view, UtcTime>;

struct TableData {
    QStringList columns;
    Index rowCount = 0;
    std::function<TableCell(Index row, Index column)> cell;  ///< Called from several threads.
    std::function<QColor(Index row)> getRowColor;            ///< Optional. An invalid color selects the default.
};

struct RowOrder {
    /// Space-separated terms, all of which must match. `score>0.8` compares a column, identified by a name prefix, with
    /// <, <=, =, !=, >= or >. Any other term must be a substring of one of the row's text cells. Case-insensitive.
    QString filter;
    int column = -1;  ///< Sort column. The sort is stable, and empty cells come last in both directions.
    bool descending = false;
};

/// Returns the sorted indices of the rows that match the filter. The result is unspecified once `isCancelled` returns
/// true.
std::vector<std::int32_t> filterAndSortRows(const TableData& table, const RowOrder& order,
                                            const std::function<bool()>& isCancelled);

}  // namespace laglens::widgets
