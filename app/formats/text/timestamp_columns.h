#pragma once

// Timestamps that are split over several columns or written as bare digits, for signal text and tables alike.

#include <array>
#include <span>

#include "app/formats/text/rows.h"

namespace laglens::formats {

using Cells = std::span<const std::string_view>;

/// Parses YYYYMMDD followed by nothing, hh, hhmm, hhmmss or hhmmss and a fraction, and YYYYDDDhhmmss. The year must be
/// from 1900 to 2099.
std::optional<UtcTime> parseCompactTimestamp(std::string_view cell);

/// Whether `cell` is a valid YYMMDDhhmmss, whose century is unknown.
bool isCompactTimestampWithShortYear(std::string_view cell);

/// Whether `cell` is a date without a time of day, in any notation but bare digits.
bool isDateOnly(std::string_view cell);

/// Parses `14:02`, `2:02:30.5 PM`, `14:02:30+01:00` or `140230.5` as the offset from midnight UTC.
std::optional<std::chrono::nanoseconds> parseTimeOfDay(std::string_view cell);

/// With space separators, RowReader joins a date and its time of day into one cell. Merges their two column names
/// likewise.
void mergeDateAndTimeNames(Row& columnNames, Cells firstRow);

/// The columns that together hold one timestamp per row.
struct TimestampColumns {
    enum Field {
        Date,
        Year,
        Month,
        Day,
        DayOfYear,
        Clock,
        HourMinute,
        Hour,
        Minute,
        Second,
        Millisecond,
        Microsecond,
        FieldCount
    };

    /// Assigns fields by column name: `date`, `year`, `doy`, `hour` and so on, also with a prefix as in `origin_year`.
    /// A name that starts with `prefix`, which must be normalised, takes precedence. The Clock field is left to the
    /// caller.
    static TimestampColumns findByColumnNames(Cells columnNames, std::string_view prefix = {});

    bool has(Field field) const { return indices[field].has_value(); }
    bool hasCalendarFields() const { return has(Year) && (has(DayOfYear) || (has(Month) && has(Day))); }
    bool hasDate() const { return has(Date) || hasCalendarFields(); }
    bool hasTimeOfDay() const { return has(Clock) || has(HourMinute) || has(Hour); }

    /// Assigns the Clock field. If `cell` is `hh:mm` and the next heading names seconds, assigns the Second field too.
    void setClockColumn(Index column, std::string_view cell, Cells columnNames);

    /// Without date fields, the result is on 1970-01-01. Returns nothing and sets `invalidColumn` if a cell is invalid.
    std::optional<UtcTime> parseRow(Cells row, DateOrder order, Index& invalidColumn) const;

    std::array<std::optional<Index>, FieldCount> indices;
};

inline constexpr const char* kInvalidTimestampField =
    "is not a valid part of a timestamp like 2024-02-01 12:30:05.25; a year needs four digits";

}  // namespace laglens::formats
