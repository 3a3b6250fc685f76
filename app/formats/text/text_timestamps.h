#pragma once

#include "app/formats/text/text_shape.h"

namespace laglens::formats {

/// The times of the rows of a text signal.
struct RowTimestamps {
    std::vector<Index> columns;  ///< Those that hold the timestamps.
    std::optional<UtcTime> origin;
    std::vector<double> seconds;  ///< After `origin`, or after midnight if there is none.
};

/// Reads timestamps that are split over several columns or written as digits only. Returns nullopt if the text has no
/// such columns. Throws Error with the line and the value if the header names such columns and a cell is invalid.
std::optional<RowTimestamps> readRowTimestamps(const Utf8Text& text, const TextShape& shape);

}  // namespace laglens::formats
