#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "compute/core/types.h"

namespace laglens {

/// Reads a date that starts with its year, and an optional time and zone: ISO 8601 (`2020-02-29T23:59:50.1234Z`,
/// `20200229T235950`, `2020-060T23:59`) and its everyday forms (`2020/2/29 11:59:50,1234 PM +01:00`). Also dates that
/// cannot be misread: `29.02.2020`, `29 Feb 2020`, `Feb 29, 2020`. No zone means UTC. A bare number is not a date.
std::optional<UtcTime> parseUtc(std::string_view text);

/// Which comes first in a date like 01/02/2024.
enum class DateOrder { DayFirst, MonthFirst };

/// As parseUtc, and dates like 01/02/2024 too.
std::optional<UtcTime> parseUtc(std::string_view text, DateOrder order);

/// `2020-02-29T23:59:50.123400Z`, rounded to the microsecond.
std::string formatUtc(UtcTime time);

inline constexpr int kUtcLength = 27;

/// Writes the kUtcLength characters of formatUtc.
void formatUtc(UtcTime time, char* out);

/// Nothing if a field is out of range or the time is beyond UtcTime. January 1 is day 1; second 60 is allowed.
std::optional<UtcTime> makeUtcFromDayOfYear(int year, int dayOfYear, int hour, int minute, int second,
                                            Index nanoseconds = 0);

/// `time` plus `seconds`, to the nanosecond. Nothing if that is beyond UtcTime or `seconds` is not finite.
std::optional<UtcTime> addSeconds(UtcTime time, double seconds);

/// `to` minus `from`, however far apart they are.
double secondsBetween(UtcTime from, UtcTime to);

}  // namespace laglens
