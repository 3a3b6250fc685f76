#include "app/formats/text/text_shape.h"

#include <set>
#include <span>

#include "app/formats/common/text_sanitize.h"
#include "app/formats/text/foreign_text.h"
#include "app/formats/text/timestamp_columns.h"

namespace laglens::formats {
namespace {

constexpr std::size_t kProbedRowCount = 16;
constexpr std::size_t kProbedColumnCount = 64;
constexpr const char* kNoNumbers = "is text with no table of numbers";

bool isValue(CellKind kind) { return kind != CellKind::Empty && kind != CellKind::Text; }

bool isMostlyDigits(std::string_view line) {
    const auto isLetter = [](char character) { return (character | 0x20) >= 'a' && (character | 0x20) <= 'z'; };
    line = line.substr(0, 256);
    return !line.starts_with('#') && !line.starts_with('%') &&
           std::count_if(line.begin(), line.end(), isDigit) > std::count_if(line.begin(), line.end(), isLetter);
}

struct TextPrefix {
    std::string_view text;                ///< Includes the first rows of values.
    std::vector<std::string_view> lines;  ///< Its last lines that seem to hold values, shortened.
};

TextPrefix findTextPrefix(std::string_view text) {
    constexpr int kMaxLineCount = 5000;
    constexpr std::size_t kProbedLength = 1024;
    constexpr Index kMaxPrefixSize = 1 << 18;
    TextPrefix prefix;
    std::vector<std::string_view> withDigits;
    std::string_view rest = text;
    for (int count = 0; count < kMaxLineCount && !rest.empty() && prefix.lines.size() < kProbedRowCount; ++count) {
        const std::string_view line = consumeLine(rest).substr(0, kProbedLength);
        if (isMostlyDigits(line)) prefix.lines.push_back(line);
        if (std::any_of(line.begin(), line.end(), isDigit)) withDigits.push_back(line);
        if (prefix.lines.size() >= 2 && rest.data() - text.data() > kMaxPrefixSize) break;
    }
    // Long labels may outweigh the digits.
    if (prefix.lines.empty()) prefix.lines = std::move(withDigits);
    prefix.text = {text.data(), rest.data()};
    return prefix;
}

struct DelimiterScore {
    Index multiCellLineCount = 0;    ///< Lines that split, with a value in them.
    Index singleValueLineCount = 0;  ///< Lines that are a single value.
    Index textCellCount = 0;         ///< Cells that are no value.
};

DelimiterScore scoreDelimiter(std::span<const std::string_view> lines, char separator) {
    DelimiterScore score;
    Row row;
    for (const std::string_view line : lines) {
        if (!RowReader(line, separator).readRow(row)) continue;
        Index valueCount = 0;
        for (const std::string_view cell : std::span(row).first(std::min(row.size(), kProbedRowCount))) {
            const CellKind kind = classifyCell(cell);
            valueCount += isValue(kind) ? 1 : 0;
            score.textCellCount += kind == CellKind::Text ? 1 : 0;
        }
        if (valueCount > 0) ++(row.size() > 1 ? score.multiCellLineCount : score.singleValueLineCount);
    }
    return score;
}

/// Lines like `12,5` are one column with a decimal comma, or two columns of integers. Returns the separator.
char resolveCommaAmbiguity(std::string_view text, Layout layout, TextShape& shape) {
    constexpr int kMaxLineCount = 2000;
    std::optional<bool> headerHasComma;
    std::string_view example;
    Index commaFreeLineCount = 0;
    Row row;
    RowReader reader(text, kNoSeparator);
    for (int count = 0; count < kMaxLineCount && reader.readRow(row); ++count) {
        const std::string_view line = row.front();
        const std::size_t comma = line.find(',');
        const bool quoted = line.data() != text.data() && line.data()[-1] == '"';
        if (classifyCell(line) == CellKind::Text) {
            if (example.empty()) headerHasComma = comma != line.npos && !quoted;
            if (comma != line.npos && isMostlyDigits(line) && isValue(classifyCell(line.substr(0, comma)))) return ',';
        } else if (comma == line.npos) {
            if (!line.empty() && !reader.rest().empty()) ++commaFreeLineCount;
        } else {
            const std::string_view after = line.substr(comma + 1);
            if (quoted || (after.size() > 1 && after[0] == '0' && isDigit(after[1]))) return kNoSeparator;
            if (example.empty()) example = line;
        }
    }
    if (headerHasComma == true) return ',';
    if (commaFreeLineCount > 0 || example.empty()) return kNoSeparator;
    if (!headerHasComma && layout == Layout::Automatic) {
        throw Error(concatText("line ", getLineNumber(text, example.data()), ": ", quoteForMessage(example),
                               " could be one number or two; add a heading row with one name, or with two"));
    }
    shape.warnings.push_back(concatText("lines like ", quoteForMessage(example), " are read as ",
                                        headerHasComma ? "one number, since there is one heading" : "two numbers"));
    return headerHasComma ? kNoSeparator : ',';
}

char findSeparator(const Utf8Text& text, const TextPrefix& prefix, Layout layout, TextShape& shape) {
    std::array<DelimiterScore, kSeparators.size()> scores;
    Index maxLineCount = 0;
    for (std::size_t index = 0; index < kSeparators.size(); ++index) {
        const auto containsSeparator = [&](std::string_view line) { return line.contains(kSeparators[index]); };
        if (std::none_of(prefix.lines.begin(), prefix.lines.end(), containsSeparator)) continue;
        scores[index] = scoreDelimiter(prefix.lines, kSeparators[index]);
        maxLineCount = std::max(maxLineCount, scores[index].multiCellLineCount);
    }
    if (maxLineCount == 0) return kNoSeparator;
    const auto* best = std::find_if(scores.begin(), scores.end(),
                                    [&](const auto& score) { return 2 * score.multiCellLineCount > maxLineCount; });
    char separator = kSeparators[best - scores.begin()];

    // `1,5 2,5` splits on commas too, and tabs may be mixed with spaces, but then cells are left that are no values.
    const DelimiterScore& spaceScore = scores.back();
    if (spaceScore.multiCellLineCount >= best->multiCellLineCount &&
        2 * (best->textCellCount - spaceScore.textCellCount) > best->multiCellLineCount)
        separator = ' ';

    const Index singleValueCount = scoreDelimiter(prefix.lines, kNoSeparator).singleValueLineCount;
    if (separator == ',' && singleValueCount >= best->multiCellLineCount)
        return resolveCommaAmbiguity(text.view(), layout, shape);
    return singleValueCount > 2 * best->multiCellLineCount ? kNoSeparator : separator;
}

struct ProbedRow {
    Row cells;
    std::vector<CellKind> kinds;
    const char* start = nullptr;

    Index count(CellKind kind) const { return std::count(kinds.begin(), kinds.end(), kind); }
    bool hasValues() const { return std::any_of(kinds.begin(), kinds.end(), isValue); }
    bool hasTimeColumnName() const {
        return std::any_of(cells.begin(), cells.begin() + std::ssize(kinds), parseTimeColumnName);
    }

    /// Up to the last cell that is filled.
    Index extent() const {
        return cells.rend() - std::find_if(cells.rbegin(), cells.rend(), [](auto cell) { return !cell.empty(); });
    }
};

std::vector<ProbedRow> probeRows(std::string_view text, char separator, std::size_t maxRowCount,
                                 Index minimumDataCells = 0) {
    std::vector<ProbedRow> rows;
    Row cells;
    for (RowReader reader(text, separator, minimumDataCells); rows.size() < maxRowCount && reader.readRow(cells);) {
        ProbedRow row{cells, std::vector<CellKind>(std::min(cells.size(), kProbedColumnCount)), reader.rowStart()};
        std::transform(cells.begin(), cells.begin() + std::ssize(row.kinds), row.kinds.begin(), classifyCell);
        rows.push_back(std::move(row));
    }
    return rows;
}

/// The commonest kind in each column of the last rows that hold values.
std::vector<CellKind> inferColumnKinds(const std::vector<ProbedRow>& rows) {
    std::vector<std::array<int, 5>> counts;
    std::size_t usedRowCount = 0;
    for (auto row = rows.rbegin(); row != rows.rend() && usedRowCount < kProbedRowCount; ++row) {
        if (!row->hasValues()) {
            if (usedRowCount > 1) break;
            continue;
        }
        ++usedRowCount;
        counts.resize(std::max(counts.size(), row->kinds.size()));
        for (std::size_t column = 0; column < row->kinds.size(); ++column) {
            if (row->kinds[column] != CellKind::Empty) ++counts[column][static_cast<int>(row->kinds[column])];
        }
    }
    std::vector<CellKind> kinds(counts.size());
    std::transform(counts.begin(), counts.end(), kinds.begin(), [](const auto& count) {
        return static_cast<CellKind>(std::max_element(count.begin(), count.end()) - count.begin());
    });
    return kinds;
}

/// Whether `row` has values, and no text in a column of values.
bool fitsColumns(const ProbedRow& row, const std::vector<CellKind>& kinds) {
    for (std::size_t column = 0; column < std::min(kinds.size(), row.kinds.size()); ++column) {
        const CellKind kind = row.kinds[column];
        const bool missing =
            kind == CellKind::Empty || (kind == CellKind::Number && !isDigit(row.cells[column].back()));
        if (isValue(kinds[column]) && kind != kinds[column] && !missing) return false;
    }
    return row.hasValues() || row.extent() == 0;
}

/// What pandas writes above unnamed columns: `,0,1,2`.
bool isColumnIndexRow(const ProbedRow& row) {
    for (std::size_t column = 1; column < row.cells.size(); ++column) {
        if (row.cells[column] != std::to_string(column - 1)) return false;
    }
    return row.cells.size() > 2 && row.cells.front().empty();
}

/// Returns the index of the first row of values. Values above the header belong to the title.
Index findFirstValueRow(const std::vector<ProbedRow>& rows, const std::vector<CellKind>& kinds) {
    const auto fits = [&](const ProbedRow& row) { return fitsColumns(row, kinds); };
    auto first = std::find_if(rows.begin(), rows.end(), [&](const ProbedRow& row) {
        return row.hasValues() && fits(row) &&
               std::min<std::size_t>(row.extent(), kProbedColumnCount) + 1 >= kinds.size() &&
               row.kinds.size() >= kinds.size();
    });
    if (first == rows.end()) first = std::find_if(rows.begin(), rows.end(), fits);
    if (first == rows.end()) throw UnknownFormat(kNoNumbers);

    // Among the rows above, one that is mostly values is a damaged row of values, which must not pass for a title.
    const auto mostlyValues = [&](const ProbedRow& row) {
        return fits(row) || (!row.hasTimeColumnName() && row.count(CellKind::Text) < row.count(CellKind::Number));
    };
    while (first != rows.begin() && mostlyValues(*std::prev(first))) --first;
    if (isColumnIndexRow(*first) && first + 1 != rows.end()) ++first;
    return first - rows.begin();
}

bool looksLikeUnits(const ProbedRow& row) {
    return std::all_of(row.cells.begin(), row.cells.end(), [](std::string_view cell) {
        return cell.size() <= 3 || cell.starts_with('(') || cell.starts_with('[') || parseTimeUnit(cell) ||
               cell.find_first_of("/:") != cell.npos || normalizeColumnName(cell) == "counts";
    });
}

/// Returns the index of a header row with a time column name over a column of timestamps, if only rows of units or
/// formats such as `yyyy-mm-dd,mV` separate it from the values at `first`.
std::optional<Index> findHeaderAboveUnits(const std::vector<ProbedRow>& rows, Index first) {
    constexpr Index kMaximumUnitRows = 3;
    const Row& values = rows[first].cells;
    const auto timestamp = std::ranges::find_if(values, [](std::string_view cell) {
        return classifyCell(cell) == CellKind::Date || parseCompactTimestamp(cell) || parseDuration(cell);
    });
    if (timestamp == values.end()) return std::nullopt;
    const std::size_t column = timestamp - values.begin();
    for (Index index = first - 1; index >= std::max<Index>(first - 1 - kMaximumUnitRows, 0); --index) {
        const Row& cells = rows[index].cells;
        if (std::ranges::any_of(cells, isNumberOrTime)) break;
        const std::string key = column < cells.size() ? normalizeColumnName(cells[column]) : "";
        const bool isUnit = key.empty() || key == "utc" || parseTimeUnit(key) || cells[column].starts_with('(') ||
                            cells[column].starts_with('[');
        if (isUnit) continue;
        const auto columnName = parseTimeColumnName(cells[column]);
        if (!(columnName && columnName->isCertain) && !key.contains("date") && !key.contains("time")) continue;
        if (index == first - 1 || rows[index].extent() < rows[first].extent()) break;
        return index;
    }
    return std::nullopt;
}

/// Returns the column names in the last leading comment, if it has `width` cells and either names a time or is a row of
/// names whose first starts with `#` or `%`.
Row findHeaderInComment(const Utf8Text& text, char separator, Index width) {
    const std::string_view comment = text.findLastLeadingComment();
    std::string_view rest = comment;
    const auto rows = probeRows(consumeLine(rest), separator, 1);
    if (rows.empty() || rows[0].extent() != width || width < 2) return {};
    Row columnNames = rows[0].cells;
    const bool startsWithName = separator != ' ' && columnNames[0].data() == comment.data() && !columnNames[0].empty();
    const bool areNames = startsWithName && std::none_of(columnNames.begin() + 1, columnNames.end(), isNumberOrTime);
    if (areNames) columnNames[0] = {comment.data() - 1, columnNames[0].size() + 1};
    const bool hasTimeColumnName =
        rows[0].hasTimeColumnName() || TimestampColumns::findByColumnNames(columnNames).hasDate();
    return areNames || hasTimeColumnName ? columnNames : Row();
}

/// Selects the header from the rows above the values. Rows between the two are left to be reported as invalid values.
void findHeader(TextShape& shape, const Utf8Text& text, const std::vector<ProbedRow>& rows, Index first) {
    Index width = 0;
    for (const ProbedRow& row : std::span(rows).subspan(first)) width = std::max(width, row.extent());
    const auto isHeaderCandidate = [&](const ProbedRow& row) {
        const Index filledCount = std::ssize(row.kinds) - row.count(CellKind::Empty);
        if (row.hasTimeColumnName() && filledCount > 1 && (shape.separator != ' ' || row.extent() == width) &&
            !row.hasValues())
            return true;
        if (shape.separator == ' ' ? row.extent() != width : std::ssize(row.cells) < width) return false;
        return (filledCount >= std::min<Index>(width, 2) || row.cells.front().empty()) &&
               (!row.hasValues() || row.hasTimeColumnName() || isColumnIndexRow(row));
    };
    if (const auto index = findHeaderAboveUnits(rows, first)) {
        shape.columnNames = rows[*index].cells;
        shape.units = rows[*index + 1].cells;
        shape.body = text.view().substr(rows[first].start - text.view().data());
        return;
    }
    Index headerIndex = first - 1;
    while (headerIndex >= 0 && !isHeaderCandidate(rows[headerIndex])) --headerIndex;
    if (headerIndex > 0 && isHeaderCandidate(rows[headerIndex - 1]) && looksLikeUnits(rows[headerIndex]) && width > 1) {
        const ProbedRow& above = rows[headerIndex - 1];
        const bool hasUniqueNames =
            above.count(CellKind::Empty) <= rows[headerIndex].count(CellKind::Empty) &&
            std::set(above.cells.begin(), above.cells.end()).size() + above.count(CellKind::Empty) >=
                above.cells.size();
        const auto isUnit = [](std::string_view cell) { return parseTimeUnit(cell).has_value(); };
        const bool isTimeHeader = rows[headerIndex].hasTimeColumnName() &&
                                  std::none_of(rows[headerIndex].cells.begin(), rows[headerIndex].cells.end(), isUnit);
        if (above.hasTimeColumnName() || (hasUniqueNames && !isTimeHeader)) shape.units = rows[headerIndex--].cells;
    }

    if (headerIndex >= 0) {
        shape.columnNames = rows[headerIndex].cells;
        Index below = headerIndex + (shape.units.empty() ? 1 : 2);

        while (below < first && !rows[below].hasValues()) ++below;
        const auto isDash = [](std::string_view cell) { return cell == "-"; };
        const bool noUnits =
            below + 1 < std::ssize(rows) && std::all_of(rows[below].cells.begin(), rows[below].cells.end(), isDash);
        // Below a time heading, a row without any number cannot be a row of samples.
        const bool isUnitRow = below + 1 < std::ssize(rows) && rows[headerIndex].hasTimeColumnName() &&
                               shape.units.empty() && std::ranges::any_of(rows[below].cells, isDash) &&
                               std::ranges::none_of(rows[below].cells, isNumberOrTime);
        if (isUnitRow) shape.units = rows[below].cells;
        first = noUnits || isUnitRow ? below + 1 : below;
        if (width == 1 && headerIndex > 0 && !text.findDeclaredSeparator()) {
            shape.warnings.push_back(concatText("line ", getLineNumber(text.view(), rows[headerIndex].start), ", ",
                                                quoteForMessage(shape.columnNames.front()),
                                                ", is taken as the heading"));
        }
    } else if (first == 0) {
        shape.columnNames = findHeaderInComment(text, shape.separator, width);
    } else if ((rows[first - 1].extent() > 1 || rows[first - 1].hasValues()) && !text.findDeclaredSeparator()) {
        shape.warnings.push_back(concatText("line ", getLineNumber(text.view(), rows[first - 1].start),
                                            " fits neither the values nor their headings, and is skipped as a title"));
    }
    shape.body = text.view().substr(rows[first].start - text.view().data());
}

}  // namespace

TextShape findTextShape(const Utf8Text& text, Layout layout) {
    TextShape shape;
    const TextPrefix prefix = findTextPrefix(text.view());
    if (const auto description = describeUnsupportedText(text.view())) throw UnknownFormat(*description);
    const auto declared = text.findDeclaredSeparator();
    shape.separator = declared ? *declared : findSeparator(text, prefix, layout, shape);
    std::string_view rest = prefix.text;
    if (declared) consumeLine(rest);
    std::vector<ProbedRow> rows = probeRows(rest, shape.separator, rest.size());
    shape.kinds = inferColumnKinds(rows);
    if (shape.kinds.empty() || shape.kinds.front() == CellKind::Text) {
        shape.minimumDataCells = std::clamp<Index>(std::ssize(shape.kinds), 2, 3);
        rows = probeRows(rest, shape.separator, rest.size(), shape.minimumDataCells);
        shape.kinds = inferColumnKinds(rows);
    }

    // Prose has a number here and there.
    const Index first = findFirstValueRow(rows, shape.kinds);
    const Index matchingRowCount =
        std::count_if(rows.begin() + first, rows.end(), [&](const auto& row) { return fitsColumns(row, shape.kinds); });
    const Index valueColumnCount = std::count_if(shape.kinds.begin(), shape.kinds.end(), isValue);
    const Index textColumnCount = std::count(shape.kinds.begin(), shape.kinds.end(), CellKind::Text);
    const bool sparse = 2 * matchingRowCount < std::ssize(rows) - first;
    const bool delimited = shape.separator != ' ' && shape.separator != kNoSeparator;
    if (valueColumnCount == 0 ||
        (delimited ? sparse && textColumnCount > valueColumnCount : sparse || textColumnCount > valueColumnCount)) {
        throw UnknownFormat(kNoNumbers);
    }
    for (Index index = 0; shape.separator == ' ' && index < first; ++index) {
        mergeDateAndTimeNames(rows[index].cells, rows[first].cells);
        rows[index].kinds.resize(std::min(rows[index].kinds.size(), rows[index].cells.size()));
    }
    findHeader(shape, text, rows, first);
    return shape;
}

std::optional<double> parseTimeUnit(std::string_view unit) {
    static constexpr std::array<std::pair<std::string_view, double>, 19> kUnits{{{"s", 1},
                                                                                 {"sec", 1},
                                                                                 {"secs", 1},
                                                                                 {"second", 1},
                                                                                 {"seconds", 1},
                                                                                 {"ms", 1e-3},
                                                                                 {"msec", 1e-3},
                                                                                 {"milliseconds", 1e-3},
                                                                                 {"us", 1e-6},
                                                                                 {"usec", 1e-6},
                                                                                 {"microseconds", 1e-6},
                                                                                 {"ns", 1e-9},
                                                                                 {"min", 60},
                                                                                 {"minutes", 60},
                                                                                 {"h", 3600},
                                                                                 {"hours", 3600},
                                                                                 {"d", 86400},
                                                                                 {"day", 86400},
                                                                                 {"days", 86400}}};
    const std::string key = normalizeColumnName(unit);
    const auto* match =
        std::find_if(kUnits.begin(), kUnits.end(), [&](const auto& entry) { return entry.first == key; });
    return match == kUnits.end() ? std::nullopt : std::optional(match->second);
}

std::optional<TimeColumnInfo> parseTimeColumnName(std::string_view columnName) {
    const std::string key = normalizeColumnName(columnName);
    if (key == "t" || key == "s" || key == "ms")
        return TimeColumnInfo{.unit = key == "t" ? std::nullopt : parseTimeUnit(key), .isCertain = false};
    if (key == "sec" || key == "secs" || key.ends_with("seconds")) {
        if (const auto unit = parseTimeUnit(key)) return TimeColumnInfo{unit};
    }
    if (key == "jd" || key == "mjd" || key == "hjd" || key == "bjd") return TimeColumnInfo{86400};
    if (key == "date" || key == "datetime" || key == "datum" || key == "utc")
        return TimeColumnInfo{.requiresDates = true};
    for (const std::string_view word :
         {"time", "timestamp", "elapsed", "elapsedtime", "unixtime", "epoch", "zeit", "temps", "tiempo", "t"}) {
        if (!key.starts_with(word)) continue;
        std::string_view unit = std::string_view(key).substr(word.size());
        if (unit.empty() || unit == "utc") return TimeColumnInfo{};
        if (unit.starts_with("in")) unit.remove_prefix(2);
        // `t (h)` is a time, but `th` may be anything.
        if (const auto seconds = parseTimeUnit(unit))
            return TimeColumnInfo{seconds, word != "t" || columnName.size() > key.size()};
    }
    return std::nullopt;
}

}  // namespace laglens::formats
