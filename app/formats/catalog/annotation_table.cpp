// Reads annotations from CSV, and recognises the files of every annotation format.
#include <QFileInfo>
#include <QRegularExpression>

#include <algorithm>

#include "app/formats/catalog/annotation_parts.h"
#include "app/formats/catalog/annotations.h"
#include "app/formats/common/source.h"
#include "app/formats/text/foreign_text.h"
#include "app/formats/text/rows.h"
#include "app/formats/text/table.h"
#include "compute/core/error.h"
#include "compute/core/text_format.h"

namespace laglens::formats {
namespace {

const Table::Names kAnnotationBeginNames{"start_s",    "start", "start_time", "start_time_s", "begin_s", "begin",
                                         "begin_time", "onset", "onset_s",    "min_t",        "tmin"};
const Table::Names kAnnotationEndNames{"end_s",     "end",    "end_time", "end_time_s", "stop", "stop_s",
                                       "stop_time", "offset", "offset_s", "max_t",      "tmax"};
const Table::Names kAnnotationLengthNames{"length_s", "length", "duration_s", "duration"};
const Table::Names kAnnotationClassNames{"class",       "label",        "species",   "annotation",
                                         "common_name", "species_code", "call_type", "name"};
const Table::Names kAnnotationFileNames{"file", "path", "filename", "filepath", "recording", "audio_file", "trace"};

Table parseAnnotationCells(const QString& path, std::string_view bytes) {
    return Table::parse(path, bytes,
                        {"start_s", "start", "start_time", "begin", "onset", "min_t", "end_s", "end", "end_time",
                         "offset", "max_t", "length_s", "duration", "class", "label", "species", "name", "file"});
}

bool hasAnnotationColumns(const Table& table) {
    return table.findColumn(kAnnotationBeginNames) &&
           (table.findColumn(kAnnotationEndNames) || table.findColumn(kAnnotationLengthNames)) &&
           (table.findColumn(kAnnotationClassNames) || table.findColumn(kAnnotationFileNames));
}

}  // namespace

std::vector<Annotation> parseAnnotationTable(const QString& path, std::string_view bytes) {
    const Table table = parseAnnotationCells(path, bytes);
    const int begin = table.requireColumn(kAnnotationBeginNames);
    const std::optional<int> length =
        table.findColumn(kAnnotationEndNames) ? std::nullopt : table.findColumn(kAnnotationLengthNames);
    const int end = length ? *length : table.requireColumn(kAnnotationEndNames);
    const std::optional<int> label = table.findColumn(kAnnotationClassNames);
    const std::optional<int> file = table.findColumn(kAnnotationFileNames);
    const std::optional<int> low = table.findColumn({"low_hz", "low_freq", "low_freq_hz", "min_f", "fmin"});
    const int high = low ? table.requireColumn({"high_hz", "high_freq", "high_freq_hz", "max_f", "fmax"}) : 0;
    const std::optional<int> verdict = table.findColumn({"verdict", "review"});

    std::vector<Annotation> annotations(table.rowCount());
    for (Index row = 0; row < table.rowCount(); ++row) {
        Annotation& annotation = annotations[row];
        if (file) annotation.path = QString::fromStdString(table.getText(row, *file)).replace('\\', '/');
        if (file && annotation.path.isEmpty()) table.throwCellError(row, *file, "names no recording");
        // A row with a file and no times says that the recording has no calls.
        if (file && table.getText(row, begin).empty() && table.getText(row, end).empty()) {
            annotation.begin = annotation.end = NAN;
            continue;
        }
        annotation.begin = table.getSeconds(row, begin);
        annotation.end = table.getSeconds(row, end) + (length ? annotation.begin : 0);
        if (annotation.end < annotation.begin) table.throwCellError(row, end, "ends the annotation before it starts");
        if (label) annotation.className = annotation.label = table.getText(row, *label);
        if (low) annotation.band = readAnnotationBand(table, row, *low, high);
        if (verdict) annotation.verdict = foldAsciiCase(table.getText(row, *verdict));
    }
    makeLabelsUnique(annotations);
    return annotations;
}

std::vector<Annotation> readAnnotations(const QString& path) {
    const std::string bytes = readTableBytes(path);
    if (Utf8Text(bytes).view().find_first_not_of(" \t\r\n") == std::string_view::npos) return {};
    if (auto annotations = parseLabelFormats(path, bytes)) return std::move(*annotations);
    return parseAnnotationTable(path, bytes);
}

bool isLabelTable(const QString& path, std::string_view bytes) {
    const Table table = parseAnnotationCells(path, bytes);
    const bool hasWindowColumns = table.findColumn({"name"}) && table.findColumn(kAnnotationLengthNames);
    return !hasWindowColumns && hasAnnotationColumns(table);
}

bool hasAnnotationExtension(const QString& path) {
    return QStringList{"txt", "csv", "tsv"}.contains(getExtension(path));
}

bool isAnnotationFile(const QString& path) {
    constexpr std::size_t kMaxHeadSize = 1 << 14;
    if (!hasAnnotationExtension(path) || !QFileInfo(path).isFile()) return false;
    try {
        ByteSource source(path);
        const Utf8Text text(source.head().substr(0, kMaxHeadSize));
        std::string_view head = text.view();
        if (source.size() > std::ssize(head)) head = head.substr(0, head.find_last_of("\r\n"));
        if (isLabelTrack(head, true) || isRavenTable(head)) return true;
        // Labels that are numbers look like a signal, unless they have bands or the precision that Audacity writes.
        static const QRegularExpression kAudacityRows(
            R"(\A(\d+[.,]\d{6}\t\d+[.,]\d{6}\t(\d{0,4})(\r\n|\r|\n|\z))+\z|[\r\n]\\\t)");
        if (kAudacityRows.match(QString::fromUtf8(head.data(), std::ssize(head))).hasMatch()) {
            const auto labels = parseLabelFormats(path, head);
            return labels && std::ranges::all_of(*labels, [](const auto& label) { return label.begin <= label.end; });
        }
        return hasAnnotationColumns(parseAnnotationCells(path, head));
    } catch (const Error&) {
        return false;  // Reading it as a recording reports the cause.
    }
}

}  // namespace laglens::formats
