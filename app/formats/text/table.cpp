#include "app/formats/text/table.h"

#include <cmath>
#include <map>

#include "app/formats/common/text_sanitize.h"
#include "app/formats/readers.h"
#include "app/formats/text/cells.h"
#include "app/formats/text/foreign_text.h"
#include "app/formats/text/rows.h"
#include "app/formats/text/text_shape.h"
#include "app/formats/text/timestamp_columns.h"

namespace laglens::formats {

struct HeaderRow {
    Row cells;
    char separator = ',';
    std::string_view body;
    std::pair<Index, Index> score;  ///< The counts of expected column names and of non-empty cells.
};

namespace {

constexpr Index kMaxTableSize = Index{1} << 30;

bool matchesAnyColumnName(std::string_view columnName, Table::Names names) {
    const std::string key = normalizeColumnName(columnName);
    return std::any_of(names.begin(), names.end(),
                       [&](std::string_view name) { return normalizeColumnName(name) == key; });
}

std::string joinNames(std::span<const std::string_view> names) {
    std::string list;
    for (const std::string_view name : names.first(std::min<std::size_t>(names.size(), 30))) {
        if (!name.empty()) list += (list.empty() ? "" : ", ") + toPrintable(name);
    }
    return list;
}

bool isUnitRow(const Row& row) {
    const auto isTimeUnitOrFormat = [](std::string_view cell) {
        const std::string key = normalizeColumnName(cell);
        return parseTimeUnit(cell) || key == "utc" || key == "iso8601" || key.contains("yyyy") || key.contains("hhmm");
    };
    const auto isOtherUnitOrBlank = [](std::string_view cell) {
        return cell.starts_with('(') || cell.starts_with('[') ||
               matchesAnyColumnName(cell, {"", "km", "m", "deg", "degrees", "\u00b0", "hz"});
    };
    return std::ranges::none_of(row, isNumberOrTime) &&
           (std::ranges::any_of(row, isTimeUnitOrFormat) || std::ranges::all_of(row, isOtherUnitOrBlank));
}

/// The error message for a table in which no row has one of the `expected` column names.
std::string describeMissingColumns(const Utf8Text& text, Table::Names expected) {
    if (auto description = describeUnsupportedText(text.view())) return *description;
    Row widest;
    for (const char separator : kSeparators) {
        if (separator == ' ' && widest.size() > 1) break;
        Row row;
        RowReader reader(text.view(), separator);
        for (int count = 0; count < 20 && reader.readRow(row) && std::ranges::none_of(row, isNumberOrTime); ++count) {
            const bool startsWithDigit = !row.front().empty() && isDigit(row.front().front());
            if (!startsWithDigit && row.size() > widest.size()) widest = row;
        }
        if (widest.size() < 2) widest.clear();
    }
    if (widest.empty()) return "has no heading row; it needs one with any of: " + joinNames(expected);
    return concatText("its headings are ", joinNames(widest), "; it needs any of: ", joinNames(expected));
}

/// A title may contain an `expected` name too, so the row and separator with the most matches are selected.
HeaderRow findHeaderRow(const Utf8Text& text, Table::Names expected) {
    constexpr int kMaxTitleRowCount = 200;
    HeaderRow best;
    const auto scoreRows = [&](std::string_view rows, char separator, int count) {
        Row row;
        for (RowReader reader(rows, separator); count-- > 0 && reader.readRow(row);) {
            const std::pair<Index, Index> score{
                std::count_if(row.begin(), row.end(), [&](auto cell) { return matchesAnyColumnName(cell, expected); }),
                std::count_if(row.begin(), row.end(), [](auto cell) { return !cell.empty(); })};
            const auto isTextCell = [](auto cell) { return cell.empty() || classifyCell(cell) == CellKind::Text; };
            const bool isWider = score.second > best.score.second && row.size() > best.cells.size() &&
                                 std::all_of(row.begin(), row.end(), isTextCell);
            if (score.first > best.score.first || (score.first > 0 && score.first == best.score.first && isWider)) {
                best = {row, separator, reader.rest(), score};
            }
        }
    };
    for (const char separator : kSeparators) {
        if (text.findDeclaredSeparator().value_or(separator) != separator) continue;
        if (separator == ' ' && best.score.second > 1) break;
        scoreRows(text.view(), separator, kMaxTitleRowCount);
    }
    // The header may be in a comment. A title can contain one column name by chance, but rarely two.
    const bool needsComments = best.score.first < 2 && (best.score.second < 2 || best.separator == ' ');
    std::string_view rest = text.view();
    for (int count = 0; needsComments && count < kMaxTitleRowCount && !rest.empty(); ++count, consumeLine(rest)) {
        if (!rest.starts_with('#') && !rest.starts_with('%')) continue;
        for (const char separator : kSeparators) {
            if (separator == ' ' && best.score.second > 1 && best.separator != ' ') break;
            if (text.findDeclaredSeparator().value_or(separator) == separator) scoreRows(rest.substr(1), separator, 1);
        }
    }
    if (best.score.first == 0) throw Error(describeMissingColumns(text, expected));
    return best;
}

}  // namespace

struct Table::Contents {
    Contents(QString path, std::string_view bytes) : path(std::move(path)), bytes(bytes), text(this->bytes) {}

    std::string_view getCell(Index row, int column) const {
        const Index index = rowStarts.at(row) + column;
        return index < rowStarts.at(row + 1) ? cells[index] : cells[rowStarts[row]].substr(0, 0);
    }

    void readRows() {
        Row row;
        const Index minimumDataCells = std::clamp<Index>(header.score.second, 2, 3);
        for (RowReader reader(header.body, header.separator, minimumDataCells); reader.readRow(row);) {
            while (row.size() > 1 && row.back().empty()) row.pop_back();
            if (cells.empty() && units.empty() && isUnitRow(row)) {
                units = row;
                continue;
            }
            if (cells.empty() && header.separator == ' ') mergeDateAndTimeNames(header.cells, row);
            const bool isComment = *reader.rowStart() == '#' || *reader.rowStart() == '%';
            if (isComment && header.separator == ' ' && row.size() > header.cells.size()) continue;
            if (row.size() > header.cells.size()) {
                throw Error(concatText("line ", getLineNumber(text.view(), reader.rowStart()), ": ", row.size(),
                                       " cells under ", header.cells.size(),
                                       " headings; a cell that holds the separator needs quotes"));
            }
            cells.insert(cells.end(), row.begin(), row.end());
            rowStarts.push_back(std::ssize(cells));
        }
    }

    Cells getRow(Index row) const {
        return Cells(cells).subspan(rowStarts.at(row), rowStarts.at(row + 1) - rowStarts[row]);
    }

    /// True if the last row is labelled as a total and one of its cells is the sum of the column above it.
    bool endsWithTotalRow() const {
        const Index lastRow = std::ssize(rowStarts) - 2;
        if (lastRow < 1 || !matchesAnyColumnName(getCell(lastRow, 0), {"total", "totals", "grand total", "sum"}))
            return false;
        for (int column = 1; column < std::ssize(getRow(lastRow)); ++column) {
            const auto parseCell = [&](Index row) {
                const std::string_view cell = getCell(row, column);
                return parseNumber(cell, cell.contains('.') ? '.' : ',').value_or(0);
            };
            double sum = 0;
            for (Index row = 0; row < lastRow; ++row) sum += parseCell(row);
            // A spreadsheet saves rounded values.
            if (std::abs(parseCell(lastRow) - sum) < 0.01 * std::abs(sum)) return true;
        }
        return false;
    }

    /// The columns that hold the date, and perhaps the hour, minute and second, for the time in `column`.
    const TimestampColumns& findTimestampColumns(int column) {
        const auto [entry, isNew] = timestampColumns.try_emplace(column);
        TimestampColumns& columns = entry->second;
        if (!isNew) return columns;
        std::string prefix = normalizeColumnName(header.cells.at(column));
        for (const std::string_view suffix : {"utc", "time", "date", "year"}) {
            if (prefix.ends_with(suffix)) prefix.resize(prefix.size() - suffix.size());
        }
        columns = TimestampColumns::findByColumnNames(header.cells, prefix);
        if (!columns.hasDate() && !cells.empty()) {
            // For any other column name, use the nearest date to the left, else the first to the right.
            for (Index index = 0; index < std::ssize(getRow(0)); ++index) {
                if ((index <= column || !columns.hasDate()) && isDateOnly(getRow(0)[index]))
                    columns.indices[TimestampColumns::Date] = index;
            }
        }
        return columns;
    }

    std::optional<DateOrder> getDateOrder(int column) {
        const auto [entry, isNew] = dateOrders.try_emplace(column);
        if (isNew) entry->second = findDateOrder(header.body, header.separator, column);
        return entry->second;
    }

    QString path;
    std::string bytes;
    Utf8Text text;
    HeaderRow header;
    Row units;
    Row cells;
    std::vector<Index> rowStarts{0};

    // Computed lazily.
    std::optional<char> decimalMark;
    std::map<int, std::optional<DateOrder>> dateOrders;
    std::map<int, TimestampColumns> timestampColumns;
};

std::string readTableBytes(const QString& path) {
    std::string bytes;
    runWithPathInErrors(path, [&] {
        ByteSource source(path);
        if (source.size() > kMaxTableSize) throw Error("a table may be up to 1 GB");
        bytes = source.readAll();
    });
    return bytes;
}

Table Table::parse(const QString& path, std::string_view bytes, Names expectedNames) {
    Table table;
    runWithPathInErrors(path, [&] {
        if (bytes.empty()) throw Error("the file is empty");
        rejectContainerFormats(bytes);
        table.m_contents = std::make_shared<Contents>(path, bytes);
        table.m_contents->header = findHeaderRow(table.m_contents->text, expectedNames);
        table.m_contents->readRows();
    });
    if (table.m_contents->endsWithTotalRow())
        table.throwCellError(table.rowCount() - 1, 0,
                             "labels a row of column totals, which is not data; remove the row");
    return table;
}

Index Table::rowCount() const { return std::ssize(m_contents->rowStarts) - 1; }

std::optional<int> Table::findColumn(Names names) const {
    const Row& columnNames = m_contents->header.cells;
    for (const std::string_view name : names) {
        const auto matches = [&](std::string_view columnName) { return matchesAnyColumnName(columnName, {name}); };
        const auto match = std::find_if(columnNames.begin(), columnNames.end(), matches);
        if (match == columnNames.end()) continue;
        if (std::any_of(match + 1, columnNames.end(), matches)) {
            throw Error(
                concatText(m_contents->path.toStdString(), ": two columns are headed ", quoteForMessage(*match)));
        }
        return match - columnNames.begin();
    }
    return std::nullopt;
}

int Table::requireColumn(Names names) const {
    if (const auto match = findColumn(names)) return *match;
    throw Error(concatText(m_contents->path.toStdString(), ": needs a column headed ", *names.begin(),
                           "; its headings are ", joinNames(m_contents->header.cells)));
}

int Table::requireTimeColumn(Names names) const {
    if (const auto match = findColumn(names)) return *match;
    const Row& columnNames = m_contents->header.cells;
    for (const std::string_view name : names) {
        const std::string withZone = concatText(name, " UTC");
        if (const auto match = findColumn({withZone})) return *match;
    }
    for (const std::string_view name : names) {
        const auto columns = TimestampColumns::findByColumnNames(columnNames, name.substr(0, name.find('_')));
        for (const auto field : {TimestampColumns::Date, TimestampColumns::Year}) {
            if (const auto index = columns.indices[field]) return static_cast<int>(*index);
        }
    }
    return requireColumn(names);
}

std::string Table::getUnit(int column) const {
    return column < std::ssize(m_contents->units) ? normalizeColumnName(m_contents->units[column]) : "";
}

std::string Table::getText(Index row, int column) const { return parseNameCell(m_contents->getCell(row, column)); }

double Table::getNumber(Index row, int column) const {
    const std::string_view cell = m_contents->getCell(row, column);
    const auto withPoint = parseNumber(cell, '.');
    const auto withComma = parseNumber(cell, ',');
    const double value = withPoint.value_or(withComma.value_or(NAN));
    if (!std::isfinite(value)) throwCellError(row, column, "is not a number");
    if (!withPoint || !withComma || withPoint == withComma) return value;

    std::optional<char>& mark = m_contents->decimalMark;
    std::string_view ambiguousCell;
    if (!mark) mark = findDecimalMark(m_contents->header.body, m_contents->header.separator, ambiguousCell);
    if (!mark) throwCellError(row, column, kAmbiguousNumberMessage);
    return mark == '.' ? *withPoint : *withComma;
}

double Table::getSeconds(Index row, int column) const {
    const auto span = parseDuration(m_contents->getCell(row, column));
    return span ? *span : getNumber(row, column) * parseTimeUnit(getUnit(column)).value_or(1);
}

std::variant<double, UtcTime> Table::getTime(Index row, int column) const {
    const std::string_view cell = m_contents->getCell(row, column);
    // The usual case: an unambiguous timestamp. At midnight, another column may hold the time of day.
    if (const auto time = cell.contains(':') ? parseUtc(cell) : std::nullopt;
        time && time != std::chrono::floor<std::chrono::days>(*time))
        return *time;
    const Cells cells = m_contents->getRow(row);
    using enum TimestampColumns::Field;
    TimestampColumns columns = m_contents->findTimestampColumns(column);
    const CellKind kind = classifyCell(cell);
    const Row& columnNames = m_contents->header.cells;
    const std::string columnKey = normalizeColumnName(columnNames[column]);
    const bool isCompact = parseCompactTimestamp(cell) && (cell.size() >= 12 || columns.indices[Date] == column);

    if (kind == CellKind::Date || isCompact || columns.indices[Year] == column) {
        const bool lacksTimeOfDay = isCompact ? cell.size() == 8 : kind != CellKind::Date || isDateOnly(cell);
        if (!lacksTimeOfDay) columns = {};
        if (columns.indices[Year] != column) columns.indices[Date] = column;
        for (Index index = column + 1; lacksTimeOfDay && !columns.has(Hour) && index < std::ssize(cells); ++index) {
            const std::string key = normalizeColumnName(m_contents->header.cells[index]);
            const bool isClock = cells[index].contains(':') || key.contains("hhmmss");
            if (!isClock || !parseTimeOfDay(cells[index]) || key.contains("length") || key.contains("duration"))
                continue;
            columns.setClockColumn(index, cells[index], columnNames);
            break;
        }
        // The table has no time column, and requireTimeColumn has returned its date column.
        const bool isDateColumn = columns.indices[Year] == column || columnKey.ends_with("date");
        if (lacksTimeOfDay && isDateColumn && !columns.hasTimeOfDay())
            throwCellError(row, column, "has no time of day; add a column headed time, with values like 12:30:05.25");
    } else if (columns.hasDate() && parseTimeOfDay(cell) && !parseTimeUnit(getUnit(column)) &&
               (cell.contains(':') || !columnKey.ends_with('s'))) {
        columns.setClockColumn(column, cell, columnNames);
    } else if (isCompactTimestampWithShortYear(cell)) {
        throwCellError(row, column, kInvalidTimestampField);
    } else if (kind == CellKind::Number || kind == CellKind::Clock) {
        if (kind == CellKind::Clock && columns.hasDate() && std::ranges::count(cell, ':') == 2)
            throwCellError(row, column, kInvalidTimestampField);
        const bool followsDate = columns.indices[Date] == column - 1 || columns.indices[Day] == column - 1 ||
                                 columns.indices[DayOfYear] == column - 1;
        if (followsDate && columnKey.ends_with("time") && !parseTimeUnit(getUnit(column))) {
            throwCellError(
                row, column,
                "after a date could be a time of day or seconds into the trace; write it like 09:02:30.5, or head "
                "the column time_s (start_s for windows)");
        }
        return getSeconds(row, column);
    } else {
        throwCellError(row, column, "is neither seconds nor a time like 2024-02-01T12:30:05.25");
    }

    std::optional<DateOrder> order = DateOrder::DayFirst;
    if (const auto index = columns.indices[Date]) {
        const int dateColumn = static_cast<int>(*index);
        const std::string_view date = m_contents->getCell(row, dateColumn);
        if (!parseUtc(date) && classifyCell(date) == CellKind::Date) order = m_contents->getDateOrder(dateColumn);
        if (!order) throwCellError(row, dateColumn, kAmbiguousDateMessage);
        // The date column may hold a whole timestamp, or a midnight that a spreadsheet has added.
        if (const auto time = parseUtc(date, *order);
            time && time != std::chrono::floor<std::chrono::days>(*time) && !isDateOnly(date))
            return *time;
    }
    Index invalidColumn = column;
    const auto time = columns.parseRow(cells, *order, invalidColumn);
    if (!time) throwCellError(row, static_cast<int>(invalidColumn), kInvalidTimestampField);
    return *time;
}

void Table::throwCellError(Index row, int column, const std::string& problem) const {
    const std::string_view cell = m_contents->getCell(row, column);
    throw Error(concatText(m_contents->path.toStdString(), ", line ",
                           getLineNumber(m_contents->text.view(), cell.data()), ", column ",
                           toPrintable(m_contents->header.cells.at(column)), ": ",
                           cell.empty() ? "an empty cell" : quoteForMessage(cell), " ", problem));
}

}  // namespace laglens::formats
