#include "app/formats/text/text_timestamps.h"

#include <algorithm>
#include <functional>

#include "app/formats/common/text_sanitize.h"
#include "app/formats/text/timestamp_columns.h"

namespace laglens::formats {
namespace {

class TimestampReader {
public:
    TimestampReader(const Utf8Text& text, const TextShape& shape) : m_text(text), m_shape(shape) {
        shape.createReader(shape.body).readRow(m_firstRow);
    }

    std::optional<RowTimestamps> read() const {
        if (auto timestamps = readSplitColumns()) return timestamps;
        if (std::ranges::contains(m_shape.kinds, CellKind::Date)) return std::nullopt;
        if (auto timestamps = readCompactColumn()) return timestamps;
        return m_shape.columnNames.empty() ? readUnlabelledCalendarFields() : std::nullopt;
    }

private:
    using enum TimestampColumns::Field;
    enum class OnInvalidCell { Throw, ReturnNothing };

    std::string_view getColumnName(Index column) const {
        return column < std::ssize(m_shape.columnNames) ? m_shape.columnNames[column] : "";
    }

    /// Whether the column's name is a time without a unit, so that its digits need not be a count of seconds.
    bool hasTimestampName(Index column) const {
        if (const auto timeColumnInfo = parseTimeColumnName(getColumnName(column))) return !timeColumnInfo->unit;
        const std::string key = normalizeColumnName(getColumnName(column));
        return key.contains("date") || key.contains("stamp") || key.contains("yymm") || key.contains("hhmm");
    }

    std::optional<Index> findColumn(const std::function<bool(Index, std::string_view)>& matches) const {
        for (Index column = 0; column < std::min(std::ssize(m_firstRow), std::ssize(m_shape.kinds)); ++column) {
            if (matches(column, m_firstRow[column])) return column;
        }
        return std::nullopt;
    }

    [[noreturn]] void rejectCell(const char* rowStart, Cells row, Index column, const char* problem) const {
        throw Error(
            concatText("line ", getLineNumber(m_text.view(), rowStart), ", column ",
                       getColumnName(column).empty() ? std::to_string(column + 1) : toPrintable(getColumnName(column)),
                       ": ", quoteForMessage(column < std::ssize(row) ? row[column] : ""), " ", problem));
    }

    std::optional<RowTimestamps> readRows(const TimestampColumns& columns, OnInvalidCell onInvalidCell) const {
        std::optional<DateOrder> order = DateOrder::DayFirst;
        if (const auto date = columns.indices[Date];
            date && isDateOnly(m_firstRow[*date]) && !parseUtc(m_firstRow[*date])) {
            order = findDateOrder(m_shape.body, m_shape.separator, *date);
            if (!order) rejectCell(m_shape.body.data(), m_firstRow, *date, kAmbiguousDateMessage);
        }
        RowTimestamps timestamps;
        if (!columns.hasDate()) timestamps.origin = UtcTime();
        Row row;
        for (RowReader reader = m_shape.createReader(m_shape.body); reader.readRow(row);) {
            Index invalidColumn = 0;
            const auto time = columns.parseRow(row, *order, invalidColumn);
            if (!time && onInvalidCell == OnInvalidCell::ReturnNothing) return std::nullopt;
            if (!time) rejectCell(reader.rowStart(), row, invalidColumn, kInvalidTimestampField);
            if (!timestamps.origin) timestamps.origin = time;
            timestamps.seconds.push_back(secondsBetween(*timestamps.origin, *time));
        }
        if (!columns.hasDate()) timestamps.origin.reset();
        for (const auto& column : columns.indices) {
            if (column) timestamps.columns.push_back(*column);
        }
        return timestamps;
    }

    std::optional<RowTimestamps> readSplitColumns() const {
        TimestampColumns columns = TimestampColumns::findByColumnNames(m_shape.columnNames);
        columns.indices[Date] = findColumn([&](Index column, std::string_view cell) {
            return isDateOnly(cell) || (cell.size() == 8 && parseCompactTimestamp(cell) &&
                                        (m_shape.columnNames.empty() ? column == 0 : hasTimestampName(column)));
        });
        if (!columns.has(Date) && std::ranges::contains(m_shape.kinds, CellKind::Date)) return std::nullopt;
        if (columns.hasDate()) {
            const auto clock = findColumn([&](Index column, std::string_view cell) {
                const bool followsDate = m_shape.columnNames.empty() && column == 1 && m_firstRow.size() > 2;
                return parseTimeOfDay(cell) && (cell.contains(':') || hasTimestampName(column) || followsDate);
            });
            if (clock) columns.setClockColumn(*clock, m_firstRow[*clock], m_shape.columnNames);
        }
        const bool isSplit =
            columns.hasDate() ? columns.hasTimeOfDay() || columns.hasCalendarFields() : columns.has(Second);
        if (!isSplit) return std::nullopt;
        if (!columns.hasTimeOfDay()) {
            // A daily date beside a column of elapsed time is not the time axis.
            const auto timeColumn = findColumn([&](Index column, std::string_view) {
                return parseTimeColumnName(getColumnName(column)) && !std::ranges::contains(columns.indices, column);
            });
            if (timeColumn) return std::nullopt;
        }
        const bool isGuessed = m_shape.columnNames.empty() && !std::ranges::contains(m_shape.kinds, CellKind::Clock);
        return readRows(columns, isGuessed ? OnInvalidCell::ReturnNothing : OnInvalidCell::Throw);
    }

    std::optional<RowTimestamps> readCompactColumn() const {
        if (m_firstRow.size() < 2) return std::nullopt;
        const auto isTimestampColumn = [&](Index column, std::string_view cell) {
            return hasTimestampName(column) ||
                   (column == 0 && cell.size() >= 12 &&
                    !parseTimeColumnName(getColumnName(column)).value_or(TimeColumnInfo()).unit);
        };
        TimestampColumns columns;
        const auto column = columns.indices[Date] = findColumn([&](Index index, std::string_view cell) {
            return isTimestampColumn(index, cell) && parseCompactTimestamp(cell);
        });
        if (column) {
            // Unix times have 10, 13, 16 or 19 digits and never 14.
            const std::string_view cell = m_firstRow[*column];
            const bool isCertain = hasTimestampName(*column) && cell.substr(0, cell.find_first_of(".,")).size() == 14;
            if (auto timestamps = readRows(columns, isCertain ? OnInvalidCell::Throw : OnInvalidCell::ReturnNothing))
                return timestamps;
        }
        const auto shortYearColumn = findColumn([&](Index index, std::string_view cell) {
            return hasTimestampName(index) && isCompactTimestampWithShortYear(cell);
        });
        if (shortYearColumn) {
            rejectCell(m_shape.body.data(), m_firstRow, *shortYearColumn,
                       "could be YYMMDDhhmmss or a count; write the year with four digits, or put a unit in the "
                       "heading, like `time (ms)`");
        }
        return std::nullopt;
    }

    /// Rows like `2024 3 9 10 0 0.5 VALUE`. Uses the fewest fields with which the timestamps rise strictly.
    std::optional<RowTimestamps> readUnlabelledCalendarFields() const {
        constexpr std::array kFields{Year, Month, Day, Hour, Minute, Second};
        constexpr std::size_t kMinimumRowCount = 4;
        TimestampColumns columns;
        for (Index column = 0; column < std::min(std::ssize(kFields), std::ssize(m_firstRow) - 1); ++column) {
            columns.indices[kFields[column]] = column;
            if (!columns.hasDate()) continue;
            auto timestamps = readRows(columns, OnInvalidCell::ReturnNothing);
            if (!timestamps || timestamps->seconds.size() < kMinimumRowCount) return std::nullopt;
            if (std::ranges::adjacent_find(timestamps->seconds, std::greater_equal<>()) == timestamps->seconds.end())
                return timestamps;
        }
        return std::nullopt;
    }

    const Utf8Text& m_text;
    const TextShape& m_shape;
    Row m_firstRow;
};

}  // namespace

std::optional<RowTimestamps> readRowTimestamps(const Utf8Text& text, const TextShape& shape) {
    return TimestampReader(text, shape).read();
}

}  // namespace laglens::formats
