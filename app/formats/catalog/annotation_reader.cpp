#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "app/formats/catalog/annotation_parts.h"
#include "app/formats/catalog/annotations.h"
#include "app/formats/common/text_sanitize.h"
#include "app/formats/readers.h"
#include "app/formats/text/cells.h"
#include "app/formats/text/rows.h"
#include "app/formats/text/table.h"

namespace laglens::formats {
namespace {

/// The upper edge, in Hz, of a band that has none: above any Nyquist frequency.
constexpr double kUnboundedHighFrequency = 1e9;

class UniqueLabelGenerator {
public:
    std::string makeUnique(const std::string& label) {
        std::string name = label;
        for (Index& repeatCount = m_repeatCounts[label]; name.empty() || !m_usedLabels.insert(name).second;) {
            ++repeatCount;
            name = label.empty() ? concatText("selection ", repeatCount) : concatText(label, ' ', repeatCount + 1);
        }
        return name;
    }

private:
    std::map<std::string, Index> m_repeatCounts;
    std::set<std::string> m_usedLabels;
};

bool hasPositiveLength(const Annotation& annotation) { return annotation.end > annotation.begin; }

bool isAudacityLabels(const Utf8Text& text) {
    Row row;
    if (!RowReader(text.view(), '\t').readRow(row) || row.size() < 2) return false;
    while (!row.empty() && row.back().empty()) row.pop_back();
    return row.size() >= 2 && row.size() <= 3 && classifyCell(row[0]) == CellKind::Number &&
           classifyCell(row[1]) == CellKind::Number;
}

std::vector<Annotation> parseAudacityLabels(const Utf8Text& text) {
    std::vector<Annotation> labels;
    Row row;
    for (RowReader reader(text.view(), '\t'); reader.readRow(row);) {
        const auto throwLineError = [&](const std::string& problem) {
            throw Error(concatText("line ", getLineNumber(text.view(), reader.rowStart()), ": ", problem));
        };
        // Audacity writes a decimal point or comma, and never a thousands separator.
        const auto parseColumn = [&](std::size_t column) {
            const std::string_view cell = column < row.size() ? row[column] : "";
            const std::size_t mark = cell.find_last_of(".,");
            const double value = parseNumber(cell, mark == cell.npos ? '.' : cell[mark]).value_or(NAN);
            if (!std::isfinite(value))
                throwLineError(quoteForMessage(cell) + " is not a number; a label is start, tab, end, tab, text");
            return value;
        };
        if (row[0] != "\\") {
            labels.push_back({row.size() > 2 ? parseNameCell(row[2]) : "", parseColumn(0), parseColumn(1)});
            continue;
        }
        // Audacity writes -1 for an unset band edge.
        const double low = std::max(parseColumn(1), 0.0);
        const double high = parseColumn(2) < 0 ? kUnboundedHighFrequency : parseColumn(2);
        if (high < low) throwLineError("the high frequency is below the low one");
        if (high > low && (low > 0 || high < kUnboundedHighFrequency)) labels.back().band = {low, high};
    }
    std::ranges::stable_partition(labels, hasPositiveLength);
    for (Annotation& label : labels) label.className = label.label;
    makeLabelsUnique(labels);
    return labels;
}

/// Returns the first non-empty cell of `row` among `columns`.
std::string readRavenLabel(const Table& table, Index row, const std::vector<int>& columns) {
    for (const int column : columns) {
        if (std::string label = table.getText(row, column); !label.empty()) return label;
    }
    return {};
}

int readRavenChannel(const Table& table, Index row, int column) {
    const double channel = table.getNumber(row, column);
    if (channel < 1 || channel > 1e6 || channel != std::floor(channel))
        table.throwCellError(row, column, "is no channel; they count from 1");
    return static_cast<int>(channel) - 1;
}

std::vector<Annotation> readRavenSelections(const Table& table) {
    const int begin = table.requireColumn({"Begin Time (s)"});
    const int end = table.requireColumn({"End Time (s)"});
    const auto selection = table.findColumn({"Selection"});
    const auto channel = table.findColumn({"Channel"});
    const auto low = table.findColumn({"Low Freq (Hz)"});
    const int high = low ? table.requireColumn({"High Freq (Hz)"}) : 0;
    const auto file = table.findColumn({"Begin Path", "Begin File"});
    const auto offset = table.findColumn({"File Offset (s)"});
    const auto classColumn = table.findColumn({"Class"});
    const auto verdict = table.findColumn({"Verdict"});
    std::vector<int> labelColumns;
    for (const char* columnName :
         {"Annotation", "Label", "Name", "Species", "Common Name", "Call Type", "Tags", "Class"}) {
        if (const auto column = table.findColumn({columnName})) labelColumns.push_back(*column);
    }

    std::vector<Annotation> selections;
    UniqueLabelGenerator names;
    std::map<std::tuple<std::string, QString, double>, std::pair<std::string, std::set<int>>> seenSelections;
    std::vector<Index> rows(table.rowCount());
    std::iota(rows.begin(), rows.end(), 0);
    std::ranges::stable_partition(rows,
                                  [&](Index row) { return table.getSeconds(row, end) > table.getSeconds(row, begin); });
    for (const Index row : rows) {
        Annotation annotation{.begin = table.getSeconds(row, offset.value_or(begin))};
        annotation.end = annotation.begin + (table.getSeconds(row, end) - table.getSeconds(row, begin));
        if (low) annotation.band = readAnnotationBand(table, row, *low, high);
        if (channel) annotation.channel = readRavenChannel(table, row, *channel);
        if (file) annotation.path = QString::fromStdString(table.getText(row, *file)).replace('\\', '/');
        if (file && !offset && !selections.empty() && annotation.path != selections.front().path)
            table.throwCellError(row, *file, "is a second file, so the table needs the measurement File Offset (s)");

        // Raven lists a selection once for each view and channel.
        const std::string number = selection ? table.getText(row, *selection) : std::to_string(row);
        auto& [label, channels] = seenSelections[{number, annotation.path, annotation.begin}];
        annotation.className = readRavenLabel(table, row, labelColumns);
        if (label.empty()) label = names.makeUnique(annotation.className);
        if (classColumn && !table.getText(row, *classColumn).empty())
            annotation.className = table.getText(row, *classColumn);
        if (verdict) annotation.verdict = foldAsciiCase(table.getText(row, *verdict));
        annotation.label = label;
        if (channels.insert(annotation.channel).second) selections.push_back(std::move(annotation));
    }
    // A length can round to zero when it is added to a large file offset.
    std::ranges::stable_partition(selections, hasPositiveLength);
    return selections;
}

}  // namespace

void makeLabelsUnique(std::vector<Annotation>& annotations) {
    for (UniqueLabelGenerator names; Annotation& annotation : annotations)
        annotation.label = names.makeUnique(annotation.label);
}

std::optional<std::pair<double, double>> readAnnotationBand(const Table& table, Index row, int low, int high) {
    if (table.getText(row, low).empty() && table.getText(row, high).empty()) return std::nullopt;
    const std::pair band(table.getNumber(row, low), table.getNumber(row, high));
    if (band.second < band.first) table.throwCellError(row, high, "is below the low frequency");
    return band.second > band.first ? std::optional(band) : std::nullopt;
}

bool isRavenTable(std::string_view text) {
    const std::string start = normalizeColumnName(text.substr(0, 1 << 14));
    return start.contains("begintimes") && start.contains("endtimes");
}

std::optional<std::vector<Annotation>> parseLabelFormats(const QString& path, std::string_view bytes) {
    const Utf8Text text(bytes);
    std::optional<std::vector<Annotation>> annotations;
    if (isAudacityLabels(text)) {
        runWithPathInErrors(path, [&] { annotations = parseAudacityLabels(text); });
    } else if (isRavenTable(text.view())) {
        annotations = readRavenSelections(Table::parse(path, bytes, {"Begin Time (s)", "End Time (s)"}));
    }
    return annotations;
}

std::optional<std::vector<Annotation>> parseAnnotations(const QString& path, std::string_view bytes) {
    std::optional<std::vector<Annotation>> annotations = parseLabelFormats(path, bytes);
    if (annotations && std::ranges::none_of(*annotations, hasPositiveLength))
        throw Error(path.toStdString() + " marks no time range that has a length");
    return annotations;
}

}  // namespace laglens::formats
