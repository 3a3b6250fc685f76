#include "app/formats/text/timestamp_columns.h"

#include <algorithm>
#include <cmath>
#include <string>

#include "app/formats/text/cells.h"

namespace laglens::formats {
namespace {

using Field = TimestampColumns::Field;

std::size_t countLeadingDigits(std::string_view cell) { return std::ranges::find_if_not(cell, isDigit) - cell.begin(); }

std::optional<Field> findFieldByKey(std::string_view key) {
    static constexpr std::array<std::pair<Field, std::string_view>, 11> kKeys{{
        {Field::Date, " date datum fecha yyyymmdd "},
        {Field::Year, " year yr yyyy yy jahr "},
        {Field::Month, " month mon mo mm monat "},
        {Field::Day, " day dy dd tag "},
        {Field::DayOfYear, " doy jday julday julianday dayofyear "},
        {Field::HourMinute, " hhmm hrmn hrmin hourmin hourminute "},
        {Field::Hour, " hour hours hr hh stunde "},
        {Field::Minute, " minute minutes min mn mi "},
        {Field::Second, " second seconds sec secs ss sc sekunde "},
        {Field::Millisecond, " millisecond milliseconds msec ms "},
        {Field::Microsecond, " microsecond microseconds usec us "},
    }};
    if (key.ends_with("utc")) key.remove_suffix(3);
    const std::string word = ' ' + std::string(key) + ' ';
    for (const auto& [field, keys] : kKeys) {
        if (keys.contains(word)) return field;
    }
    return std::nullopt;
}

}  // namespace

std::optional<UtcTime> parseCompactTimestamp(std::string_view cell) {
    if (!cell.starts_with("19") && !cell.starts_with("20")) return std::nullopt;
    const std::size_t digitCount = countLeadingDigits(cell);
    std::string text(cell);
    if (digitCount < 13 && (cell.substr(digitCount) == ".0" || cell.substr(digitCount) == ",0"))
        text.resize(digitCount);
    if (digitCount == 13) return parseUtc(text.insert(7, "T").insert(4, "-"));
    if (digitCount == 14) return parseUtc(text.insert(8, "T"));
    if (digitCount != text.size()) return std::nullopt;
    if (digitCount == 8 || digitCount == 10 || digitCount == 12) {
        text.resize(14, '0');
    } else if (digitCount > 14) {
        text.insert(14, ".");
    } else {
        return std::nullopt;
    }
    return parseUtc(text.insert(8, "T"));
}

bool isCompactTimestampWithShortYear(std::string_view cell) {
    return countLeadingDigits(cell) == 12 && parseCompactTimestamp("20" + std::string(cell));
}

bool isDateOnly(std::string_view cell) {
    return classifyCell(cell) == CellKind::Date && classifyCell(std::string(cell) + " 00:00") == CellKind::Date;
}

std::optional<std::chrono::nanoseconds> parseTimeOfDay(std::string_view cell) {
    const std::size_t digitCount = countLeadingDigits(cell);
    if (digitCount != 6 && (digitCount == 0 || !cell.substr(digitCount).starts_with(':'))) return std::nullopt;
    const auto time = parseUtc("1970-01-01T" + std::string(cell));
    return time ? std::optional(time->time_since_epoch()) : std::nullopt;
}

void mergeDateAndTimeNames(Row& columnNames, Cells firstRow) {
    for (std::size_t column = 0; column + 1 < columnNames.size() && column < firstRow.size(); ++column) {
        const std::string_view cell = firstRow[column];
        if (columnNames.size() > firstRow.size() && normalizeColumnName(columnNames[column]).contains("dat") &&
            cell.find_first_of(" \t") != cell.npos && classifyCell(cell) == CellKind::Date) {
            columnNames.erase(columnNames.begin() + column);
        }
    }
}

TimestampColumns TimestampColumns::findByColumnNames(Cells columnNames, std::string_view prefix) {
    TimestampColumns columns;
    for (const std::string_view candidate : {prefix, std::string_view(), std::string_view("utc")}) {
        for (Index column = 0; column < std::ssize(columnNames); ++column) {
            const std::string key = normalizeColumnName(columnNames[column]);
            if (!key.starts_with(candidate)) continue;
            auto field = findFieldByKey(std::string_view(key).substr(candidate.size()));
            // In `YYYY MM DD hh mm`, the second `mm` is the minute.
            if (key == "mm" && columns.indices[Hour] == column - 1) field = Minute;
            if (field && !columns.has(*field)) columns.indices[*field] = column;
        }
    }
    // A field counts only below the next larger one: `min` alone may be a minimum, and `ms` a magnitude.
    if (!columns.has(Hour)) columns.indices[Minute].reset();
    if (!columns.has(Minute) && !columns.has(HourMinute)) columns.indices[Second].reset();
    if (const auto hour = columns.indices[Hour];
        hour && !columns.has(Minute) && normalizeColumnName(columnNames[*hour]) == "hours")
        columns.indices[Hour].reset();
    for (const Field field : {Millisecond, Microsecond}) {
        if (!columns.has(Second) || columns.indices[field] != *columns.indices[Second] + 1)
            columns.indices[field].reset();
    }
    if (!columns.hasCalendarFields()) std::fill(&columns.indices[Year], &columns.indices[Clock], std::nullopt);
    return columns;
}

void TimestampColumns::setClockColumn(Index column, std::string_view cell, Cells columnNames) {
    indices[Clock] = column;
    if (std::ranges::count(cell, ':') == 1 && column + 1 < std::ssize(columnNames) &&
        findFieldByKey(normalizeColumnName(columnNames[column + 1])) == Second)
        indices[Second] = column + 1;
}

std::optional<UtcTime> TimestampColumns::parseRow(Cells row, DateOrder order, Index& invalidColumn) const {
    // `invalidColumn` follows the cell being parsed, so it is correct at each early return.
    const auto getCell = [&](Field field) {
        invalidColumn = indices[field].value_or(0);
        return invalidColumn < std::ssize(row) ? row[invalidColumn] : std::string_view();
    };
    const auto parseField = [&](Field field, double minimum, double limit) -> std::optional<double> {
        const std::string_view cell = getCell(field);
        const double value = parseNumber(cell, cell.contains(',') ? ',' : '.').value_or(NAN);
        const bool isValid = value >= minimum && value < limit && (field >= Second || value == std::trunc(value));
        return isValid ? std::optional(value) : std::nullopt;
    };

    std::optional<UtcTime> time = UtcTime();
    if (has(Date)) {
        const std::string_view cell = getCell(Date);
        time = parseCompactTimestamp(cell).or_else([&] { return parseUtc(cell, order); });
    } else if (hasCalendarFields()) {
        const bool hasMonth = has(Month) && has(Day);
        const auto year = parseField(Year, 1678, 2262);
        const auto month = !year ? year : hasMonth ? parseField(Month, 1, 13) : 1;
        const auto day = !month ? month : hasMonth ? parseField(Day, 1, 32) : parseField(DayOfYear, 1, 367);
        if (!year || !month || !day) return std::nullopt;
        const auto firstDay = std::chrono::year(static_cast<int>(*year)) / static_cast<int>(*month) / 1;
        const auto date = std::chrono::sys_days(firstDay) + std::chrono::days(static_cast<int>(*day) - 1);
        const std::chrono::year_month_day calendarDate(date);
        if (hasMonth ? calendarDate.month() != firstDay.month() : calendarDate.year() != firstDay.year())
            return std::nullopt;
        time = date;
    }
    if (!time) return std::nullopt;
    if (has(Clock)) {
        const auto timeOfDay = parseTimeOfDay(getCell(Clock));
        if (!timeOfDay) return std::nullopt;
        *time += *timeOfDay;
        if (indices[Second] != *indices[Clock] + 1) return time;
    } else if (has(HourMinute)) {
        const auto digits = parseField(HourMinute, 0, 2401);
        if (!digits || std::fmod(*digits, 100) >= 60) return std::nullopt;
        *time +=
            std::chrono::hours(static_cast<int>(*digits) / 100) + std::chrono::minutes(static_cast<int>(*digits) % 100);
    }

    struct FieldRange {
        Field field;
        double limit;
        double unitSeconds;
    };
    double seconds = 0;
    for (const auto [field, limit, unitSeconds] : {FieldRange{Hour, 25, 3600},
                                                   {Minute, 60, 60},
                                                   {Second, 61, 1},
                                                   {Millisecond, 1e3, 1e-3},
                                                   {Microsecond, 1e6, 1e-6}}) {
        if (!has(field) || (field < Second && (has(Clock) || has(HourMinute)))) continue;
        const auto value = parseField(field, 0, limit);
        if (!value) return std::nullopt;
        seconds += *value * unitSeconds;
    }
    return addSeconds(*time, seconds);
}

}  // namespace laglens::formats
