#pragma once

// From the bytes of a text file to rows of cells, for traces and tables alike.

#include <QByteArray>

#include <array>
#include <optional>
#include <string_view>
#include <vector>

#include "compute/core/utc.h"

namespace laglens::formats {

/// A file's bytes as UTF-8: converted if a byte-order mark names another encoding, else a view without a copy.
class Utf8Text {
public:
    explicit Utf8Text(std::string_view bytes);

    std::string_view view() const { return m_view; }

    /// False if the first 1024 bytes include a control character below tab.
    bool isPlainText() const;

    /// What a first line like `sep=;` declares.
    std::optional<char> findDeclaredSeparator() const;

    /// Returns the text from just after the `#` or `%` of the last leading comment line, where NumPy writes the header.
    /// Empty if there is none.
    std::string_view findLastLeadingComment() const;

private:
    QByteArray m_converted;
    std::string_view m_view;
};

/// Removes one line from `text`, and returns it without its terminator (LF, CRLF or CR).
std::string_view consumeLine(std::string_view& text);

/// The line of `text` that `position` is in, from 1.
Index getLineNumber(std::string_view text, const char* position);

/// From the least likely to occur by chance. A space stands for any run of spaces and tabs.
inline constexpr std::array<char, 5> kSeparators{'\t', ';', '|', ',', ' '};

/// The separator of a file with one column.
inline constexpr char kNoSeparator = '\n';

/// Cells as views into the text, without their quotes and the space around them.
using Row = std::vector<std::string_view>;

class RowReader {
public:
    /// A line that starts with `#` or `%` is a comment, unless `minimumDataCells` is above 0 and the line has that many
    /// cells, with a number or a time after the first.
    RowReader(std::string_view text, char separator, Index minimumDataCells = 0);

    /// The next row that is neither empty nor a comment. False at the end. Throws nothing: a quote that never closes
    /// is an ordinary character.
    bool readRow(Row& row);

    /// Fast path for a line of only unquoted numbers: stores them in `out` and returns their count. For any other line,
    /// returns 0 and does not advance. `out` must have capacity for the line's cells.
    Index readNumericRow(char decimalMark, double* out);

    /// Where the last row's line starts.
    const char* rowStart() const { return m_rowStart; }
    std::string_view rest() const { return {m_cursor, m_end}; }

    /// The number of empty rows skipped so far.
    Index emptyRowCount() const { return m_emptyRowCount; }

    /// How many comment lines have been skipped.
    Index getCommentCount() const { return m_commentCount; }

private:
    bool isAtLineEnd() const { return m_cursor == m_end || *m_cursor == '\n' || *m_cursor == '\r'; }
    bool isPadding(char character) const { return (character == ' ' || character == '\t') && character != m_delimiter; }
    bool isAtComment() const;
    bool isMarkedDataRow() const;
    void skipPadding();
    void skipLineEnd();
    const char* findCellEnd(const char* from) const;
    bool consumeQuotedCell(Row& row);
    bool consumeCells(Row& row);

    const char* m_cursor;
    const char* m_end;
    const char* m_rowStart;
    bool m_isSpaceSeparated;
    char m_delimiter;
    std::array<bool, 256> m_endsCell{};
    Index m_minimumDataCells;
    Index m_emptyRowCount = 0;
    Index m_commentCount = 0;
};

/// Detects the decimal mark of the numbers in `rows`. Returns nullopt if every number with a mark is ambiguous, like
/// 1,234, and `separator` does not decide it; `ambiguousCell` is then one of them.
std::optional<char> findDecimalMark(std::string_view rows, char separator, std::string_view& ambiguousCell);

/// The error message for such a number, which follows its value.
inline constexpr const char* kAmbiguousNumberMessage =
    "could have a decimal mark or a thousands mark; save the file without thousands marks, or with more decimals";

/// Detects the order of day and month in `column`. Returns nullopt if both orders parse and give different dates.
std::optional<DateOrder> findDateOrder(std::string_view rows, char separator, Index column);

inline constexpr const char* kAmbiguousDateMessage =
    "could have the day or the month first; write dates with the year first, like 2024-02-01";

}  // namespace laglens::formats
