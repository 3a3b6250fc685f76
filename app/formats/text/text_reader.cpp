// Traces from delimited text: decides what is time and which way the traces run.
#include <QRegularExpression>

#include <cmath>
#include <set>

#include "app/formats/common/text_sanitize.h"
#include "app/formats/common/time_axis.h"
#include "app/formats/readers.h"
#include "app/formats/text/text_grid.h"
#include "app/formats/text/text_timestamps.h"

namespace laglens::formats {
namespace {

/// Times beyond this many seconds (1973) are taken to count from 1970.
constexpr double kEarliestEpochTime = 1e8;

bool isStrictlyIncreasing(const std::vector<double>& values) {
    return std::adjacent_find(values.begin(), values.end(), std::not_fn(std::less<>())) == values.end();
}

bool isRowCounter(const std::vector<double>& values) {
    const auto skips = [](double value, double next) { return next != value + 1; };
    return values.front() == std::trunc(values.front()) &&
           std::adjacent_find(values.begin(), values.end(), skips) == values.end();
}

void unwrapMidnight(std::vector<double>& seconds) {
    constexpr double kDay = 86400;
    double days = 0;
    for (std::size_t row = 1; row < seconds.size(); ++row) {
        if (seconds[row] + days < seconds[row - 1] - kDay / 2) days += kDay;
        seconds[row] += days;
    }
}

/// Converts `times` from hhmmss to seconds, if all are valid as that and they rise evenly only as that.
bool convertClockDigits(std::vector<double>& times) {
    const auto toSeconds = [](double digits) {
        return digits - 40 * std::floor(digits / 100) - 2400 * std::floor(digits / 10'000);
    };
    const auto isValid = [](double digits) {
        return digits >= 0 && digits < 240'000 && std::fmod(digits, 10'000) < 6000 && std::fmod(digits, 100) < 60;
    };
    if (!std::ranges::all_of(times, isValid)) return false;
    bool hasRollover = false;
    for (std::size_t row = 2; row < times.size() && !hasRollover; ++row) {
        const double step = times[row - 1] - times[row - 2];
        hasRollover = std::abs(times[row] - times[row - 1] - step) > 39 &&
                      std::abs(toSeconds(times[row]) - toSeconds(times[row - 1]) - step) < step / 2;
    }
    if (!hasRollover) return false;
    std::ranges::transform(times, times.begin(), toSeconds);
    unwrapMidnight(times);
    return true;
}

/// Whether times from `first` on, with `rate` samples per unit, are a spreadsheet's serial dates or Modified Julian
/// Dates. Those count days, so a whole number of samples per minute gives a multiple of 1440.
bool areSerialDates(double first, double rate) {
    const double samplesPerMinute = rate / 1440;
    return first > 2e4 && first < 8e4 &&
           std::abs(samplesPerMinute - std::round(samplesPerMinute)) < 1e-3 * samplesPerMinute;
}

class TextReader {
public:
    TextReader(std::string_view bytes, const ReadOptions& options)
        : m_options(options), m_text(bytes), m_shape(findTextShape(m_text, options.layout)), m_grid(m_text, m_shape) {}

    Recording read() {
        m_recording.warnings = m_shape.warnings;
        rejectWideRows();
        readTimestamps();
        findTextColumns();
        requireTimeColumn();
        rejectWrappedSamples();
        if (const Index count = m_grid.getCommentCount(); count > 0)
            m_recording.warnings.push_back(concatText("skipped ", formatCount(count, "line"),
                                                      " starting with # or % below the first row of samples"));
        if (tracesAreRows()) {
            readRows();
        } else {
            readColumns();
        }
        if (m_recording.traces.empty()) throw Error("holds no samples");
        return std::move(m_recording);
    }

private:
    std::string_view getColumnName(Index column) const {
        return column < std::ssize(m_shape.columnNames) ? m_shape.columnNames[column] : "";
    }

    std::string describeColumn(Index column) const {
        return "column " +
               (getColumnName(column).empty() ? std::to_string(column + 1) : toPrintable(getColumnName(column)));
    }

    Index getLineOfRow(Index rowIndex) const {
        RowReader reader = m_shape.createReader(m_shape.body);
        Row row;
        while (reader.readRow(row) && rowIndex > 0) --rowIndex;
        return getLineNumber(m_text.view(), reader.rowStart());
    }

    [[noreturn]] void rejectNonNumericCell(Index column, const char* expected) const {
        const std::string_view cell = m_grid.nonNumericCells().at(column).first;
        throw Error(concatText("line ", getLineNumber(m_text.view(), cell.data()), ", ", describeColumn(column), ": ",
                               quoteForMessage(cell), " is not ", expected));
    }

    void rejectWideRows() const {
        const Index width = std::ssize(m_shape.columnNames);
        if (width == 0 || m_grid.width() <= width) return;
        Index index = 0;
        m_grid.forEachRow([&](std::span<const double> row) {
            if (std::ssize(row) > width && !std::all_of(row.begin() + width, row.end(), TextGrid::isBlank)) {
                throw Error(concatText(
                    "line ", getLineOfRow(index), ": ", row.size(), " cells under ", formatCount(width, "heading"),
                    m_shape.separator == ',' ? "; with decimal commas, separate cells by semicolons" : ""));
            }
            ++index;
        });
    }

    /// Throws UnknownFormat if the title states the count of all values, which then form one trace and not columns.
    void rejectWrappedSamples() const {
        constexpr Index kMinimumSampleCount = 32;
        const std::string_view title(m_text.view().data(), m_shape.body.data());
        if (title.empty() || m_shape.separator != ' ' || !m_shape.columnNames.empty() || !m_axisColumns.empty() ||
            m_options.layout != Layout::Automatic || m_grid.width() < 2 || m_grid.rowCount() < 2)
            return;
        Index count = 0;
        m_grid.forEachRow([&](std::span<const double> row) { count += std::ssize(row); });
        const QRegularExpression countPattern(QStringLiteral("(?<![\\d.])%1(?!\\.?\\d)").arg(count));
        if (count < kMinimumSampleCount || !QString::fromUtf8(title.data(), std::ssize(title)).contains(countPattern))
            return;
        throw UnknownFormat(
            concatText("has a header that counts ", count, " samples, written ", m_grid.width()) +
            " to a line; save one sample per line, or give {--layout} if they are separate traces"_message);
    }

    void readTimestamps() {
        auto timestamps = readRowTimestamps(m_text, m_shape);
        if (!timestamps) return;
        m_axisColumns.insert(timestamps->columns.begin(), timestamps->columns.end());
        m_timeColumn = timestamps->columns.front();
        m_times = std::move(timestamps->seconds);
        m_origin = timestamps->origin;
        if (!m_origin) unwrapMidnight(m_times);
        if (m_shape.columnNames.empty() && m_shape.kinds.front() == CellKind::Number)
            m_recording.warnings.push_back(
                concatText("the timestamp is read from the first ", formatCount(std::ssize(m_axisColumns), "column")));
    }

    /// A column of labels or remarks is skipped, but text among numbers is an error.
    void findTextColumns() {
        for (const auto& [column, nonNumericCells] : m_grid.nonNumericCells()) {
            if (m_axisColumns.contains(column)) continue;
            const std::vector<double> values = m_grid.column(column);
            const Index numberCount =
                std::count_if(values.begin(), values.end(), [](double value) { return !std::isnan(value); });
            const bool isTimeColumn = column == findFirstColumn(m_shape, CellKind::Date) ||
                                      column == findFirstColumn(m_shape, CellKind::Clock);
            if (isTimeColumn || 8 * numberCount > nonNumericCells.count || m_textColumns.size() > 1000)
                rejectNonNumericCell(column, isTimeColumn ? "a time" : "a number");
            m_textColumns.insert(column);
        }
    }

    void requireTimeColumn() {
        const Index date = findFirstColumn(m_shape, CellKind::Date);
        const Index clock = findFirstColumn(m_shape, CellKind::Clock);
        if (const Index column = date >= 0 ? date : clock; column >= 0 && m_times.empty()) {
            setTimeColumn(column, m_grid.column(column));
            if (date >= 0) m_origin = m_grid.origin();
            if (date < 0) unwrapMidnight(m_times);
        }
        for (const Index column : {date, clock}) {
            if (column >= 0) m_axisColumns.insert(column);
        }
        for (Index column = 0; column < std::min(std::ssize(m_shape.columnNames), m_grid.width()); ++column) {
            if (!m_axisColumns.contains(column)) classifyNamedColumn(column);
        }
        if (m_times.empty() && m_shape.columnNames.empty()) classifyUnnamedFirstColumn();
    }

    void setTimeColumn(Index column, std::vector<double> times) {
        m_axisColumns.insert(column);
        m_times = std::move(times);
        m_timeColumn = column;
    }

    void classifyNamedColumn(Index column) {
        static const std::set<std::string> kCounters{"",   "i",   "id",     "idx",     "index",   "n",
                                                     "no", "row", "sample", "samples", "unnamed0"};
        const std::string key = normalizeColumnName(getColumnName(column));
        if (kCounters.contains(key) && (column == 0 || key.size() > 2) && m_grid.width() > 1 && m_grid.rowCount() > 1 &&
            isRowCounter(m_grid.column(column))) {
            m_axisColumns.insert(column);
            return;
        }
        const auto timeColumnInfo = parseTimeColumnName(getColumnName(column));
        if (!timeColumnInfo) return;
        if (m_textColumns.contains(column)) {
            if (timeColumnInfo->isCertain && m_times.empty() && !m_options.rate)
                rejectNonNumericCell(column, "seconds or a time like 2024-02-01T12:30:05.25");
            return;
        }
        std::vector<double> times = m_grid.column(column);
        if (std::all_of(times.begin(), times.end(), TextGrid::isBlank)) return;
        const bool firstOfPair = m_options.keepTimes && column == 0;
        if (!timeColumnInfo->isCertain && (m_grid.width() == 1 || !(firstOfPair || isStrictlyIncreasing(times))))
            return;
        m_axisColumns.insert(column);
        if (!m_times.empty() && (m_origin || !timeColumnInfo->requiresDates)) return;
        if (timeColumnInfo->requiresDates && times.front() < kEarliestEpochTime && !m_options.keepTimes) {
            throw Error(describeColumn(column) +
                        " holds numbers and no dates; format it as dates, or head it `time (s)`");
        }
        if (!m_times.empty()) return;
        m_unit = timeColumnInfo->unit;
        if (!m_unit && column < std::ssize(m_shape.units)) m_unit = parseTimeUnit(m_shape.units[column]);
        setTimeColumn(column, std::move(times));
    }

    void classifyUnnamedFirstColumn() {
        const Index rowCount = m_grid.rowCount();
        if (m_grid.width() < 2 || !m_grid.isRectangle() || m_options.layout == Layout::Rows ||
            m_textColumns.contains(0))
            return;
        if (rowCount < 3 ||
            (rowCount <= m_grid.width() && m_options.layout != Layout::Columns && rowCount < kMinTimeAxisLength))
            return;
        std::vector<double> times = m_grid.column(0);
        if (m_options.keepTimes && m_grid.width() <= 3 && (m_grid.width() == 2 || isStrictlyIncreasing(times))) {
            setTimeColumn(0, std::move(times));
        } else if (m_options.rate && isRowCounter(times)) {
            m_axisColumns.insert(0);
            m_recording.warnings.emplace_back("the first column counts the rows, and is skipped");
        } else if (isStrictlyIncreasing(times) && findAxisWithFewGaps(times, rowCount)) {
            m_recording.warnings.emplace_back("the first column rises evenly, and is taken as time");
            setTimeColumn(0, std::move(times));
        } else if (rowCount >= kMinTimeAxisLength && isStrictlyIncreasing(times) &&
                   (m_grid.width() < kMinTimeAxisLength || m_options.layout == Layout::Columns)) {
            throw Error(
                "the first column rises unevenly, so it could be times or samples; add a heading row that calls it "
                "`time` or something else");
        }
    }

    /// Whether empty cells only pad the ends of rows, as when a spreadsheet saves rows of different lengths.
    bool hasPaddedRows() const {
        bool hasInteriorBlanks = false;
        std::vector<Index> lengths;
        m_grid.forEachRow([&](std::span<const double> row) {
            lengths.push_back(TextGrid::getFilledLength(row));
            hasInteriorBlanks =
                hasInteriorBlanks || std::any_of(row.begin(), row.begin() + lengths.back(), TextGrid::isBlank);
        });
        const Index paddedRowCount =
            std::ssize(lengths) - std::count(lengths.begin(), lengths.end(), m_grid.filledWidth());
        // Rows that only ever get shorter could as well be columns of different lengths.
        return !hasInteriorBlanks && !std::is_sorted(lengths.rbegin(), lengths.rend()) &&
               4 * paddedRowCount > m_grid.rowCount();
    }

    bool tracesAreRows() {
        const bool hasRowLabels = m_textColumns.contains(0);
        if (!m_axisColumns.empty()) return false;
        if (!m_shape.columnNames.empty()) return hasRowLabels && m_options.layout == Layout::Rows;
        const Index rowCount = m_grid.rowCount();
        const Index width = m_grid.filledWidth() - std::ssize(m_textColumns);
        // One layout applies to every input file, so it must not split a single row or column into one-sample traces.
        if (rowCount == 1 || width == 1) return rowCount == 1;
        const bool isTall = width < kMinTimeAxisLength && rowCount > width;
        const bool isTruncated = m_grid.lastRowIsShort() && rowCount >= kMinTimeAxisLength && isTall;
        if (!m_grid.isRectangle() || (m_grid.lastRowIsShort() && !isTruncated)) {
            if (!isTall || rowCount < kMinTimeAxisLength) return true;
            if (m_options.layout != Layout::Automatic) return m_options.layout == Layout::Rows;
            throw AmbiguousLayout(
                concatText("has ", rowCount, " rows of different lengths and no heading, so its traces could be ") +
                "rows or columns; say which ({--layout} rows or {--layout} columns)"_message);
        }
        if (m_options.layout != Layout::Automatic) return m_options.layout == Layout::Rows;
        if (isTall) return false;
        if ((rowCount < kMinTimeAxisLength && width > rowCount) || hasPaddedRows()) return true;
        throw AmbiguousLayout(
            concatText("has ", rowCount, " rows of ", width, " numbers and no heading, so its traces could be ") +
            "rows or columns; say which ({--layout} rows or {--layout} columns)"_message);
    }

    /// Names within a file must be unique, since traces with the same name are segments of one channel.
    std::string makeUniqueName(std::string_view cell, Index index) {
        std::string name = parseNameCell(cell);
        while (!name.empty() && !m_names.insert(name).second) name += concatText(":", index);
        return name;
    }

    void readRows() {
        const bool hasRowLabels = m_textColumns.erase(0) > 0;
        if (!m_textColumns.empty()) rejectNonNumericCell(*m_textColumns.begin(), "a number");
        reserveTraces(m_recording, m_grid.rowCount());
        std::vector<Index> lengths;
        const Samples samples = m_grid.rows(hasRowLabels ? 1 : 0, lengths);

        RowReader labels = m_shape.createReader(m_shape.body);
        Row row;
        for (Index first = 0; const Index length : lengths) {
            const std::string name =
                hasRowLabels && labels.readRow(row) ? makeUniqueName(row.front(), std::ssize(m_recording.traces)) : "";
            if (length == 0)
                throw Error(
                    concatText("line ", getLineOfRow(std::ssize(m_recording.traces)), ": the row has no samples"));
            addTrace(m_recording, name, samples.slice({first, first + length}));
            first += length;
        }
    }

    bool findAxisWithFewGaps(const std::vector<double>& times, Index rowCount) {
        m_axis = TimeAxis::find(times);
        return m_axis && std::ssize(m_axis->runs) <= 1 + rowCount / 8;
    }

    /// Turns the time column into m_axis and m_origin. True if the rows run backwards in time.
    bool findAxis() {
        const auto missing =
            std::find_if(m_times.begin(), m_times.end(), [](double time) { return !std::isfinite(time); });
        if (missing != m_times.end()) {
            throw Error(concatText("line ", getLineOfRow(missing - m_times.begin()), ", ", describeColumn(m_timeColumn),
                                   ": the time is missing"));
        }
        if (m_options.keepTimes) {
            m_recording.times = Samples(m_times);
            return false;
        }
        const bool hasUnit = m_unit || m_origin;
        if (!hasUnit && convertClockDigits(m_times)) m_axis.reset();
        double unit = m_unit.value_or(1);
        while (!hasUnit && m_times.front() * unit > 1e3 * kEarliestEpochTime && unit > 1e-8) unit /= 1000;
        const bool isDescending = m_times.front() > m_times.back() && std::is_sorted(m_times.rbegin(), m_times.rend());
        if (isDescending) std::reverse(m_times.begin(), m_times.end());
        if (unit != 1) {
            for (double& time : m_times) time *= unit;
        }
        if (!m_axis || unit != 1) m_axis = TimeAxis::find(m_times);
        if (!m_axis && m_times.size() > 1) reportUnevenTimes();
        if (m_axis && !hasUnit && areSerialDates(m_times.front(), m_axis->rate)) {
            throw Error(describeColumn(m_timeColumn) +
                        " could hold days or seconds; format it as dates, or head it `time (d)` or `time (s)`");
        }
        if (m_axis && m_axis->runs.size() > 1) {
            m_recording.warnings.push_back(concatText(
                "its times show ", formatCount(std::ssize(m_axis->runs) - 1, "gap"), " at ", m_axis->rate, " Hz"));
        }

        const double first = m_times.front();
        if (m_origin) {
            m_origin = addSeconds(*m_origin, first);
        } else if (first >= kEarliestEpochTime && unit <= 1) {
            if (const auto time = addSeconds({}, first))
                m_origin = std::chrono::round<std::chrono::microseconds>(*time);
        } else if (first != 0) {
            m_recording.warnings.push_back(concatText("its times start at ", formatRounded(first, 12),
                                                      " s; times in results count from its first sample"));
        }
        return isDescending;
    }

    void reportUnevenTimes() {
        const auto firstNonIncreasing = std::adjacent_find(m_times.begin(), m_times.end(), std::greater_equal<>());
        const std::string problem =
            firstNonIncreasing == m_times.end()
                ? concatText("the times in ", describeColumn(m_timeColumn), " are not evenly spaced")
                : concatText("line ", getLineOfRow(firstNonIncreasing - m_times.begin() + 1), ", ",
                             describeColumn(m_timeColumn), ": the time does not rise");
        if (!m_options.rate)
            throw Error(problem + "; if the samples are even all the same, give their rate ({--rate})"_message);
        m_recording.warnings.push_back(problem + ", so the given rate is used");
    }

    /// Such a row may be a missing sample or a separator, and without times the wrong choice shifts all later samples.
    /// Among several columns, a line without delimiters has no cells.
    void rejectRowOfEmptyCells() const {
        const bool isEvenlySpaced = m_grid.rowCount() < 2 || m_grid.emptyRowCount() % (m_grid.rowCount() - 1) == 0;
        if (isEvenlySpaced) return;
        const std::array<char, 5> fillerCharacters{'\n', '\r', ' ', '\t', m_shape.separator};
        const std::string_view filler(fillerCharacters.data(), fillerCharacters.size());
        std::string_view rest = m_shape.body.substr(0, m_shape.body.find_last_not_of(filler) + 1);
        while (!rest.empty()) {
            const char* lineStart = rest.data();
            const std::string_view line = consumeLine(rest);
            const bool hasCells = m_grid.width() == 1 || (m_shape.separator != ' ' && line.contains(m_shape.separator));
            if (!hasCells || line.find_first_not_of(filler) != line.npos) continue;
            throw Error(concatText("line ", getLineNumber(m_text.view(), lineStart),
                                   ": the row is empty; write NaN if it is a missing sample, or else delete it"));
        }
    }

    void readColumns() {
        // Trailing blanks of a column are padding, unless their rows have times.
        const std::vector<Index> lengths = m_grid.computeColumnLengths();
        std::vector<Index> columns;
        for (Index column = 0; column < m_grid.width(); ++column) {
            if (m_textColumns.contains(column) || (lengths[column] == 0 && !getColumnName(column).empty())) {
                m_recording.warnings.push_back(describeColumn(column) + " holds no numbers, and is skipped");
            } else if (lengths[column] > 0 && !m_axisColumns.contains(column)) {
                columns.push_back(column);
            }
        }
        requireTraceCount(std::ssize(columns));
        if (m_grid.lastRowIsShort() && m_grid.isRectangle())
            m_recording.warnings.emplace_back("the last row is short; the file may be cut");
        if (m_times.empty()) rejectRowOfEmptyCells();

        const bool isDescending = !m_times.empty() && findAxis();
        const Samples allSamples = m_grid.columns(columns);
        for (Index traceIndex = 0; const Index column : columns) {
            const Index first = m_grid.rowCount() * traceIndex;
            Samples samples =
                allSamples.slice({first, first + (m_times.empty() ? lengths[column] : m_grid.rowCount())});
            if (isDescending)
                samples =
                    samples.visit([](auto values) { return Samples(std::vector(values.rbegin(), values.rend())); });
            const std::string name = makeUniqueName(getColumnName(column), traceIndex++);
            const bool hasTimeAxis = m_axis && !m_times.empty();
            m_recording.traces.push_back(hasTimeAxis ? m_axis->makeTrace(name, samples) : Trace::of(name, samples));
            m_recording.traces.back().start = m_origin;
        }
    }

    const ReadOptions& m_options;
    Utf8Text m_text;
    TextShape m_shape;
    TextGrid m_grid;

    std::set<Index> m_textColumns;
    std::set<Index> m_axisColumns;  ///< Times and row numbers.
    Index m_timeColumn = 0;
    std::vector<double> m_times;
    std::optional<double> m_unit;
    std::optional<UtcTime> m_origin;
    std::optional<TimeAxis> m_axis;
    std::set<std::string> m_names;
    Recording m_recording;
};

}  // namespace

bool isText(const ByteSource& source) { return Utf8Text(source.head().substr(0, 4096)).isPlainText(); }

Recording readDelimitedText(ByteSource& source, const ReadOptions& options) {
    return TextReader(source.readAll(), options).read();
}

}  // namespace laglens::formats
