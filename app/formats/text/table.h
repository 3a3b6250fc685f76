#pragma once

#include <QString>

#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "compute/core/types.h"

namespace laglens::formats {

/// A table with a header row, such as windows, picks or events, in any form that a spreadsheet saves as text. Every
/// Error names the file and, for a cell, its line, column and value. Cheap to copy; not thread-safe.
class Table {
public:
    /// Aliases of one column, the preferred one first. Case, spaces and punctuation are ignored, so `length_s` matches
    /// `Length (s)`.
    using Names = std::initializer_list<std::string_view>;

    /// The header is the row that best matches `expectedNames`; rows above it are a title.
    static Table parse(const QString& path, std::string_view bytes, Names expectedNames);

    /// Excludes the header, a row of units, empty rows and comments.
    Index rowCount() const;

    std::optional<int> findColumn(Names names) const;

    /// Throws Error that lists the existing column names if the column is absent.
    int requireColumn(Names names) const;

    /// As requireColumn, but falls back to a `date` column or to `year`, `month`, `day`, `hour`, `minute` and `second`.
    int requireTimeColumn(Names names) const;

    /// The column's cell in the row of units below the header, after normalizeColumnName. Empty if there is none.
    std::string getUnit(int column) const;

    /// Trimmed UTF-8; empty for an empty cell.
    std::string getText(Index row, int column) const;

    /// A finite number, with a decimal point or comma. Throws for an empty cell.
    double getNumber(Index row, int column) const;

    /// A number of seconds, or a span like `1:02.5` or `0:01:02.5`.
    double getSeconds(Index row, int column) const;

    /// A date and time, or else seconds. A time of day is combined with the date in other columns of the row.
    std::variant<double, UtcTime> getTime(Index row, int column) const;

    /// Throws Error: `FILE, line 7, column start: "VALUE" <problem>`.
    [[noreturn]] void throwCellError(Index row, int column, const std::string& problem) const;

private:
    struct Contents;
    std::shared_ptr<Contents> m_contents;
};

/// The whole of a file that is to be parsed as a table. Throws Error with its name.
std::string readTableBytes(const QString& path);

}  // namespace laglens::formats
