#include "app/formats/sidecar.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "app/formats/readers.h"
#include "app/formats/text/foreign_text.h"
#include "app/formats/text/text_shape.h"
#include "app/formats/text/timestamp_columns.h"

namespace laglens::formats {
namespace {

/// Rows that are less frequent than this are log entries.
constexpr double kMinimumSignalRateHz = 10;

bool hasColumnWithPrefix(const TextShape& shape, std::initializer_list<std::string_view> prefixes) {
    return std::ranges::any_of(shape.columnNames, [&](std::string_view columnName) {
        const std::string key = normalizeColumnName(columnName);
        return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return key.starts_with(prefix); });
    });
}

/// Whether a table without headings lists times or intervals in seconds: its first two columns ascend, and no start
/// exceeds its end.
bool isSortedTimeList(const TextShape& shape) {
    constexpr std::size_t kMaxColumnCount = 4;
    std::array<double, 2> previous{0, 0};
    Row row;
    // The last line of a file's start may be incomplete.
    for (RowReader reader = shape.createReader(shape.body.substr(0, shape.body.find_last_of("\r\n")));
         reader.readRow(row);) {
        const auto parseSeconds = [&](std::size_t column) {
            const std::string_view cell = row[std::min(column, row.size() - 1)];
            return parseNumber(cell, cell.contains(',') ? ',' : '.').value_or(NAN);
        };
        const std::array times{parseSeconds(0), parseSeconds(1)};
        if (row.size() > kMaxColumnCount || !(times[0] >= previous[0] && times[1] >= std::max(times[0], previous[1])))
            return false;
        previous = times;
    }
    return shape.columnNames.empty();
}

bool isSidecarTable(const TextShape& shape, std::optional<double> rate) {
    if (hasColumnWithPrefix(shape, {"start", "begin", "onset"}) &&
        hasColumnWithPrefix(shape, {"end", "stop", "offset", "duration", "length"}))
        return true;
    if (!rate && (isSortedTimeList(shape) || hasColumnWithPrefix(shape, {"batt", "temperature"}))) return true;
    const auto hasColumn = [&](CellKind kind) { return std::ranges::contains(shape.kinds, kind); };
    const bool hasDates = hasColumn(CellKind::Date) || hasColumn(CellKind::Clock) ||
                          TimestampColumns::findByColumnNames(shape.columnNames).hasDate();
    const bool hasTimeColumn = std::ranges::any_of(
        shape.columnNames, [](auto columnName) { return parseTimeColumnName(columnName).has_value(); });
    if (hasDates || hasTimeColumn) return rate ? *rate < kMinimumSignalRateHz : hasDates || hasColumn(CellKind::Text);
    // Long rows with a name in front are traces.
    return hasColumn(CellKind::Text) && (!shape.columnNames.empty() || std::ssize(shape.kinds) < kMinTimeAxisLength);
}

}  // namespace

bool isAudioSidecar(const QString& path, std::optional<double> rate) {
    try {
        const ByteSource source(path);
        if (!isText(source)) return false;
        const Utf8Text text(source.head());
        return isLabelTrack(text.view(), false) || isSidecarTable(findTextShape(text, Layout::Columns), rate);
    } catch (const Error&) {
        return false;  // The caller reports the error from reading the file as a recording.
    }
}

bool isTextFile(const QString& path) {
    try {
        return isText(ByteSource(path));
    } catch (const Error&) {
        return false;
    }
}

}  // namespace laglens::formats
