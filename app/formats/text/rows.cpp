#include "app/formats/text/rows.h"

#include <QStringDecoder>

#include <charconv>

#include "app/formats/text/cells.h"

namespace laglens::formats {

Utf8Text::Utf8Text(std::string_view bytes) : m_view(bytes) {
    const QByteArrayView data(bytes.data(), std::ssize(bytes));
    const auto encoding = QStringConverter::encodingForData(data);
    if (encoding == QStringConverter::Utf8) {
        m_view.remove_prefix(3);
    } else if (encoding) {
        m_converted = QString(QStringDecoder(*encoding).decode(data)).toUtf8();
        m_view = {m_converted.constData(), static_cast<std::size_t>(m_converted.size())};
    }
}

bool Utf8Text::isPlainText() const {
    const std::string_view start = m_view.substr(0, 1024);
    return std::none_of(start.begin(), start.end(), [](unsigned char byte) { return byte < '\t'; });
}

std::optional<char> Utf8Text::findDeclaredSeparator() const {
    std::string_view start = m_view.substr(0, 16);
    const std::string_view line = consumeLine(start);
    const bool isDeclaration = line.size() == 5 && line.starts_with("sep=");
    if (isDeclaration && std::count(kSeparators.begin(), kSeparators.end(), line.back()) > 0) return line.back();
    return std::nullopt;
}

std::string_view Utf8Text::findLastLeadingComment() const {
    std::string_view comment;
    for (std::string_view rest = m_view; rest.starts_with('#') || rest.starts_with('%'); consumeLine(rest))
        comment = rest.substr(1);
    return comment;
}

std::string_view consumeLine(std::string_view& text) {
    const std::string_view line(text.begin(), std::find_if(text.begin(), text.end(), [](char character) {
                                    return character == '\n' || character == '\r';
                                }));
    text.remove_prefix(line.size());
    text.remove_prefix(text.starts_with("\r\n") ? 2 : text.empty() ? 0 : 1);
    return line;
}

Index getLineNumber(std::string_view text, const char* position) {
    Index line = 1;
    for (consumeLine(text); !text.empty() && text.data() <= position; consumeLine(text)) ++line;
    return line;
}

RowReader::RowReader(std::string_view text, char separator, Index minimumDataCells)
    : m_cursor(text.data()),
      m_end(text.data() + text.size()),
      m_rowStart(m_cursor),
      m_isSpaceSeparated(separator == ' '),
      m_delimiter(m_isSpaceSeparated ? '\n' : separator),
      m_minimumDataCells(minimumDataCells) {
    for (const unsigned char character : {'\n', '\r', separator, m_isSpaceSeparated ? '\t' : separator})
        m_endsCell[character] = true;
}

bool RowReader::readRow(Row& row) {
    while (m_cursor != m_end) {
        m_rowStart = m_cursor;
        row.clear();
        skipPadding();
        const bool comment = m_cursor != m_end && !isDigit(*m_cursor) && isAtComment() && !isMarkedDataRow();
        const bool hasContent = !comment && consumeCells(row);
        while (!isAtLineEnd()) ++m_cursor;
        skipLineEnd();
        if (hasContent) return true;
        if (!comment) ++m_emptyRowCount;
        if (comment && (*m_rowStart == '#' || *m_rowStart == '%')) ++m_commentCount;
    }
    return false;
}

Index RowReader::readNumericRow(char decimalMark, double* out) {
    const char* const end = m_end;
    if (m_endsCell[static_cast<unsigned char>(decimalMark)]) return 0;
    const auto endsCell = [&](const char* cursor) {
        return cursor == end || m_endsCell[static_cast<unsigned char>(*cursor)];
    };
    Index count = 0;
    for (const char* cursor = m_cursor;; ++cursor) {
        while (cursor != end && *cursor == ' ') ++cursor;
        const char* after = scanShortDecimal(cursor, end, decimalMark, out[count]);
        if (after == nullptr || !endsCell(after)) {
            if (decimalMark != '.') return 0;
            const auto [last, error] = std::from_chars(cursor, end, out[count]);
            if (error != std::errc() || !endsCell(last)) return 0;
            after = last;
        }
        ++count;
        cursor = after;
        if (cursor == end || *cursor == '\n' || *cursor == '\r') {
            m_cursor = cursor;
            skipLineEnd();
            return count;
        }
    }
}

void RowReader::skipLineEnd() {
    if (m_cursor != m_end) m_cursor += std::string_view(m_cursor, m_end).starts_with("\r\n") ? 2 : 1;
}

bool RowReader::isAtComment() const {
    // #N/A is a value.
    if (*m_cursor == '#') return !parseNumber({m_cursor, findCellEnd(m_cursor)}, '.');
    return *m_cursor == '%' || *m_cursor == '\x1a' || rest().starts_with("```");
}

bool RowReader::isMarkedDataRow() const {
    if (m_minimumDataCells == 0) return false;
    Row row;
    RowReader(*this).consumeCells(row);
    if (std::ssize(row) < m_minimumDataCells || (m_isSpaceSeparated && row.front().size() == 1)) return false;
    return std::any_of(row.begin() + 1, row.end(), isNumberOrTime);
}

void RowReader::skipPadding() {
    while (m_cursor != m_end && isPadding(*m_cursor)) ++m_cursor;
}

const char* RowReader::findCellEnd(const char* from) const {
    while (from != m_end && !m_endsCell[static_cast<unsigned char>(*from)]) ++from;
    return from;
}

bool RowReader::consumeQuotedCell(Row& row) {
    constexpr std::size_t kMaxQuotedCellLength = 1 << 12;
    const std::string_view text = rest().substr(1, kMaxQuotedCellLength);
    std::size_t close = text.find('"');
    while (close != text.npos && text.substr(close).starts_with("\"\"")) close = text.find('"', close + 2);
    if (close == text.npos) return false;
    const char* after = text.data() + close + 1;
    while (!m_isSpaceSeparated && after != m_end && isPadding(*after)) ++after;
    if (after != m_end && !m_endsCell[static_cast<unsigned char>(*after)]) return false;
    std::string_view cell = text.substr(0, close);
    while (cell.starts_with(' ')) cell.remove_prefix(1);
    while (cell.ends_with(' ')) cell.remove_suffix(1);
    row.push_back(cell);
    m_cursor = after;
    return true;
}

bool RowReader::consumeCells(Row& row) {
    bool hasContent = false;
    while (true) {
        if (m_cursor != m_end && *m_cursor == '"' && consumeQuotedCell(row)) {
            // "" alone on a line is how a missing value is written in a single column.
            hasContent = hasContent || !row.back().empty() || (row.size() == 1 && isAtLineEnd());
        } else {
            const char* first = m_cursor;
            const char* last = m_cursor = findCellEnd(first);
            while (last != first && isPadding(last[-1])) --last;
            if (last - first > 2 && *first == '\'' && last[-1] == '\'') {
                ++first;
                --last;
            }
            hasContent = hasContent || last != first;

            // With space separators, a unit belongs to the preceding column name, and a time to the preceding date.
            const bool continues =
                m_isSpaceSeparated && !row.empty() && last - first > 2 &&
                (*first == '(' || *first == '[' ||
                 ((first[1] == ':' || first[2] == ':') && classifyCell(row.back()) == CellKind::Date));
            if (continues) {
                row.back() = {row.back().data(), last};
            } else {
                row.emplace_back(first, last);
            }
        }
        if (m_isSpaceSeparated) skipPadding();
        if (isAtLineEnd()) return hasContent;
        if (m_isSpaceSeparated) continue;
        ++m_cursor;
        skipPadding();
    }
}

std::optional<char> findDecimalMark(std::string_view rows, char separator, std::string_view& ambiguousCell) {
    const char defaultMark = separator == ';' ? ',' : '.';
    const char otherMark = defaultMark == '.' ? ',' : '.';
    if (!rows.contains(separator == otherMark ? '"' : otherMark)) return defaultMark;

    // Majority vote of the first unambiguous cells, so that an inconsistent cell is the one reported later.
    constexpr int kMaxVoteCount = 16;
    int voteMargin = 0;
    int voteCount = 0;
    ambiguousCell = {};
    Row row;
    for (RowReader reader(rows, separator); voteCount < kMaxVoteCount && reader.readRow(row);) {
        for (const std::string_view cell : row) {
            const bool parsesWithDefault = parseNumber(cell, defaultMark).has_value();
            const bool parsesWithOther = parseNumber(cell, otherMark).has_value();
            if (parsesWithDefault != parsesWithOther) {
                voteMargin += parsesWithDefault ? 1 : -1;
                ++voteCount;
            } else if (parsesWithDefault && ambiguousCell.empty() && cell.contains(otherMark)) {
                ambiguousCell = cell;
            }
        }
    }
    if (voteCount == 0 && !ambiguousCell.empty()) return std::nullopt;
    return voteMargin >= 0 ? defaultMark : otherMark;
}

std::optional<DateOrder> findDateOrder(std::string_view rows, char separator, Index column) {
    bool isAmbiguous = false;
    Row row;
    for (RowReader reader(rows, separator, column + 1); reader.readRow(row);) {
        if (column >= std::ssize(row)) continue;
        const auto dayFirst = parseUtc(row[column], DateOrder::DayFirst);
        const auto monthFirst = parseUtc(row[column], DateOrder::MonthFirst);
        if (dayFirst.has_value() != monthFirst.has_value())
            return dayFirst ? DateOrder::DayFirst : DateOrder::MonthFirst;
        isAmbiguous = isAmbiguous || dayFirst != monthFirst;
    }
    if (isAmbiguous) return std::nullopt;
    return DateOrder::DayFirst;
}

}  // namespace laglens::formats
