#include "app/formats/text/cells.h"

#include <array>
#include <charconv>
#include <limits>

#include "app/formats/common/text_sanitize.h"
#include "compute/core/utc.h"

namespace laglens::formats {
namespace {

char toLowerAscii(char character) { return character >= 'A' && character <= 'Z' ? character + ('a' - 'A') : character; }

bool parseShortDecimal(std::string_view cell, char decimalMark, double& value) {
    const char* const end = cell.data() + cell.size();
    return scanShortDecimal(cell.data(), end, decimalMark, value) == end;
}

bool isMissingValue(std::string_view cell) {
    static constexpr std::array<std::string_view, 9> kPlaceholders{"na", "n/a",  "null", "none",  "-",
                                                                   "--", "#n/a", "#nv",  "#name?"};
    // Spreadsheet errors in any language, such as #DIV/0! or #WERT!
    const auto isErrorCharacter = [](char character) {
        return character != ' ' && (character < 'a' || character > 'z');
    };
    if (cell.starts_with('#') && cell.ends_with('!') && std::ranges::all_of(cell, isErrorCharacter)) return true;
    return std::any_of(kPlaceholders.begin(), kPlaceholders.end(), [&](std::string_view placeholder) {
        return std::equal(placeholder.begin(), placeholder.end(), cell.begin(), cell.end(),
                          [](char expected, char actual) { return expected == toLowerAscii(actual); });
    });
}

bool consumePrefix(std::string_view& text, std::string_view prefix) {
    if (!text.starts_with(prefix)) return false;
    text.remove_prefix(prefix.size());
    return true;
}

std::string_view consumeDigits(std::string_view& text) {
    const std::string_view digits(text.begin(), std::find_if_not(text.begin(), text.end(), isDigit));
    text.remove_prefix(digits.size());
    return digits;
}

/// Rewrites `cell` with an ASCII minus, a decimal point and no digit grouping. Empty if it is not a number.
std::string normalizeNumber(std::string_view cell, char decimalMark) {
    std::string normalized;
    if (consumePrefix(cell, "-") || consumePrefix(cell, "\u2212")) {
        normalized = "-";
    } else {
        consumePrefix(cell, "+");
    }
    const std::string_view leading = consumeDigits(cell);
    normalized += leading;
    const std::array<std::string_view, 6> groupMarks{
        decimalMark == '.' ? "," : ".", "\u00a0", "\u202f", "\u2009", "'", "\u2019"};
    const auto consumeMark = [&](std::string_view mark) { return consumePrefix(cell, mark); };
    while (std::any_of(groupMarks.begin(), groupMarks.end(), consumeMark)) {
        const std::string_view group = consumeDigits(cell);
        if (leading.empty() || leading.size() > 3 || leading.front() == '0' || group.size() != 3) return {};
        normalized += group;
    }
    if (consumePrefix(cell, {&decimalMark, 1})) normalized.append(".").append(consumeDigits(cell));
    if (cell.empty()) return normalized;
    const char exponent = toLowerAscii(cell.front());  // Fortran writes D
    if (exponent != 'e' && (exponent != 'd' || cell.size() < 4)) return {};
    return normalized.append("e").append(cell.substr(1));
}

std::optional<double> parseEntireText(std::string_view text) {
    const auto number = consumeNumber(text);
    return text.empty() ? number : std::nullopt;
}

}  // namespace

std::optional<double> consumeNumber(std::string_view& text) {
    const char* const end = text.data() + text.size();
    const char* const first = text.data() + (text.starts_with('+') && !text.starts_with("+-") ? 1 : 0);
    double value = 0;
    const auto [rest, error] = std::from_chars(first, end, value);
    if (error != std::errc()) return std::nullopt;
    text = {rest, end};
    return value;
}

std::optional<double> parseNumber(std::string_view cell, char decimalMark) {
    if (cell.empty()) return std::nullopt;
    if (double value = 0; parseShortDecimal(cell, decimalMark, value)) return value;
    if (decimalMark == '.' || !cell.contains('.')) {
        if (const auto value = parseEntireText(cell)) return value;
    }
    if (isMissingValue(cell)) return std::numeric_limits<double>::quiet_NaN();
    return parseEntireText(normalizeNumber(cell, decimalMark));
}

std::optional<double> parseDuration(std::string_view cell) {
    const double sign = consumePrefix(cell, "-") ? -1 : 1;
    const auto colonCount = std::count(cell.begin(), cell.end(), ':');
    if (colonCount < 1 || colonCount > 2) return std::nullopt;
    double seconds = 0;
    for (int field = 0; field <= colonCount; ++field) {
        const std::string_view text = cell.substr(0, cell.find(':'));
        cell.remove_prefix(std::min(text.size() + 1, cell.size()));
        double value = 0;
        const char mark = field < colonCount ? '\0' : !text.contains(',') ? '.' : ',';
        if (text.empty() || !isDigit(text.front()) || !parseShortDecimal(text, mark, value)) return std::nullopt;
        if (field > 0 && value >= 61) return std::nullopt;
        seconds = seconds * 60 + value;
    }
    return sign * seconds;
}

CellKind classifyCell(std::string_view cell) {
    if (cell.empty()) return CellKind::Empty;
    if (parseNumber(cell, '.') || parseNumber(cell, ',')) return CellKind::Number;
    if (parseUtc(cell, DateOrder::DayFirst) || parseUtc(cell, DateOrder::MonthFirst)) return CellKind::Date;
    return parseDuration(cell) ? CellKind::Clock : CellKind::Text;
}

bool isNumberOrTime(std::string_view cell) {
    return std::ranges::any_of(cell, isDigit) && classifyCell(cell) != CellKind::Text;
}

bool looksLikeFormula(std::string_view text) {
    const std::size_t first = text.find_first_not_of(' ');
    if (first == text.npos) return false;
    const char start = text[first];
    if (start == '+' || start == '-') return !isDigit(text.back()) || !parseEntireText(text);
    return start == '=' || start == '@' || start == '\t' || start == '\r' || start == '\n';
}

std::string parseNameCell(std::string_view cell) {
    if (cell.starts_with('\'') && looksLikeFormula(cell.substr(1))) cell.remove_prefix(1);
    std::string name;
    for (; !cell.empty(); cell.remove_prefix(cell.starts_with("\"\"") ? 2 : 1)) name += cell.front();
    return toPrintable(name);
}

std::string normalizeColumnName(std::string_view columnName) {
    std::string key;
    while (!columnName.empty()) {
        if (consumePrefix(columnName, "\u00b5") || consumePrefix(columnName, "\u03bc")) {
            key += 'u';
        } else if (!consumePrefix(columnName, "\u00a0")) {
            const char character = toLowerAscii(columnName.front());
            if (isDigit(character) || (character >= 'a' && character <= 'z') || (character & 0x80) != 0)
                key += character;
            columnName.remove_prefix(1);
        }
    }
    return key;
}

}  // namespace laglens::formats
