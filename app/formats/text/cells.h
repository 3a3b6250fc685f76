#pragma once

// Locale-independent parsing of single cells, as people and spreadsheets write them.

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "compute/core/types.h"

namespace laglens::formats {

constexpr bool isDigit(char character) { return character >= '0' && character <= '9'; }

/// Fast path for a decimal of up to 15 digits, such as -12.5. Returns its end, or null if there is none.
inline const char* scanShortDecimal(const char* cursor, const char* end, char decimalMark, double& value) {
    static constexpr std::array<double, 16> kPowers{1,   1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                                    1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
    if (cursor == end) return nullptr;
    const int negative = static_cast<int>(*cursor == '-');
    const char* const first = cursor += negative;
    std::uint64_t digits = 0;
    for (; cursor != end && isDigit(*cursor); ++cursor) digits = digits * 10 + (*cursor - '0');
    const char* const mark = cursor;
    if (cursor != end && *cursor == decimalMark) {
        for (++cursor; cursor != end && isDigit(*cursor); ++cursor) digits = digits * 10 + (*cursor - '0');
    }
    if (mark == first || cursor - first > 16) return nullptr;

    // Both operands are exact, so the one division rounds correctly.
    value = static_cast<double>(static_cast<Index>(digits) * (1 - 2 * negative)) /
            kPowers[std::max<Index>(cursor - mark - 1, 0)];
    return cursor;
}

/// Parses a number with a decimal point at the start of `text`, and removes it from `text`.
std::optional<double> consumeNumber(std::string_view& text);

/// Parses all of `cell` with `decimalMark`, `.` or `,`. Thousands may be grouped by the other mark, a no-break space or
/// an apostrophe. Returns NaN for a missing value such as `NA` or `#DIV/0!`, and nullopt if `cell` is empty or not a
/// number.
std::optional<double> parseNumber(std::string_view cell, char decimalMark);

/// Seconds from `1:02.5` (minutes and seconds) or `0:01:02.5`.
std::optional<double> parseDuration(std::string_view cell);

enum class CellKind { Empty, Number, Date, Clock, Text };

/// Accepts either decimal mark and either date order.
CellKind classifyCell(std::string_view cell);

/// Whether the cell is a number, a date or a clock time, and no placeholder for a missing value such as `-`.
bool isNumberOrTime(std::string_view cell);

/// Whether a spreadsheet would evaluate `text` as a formula.
bool looksLikeFormula(std::string_view text);

/// Returns `cell` as printable text, with doubled quotes unescaped and without the apostrophe that escapes a formula.
std::string parseNameCell(std::string_view cell);

/// Returns `describeColumn` in lower case, without spaces and punctuation.
std::string normalizeColumnName(std::string_view columnName);

}  // namespace laglens::formats
