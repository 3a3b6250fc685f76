#include "compute/core/utc.h"

#include <array>
#include <cmath>

namespace laglens {
namespace {

constexpr Index kNanosecondsPerSecond = 1'000'000'000;
constexpr int kFirstYear = 1678;
constexpr int kLastYear = 2261;

/// Parses a date from left to right. A method that does not find its token consumes nothing.
class DateScanner {
public:
    explicit DateScanner(std::string_view text) : m_rest(text) {}

    bool isAtEnd() const { return m_rest.empty(); }
    char next() const { return isAtEnd() ? '\0' : m_rest.front(); }

    int countLeadingDigits() const {
        int count = 0;
        while (count < std::ssize(m_rest) && m_rest[count] >= '0' && m_rest[count] <= '9') ++count;
        return count;
    }

    /// -1 unless at least `minDigits` digits follow.
    int consumeNumber(int minDigits, int maxDigits) {
        const int count = std::min(countLeadingDigits(), maxDigits);
        if (count < minDigits) return -1;
        int value = 0;
        for (int index = 0; index < count; ++index) value = value * 10 + (m_rest[index] - '0');
        m_rest.remove_prefix(count);
        return value;
    }

    bool consumeOneOf(std::string_view characters) {
        if (isAtEnd() || !std::ranges::contains(characters, next())) return false;
        m_rest.remove_prefix(1);
        return true;
    }

    void skip(std::string_view characters) {
        while (consumeOneOf(characters)) {
        }
    }

    bool consumeWord(std::string_view lowerCase) {
        if (m_rest.size() < lowerCase.size()) return false;
        for (std::size_t index = 0; index < lowerCase.size(); ++index) {
            if ((m_rest[index] | 0x20) != lowerCase[index]) return false;
        }
        m_rest.remove_prefix(lowerCase.size());
        return true;
    }

    /// 1 to 12, or -1.
    int consumeMonthName() {
        static constexpr std::array<std::string_view, 12> kMonths{"january",   "february", "march",    "april",
                                                                  "may",       "june",     "july",     "august",
                                                                  "september", "october",  "november", "december"};
        if (countLeadingDigits() > 0) return -1;
        for (int month = 0; month < 12; ++month) {
            if (consumeWord(kMonths[month]) || consumeWord(kMonths[month].substr(0, 3))) return month + 1;
        }
        return -1;
    }

    Index consumeNanoseconds() {
        Index value = 0;
        Index unit = kNanosecondsPerSecond;
        for (int count = countLeadingDigits(); count > 0; --count) {
            value += (m_rest.front() - '0') * (unit /= 10);
            m_rest.remove_prefix(1);
        }
        return value;
    }

private:
    std::string_view m_rest;
};

std::optional<UtcTime> makeMidnight(int year, int month, int day) {
    if (year < kFirstYear || year > kLastYear || month < 1 || month > 12 || day < 1 || day > 31) return std::nullopt;
    const auto date = std::chrono::year(year) / month / day;
    if (!date.ok()) return std::nullopt;
    return std::chrono::sys_days(date);
}

std::optional<UtcTime> scanYearFirst(DateScanner& scanner) {
    const bool compact = scanner.countLeadingDigits() == 8;
    const int year = scanner.consumeNumber(4, 4);
    const char separator = scanner.next();
    if (!compact && !scanner.consumeOneOf("-/.")) return std::nullopt;
    if (separator == '-' && scanner.countLeadingDigits() == 3)
        return makeUtcFromDayOfYear(year, scanner.consumeNumber(3, 3), 0, 0, 0);
    const int month = scanner.countLeadingDigits() > 0 ? scanner.consumeNumber(1, 2) : scanner.consumeMonthName();
    if (!compact && !scanner.consumeOneOf({&separator, 1})) return std::nullopt;
    const int day = scanner.consumeNumber(1, 2);
    if (compact && scanner.next() != 'T') {
        // 20200229_235950 and the like, but not two numbers such as `20200229 1200`.
        DateScanner rest = scanner;
        if (!rest.consumeOneOf("_- ")) return std::nullopt;
        const bool isTimeOfDay =
            rest.countLeadingDigits() == 6 || (rest.consumeNumber(2, 2) >= 0 && rest.next() == ':');
        if (!isTimeOfDay) return std::nullopt;
    }
    return makeMidnight(year, month, day);
}

std::optional<UtcTime> scanDate(DateScanner& scanner, std::optional<DateOrder> order) {
    if (scanner.countLeadingDigits() == 4 || scanner.countLeadingDigits() == 8) return scanYearFirst(scanner);
    int month = scanner.consumeMonthName();
    scanner.skip(". ");
    int day = scanner.consumeNumber(1, 2);
    const char separator = scanner.next();
    scanner.skip("-/., ");
    if (month < 0) month = scanner.consumeMonthName();
    if (month < 0) {
        if (separator != '.' && separator != '/' && separator != '-') return std::nullopt;
        month = scanner.consumeNumber(1, 2);
        if (scanner.next() != separator || (separator != '.' && !order)) return std::nullopt;
        if (separator != '.' && order == DateOrder::MonthFirst) std::swap(day, month);
    }
    scanner.skip("-/., ");
    return scanner.countLeadingDigits() == 4 ? makeMidnight(scanner.consumeNumber(4, 4), month, day) : std::nullopt;
}

std::optional<std::chrono::nanoseconds> scanTimeOfDay(DateScanner& scanner) {
    const bool compact = scanner.countLeadingDigits() > 2;
    int hour = scanner.consumeNumber(1, 2);
    if (!compact && !scanner.consumeOneOf(":")) return std::nullopt;
    const int minute = scanner.consumeNumber(1, 2);
    int second = 0;
    Index fraction = 0;
    if (compact ? scanner.countLeadingDigits() > 0 : scanner.consumeOneOf(":")) {
        second = scanner.consumeNumber(1, 2);
        if (scanner.consumeOneOf(".,")) fraction = scanner.consumeNanoseconds();
    }
    scanner.skip(" ");
    scanner.consumeWord("\xe2\xa0\xaf");  // a narrow no-break space, as word() sees it
    const bool afternoon = scanner.consumeWord("pm");
    if (afternoon || scanner.consumeWord("am")) {
        if (hour < 1 || hour > 12) return std::nullopt;
        hour = hour % 12 + (afternoon ? 12 : 0);
    }
    const bool endOfDay = hour == 24 && minute == 0 && second == 0 && fraction == 0;
    if (hour < 0 || (hour > 23 && !endOfDay) || minute < 0 || minute > 59 || second < 0 || second > 60) {
        return std::nullopt;
    }
    return std::chrono::nanoseconds(((hour * 60 + minute) * 60 + second) * kNanosecondsPerSecond + fraction);
}

std::optional<std::chrono::minutes> scanZone(DateScanner& scanner) {
    scanner.skip(" ");
    if (!scanner.consumeWord("z") && !scanner.consumeWord("utc")) scanner.consumeWord("gmt");
    const int sign = scanner.next() == '-' ? -1 : 1;
    if (!scanner.consumeOneOf("+-")) return std::chrono::minutes(0);
    const int hours = scanner.consumeNumber(1, 2);
    scanner.consumeOneOf(":");
    const int minutes = scanner.countLeadingDigits() > 0 ? scanner.consumeNumber(2, 2) : 0;
    if (hours < 0 || hours > 14 || minutes < 0 || minutes > 59) return std::nullopt;
    return std::chrono::minutes(sign * (hours * 60 + minutes));
}

std::optional<UtcTime> scanUtc(std::string_view text, std::optional<DateOrder> order) {
    DateScanner scanner(text);
    scanner.skip(" ");
    std::optional<UtcTime> time = scanDate(scanner, order);
    if (!time) return std::nullopt;
    if (scanner.consumeOneOf("Tt_, -")) {
        scanner.skip(" ");
        if (scanner.countLeadingDigits() > 0) {
            const auto timeOfDay = scanTimeOfDay(scanner);
            const auto zone = scanZone(scanner);
            if (!timeOfDay || !zone) return std::nullopt;
            *time += *timeOfDay - *zone;
        }
    }
    scanner.skip(" ");
    return scanner.isAtEnd() ? time : std::nullopt;
}

}  // namespace

std::optional<UtcTime> parseUtc(std::string_view text) { return scanUtc(text, std::nullopt); }

std::optional<UtcTime> parseUtc(std::string_view text, DateOrder order) { return scanUtc(text, order); }

void formatUtc(UtcTime time, char* out) {
    using namespace std::chrono;
    const auto rounded = floor<microseconds>(time + nanoseconds(500));
    const auto day = floor<days>(rounded);
    const year_month_day date(day);
    const hh_mm_ss clock(rounded - day);
    const auto put = [&out](Index value, int digits, char after) {
        for (int digit = digits - 1; digit >= 0; --digit, value /= 10) out[digit] = static_cast<char>('0' + value % 10);
        out[digits] = after;
        out += digits + 1;
    };
    put(static_cast<int>(date.year()), 4, '-');
    put(static_cast<unsigned>(date.month()), 2, '-');
    put(static_cast<unsigned>(date.day()), 2, 'T');
    put(clock.hours().count(), 2, ':');
    put(clock.minutes().count(), 2, ':');
    put(clock.seconds().count(), 2, '.');
    put(clock.subseconds().count(), 6, 'Z');
}

std::string formatUtc(UtcTime time) {
    std::string text(kUtcLength, ' ');
    formatUtc(time, text.data());
    return text;
}

std::optional<UtcTime> makeUtcFromDayOfYear(int year, int dayOfYear, int hour, int minute, int second,
                                            Index nanoseconds) {
    const auto newYear = makeMidnight(year, 1, 1);
    if (!newYear || dayOfYear < 1 || dayOfYear > 366 || hour < 0 || hour > 23 || minute < 0 || minute > 59 ||
        second < 0 || second > 60 || nanoseconds < 0 || nanoseconds > kNanosecondsPerSecond) {
        return std::nullopt;
    }
    const Index seconds = (((dayOfYear - 1) * 24 + hour) * 60 + minute) * 60 + second;
    return *newYear + std::chrono::nanoseconds(seconds * kNanosecondsPerSecond + nanoseconds);
}

std::optional<UtcTime> addSeconds(UtcTime time, double seconds) {
    constexpr double kLimit = 9.2e9;  // seconds either side of 1970 that nanoseconds can count
    if (!(std::abs(seconds) < kLimit && std::abs(secondsBetween({}, time) + seconds) < kLimit)) return std::nullopt;
    const double integerSeconds = std::trunc(seconds);
    return time + std::chrono::nanoseconds(static_cast<Index>(integerSeconds) * kNanosecondsPerSecond +
                                           std::llround((seconds - integerSeconds) * 1e9));
}

double secondsBetween(UtcTime from, UtcTime to) {
    const Index first = from.time_since_epoch().count();
    const Index second = to.time_since_epoch().count();
    Index difference = 0;
    if (__builtin_sub_overflow(second, first, &difference)) return second / 1e9 - first / 1e9;
    return difference / 1e9;
}

}  // namespace laglens
