#pragma once

#include <string>

#include "app/formats/recording.h"
#include "app/formats/text/cells.h"
#include "app/formats/text/rows.h"

namespace laglens::formats {

/// The structure of a text file of samples, inferred from its first lines.
struct TextShape {
    char separator = ',';
    std::string_view body;        ///< From the first row of values to the end.
    Row columnNames;              ///< Empty if there are none.
    Row units;                    ///< The row of units below the header, if any.
    std::vector<CellKind> kinds;  ///< Of the first columns.
    std::vector<std::string> warnings;
    Index minimumDataCells = 0;  ///< See RowReader. Above 0 if the first column holds names.

    RowReader createReader(std::string_view rows) const { return {rows, separator, minimumDataCells}; }
};

/// Throws UnknownFormat if the text is no table of numbers.
TextShape findTextShape(const Utf8Text& text, Layout layout);

/// What the name of a time column implies.
struct TimeColumnInfo {
    std::optional<double> unit;  ///< In seconds.
    bool isCertain = true;       ///< False for `t` and `s`, which also name a component and a wave.
    bool requiresDates = false;
};

/// Returns nullopt unless `describeColumn` names a time, like `ToTime (ms)`.
std::optional<TimeColumnInfo> parseTimeColumnName(std::string_view columnName);

/// Seconds in a unit like `[ms]`.
std::optional<double> parseTimeUnit(std::string_view unit);

}  // namespace laglens::formats
