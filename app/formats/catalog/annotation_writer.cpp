#include <QFileInfo>

#include "app/formats/catalog/annotations.h"
#include "app/formats/common/text_sanitize.h"
#include "app/formats/text/cells.h"
#include "app/formats/text/csv_writer.h"
#include "compute/core/error.h"

namespace laglens::formats {
namespace {

/// Audacity and Raven do not unquote cells, so only text that starts with a quote is quoted, for spreadsheets.
std::string escapeTsvCell(const std::string& text) {
    std::string line = toPrintable(text);
    if (looksLikeFormula(line)) return '\'' + line;
    if (!line.starts_with('"')) return line;
    return '"' + QString::fromStdString(line).replace("\"", "\"\"").toStdString() + '"';
}

std::string formatFixed(double value, int decimals) {
    return std::isnan(value) ? "" : QByteArray::number(value, 'f', decimals).toStdString();
}

/// For the formats that have one field of text.
const std::string& getClassOrLabel(const Annotation& annotation) {
    return annotation.className.empty() ? annotation.label : annotation.className;
}

void writeAudacity(OutputFile& file, const std::vector<Annotation>& annotations) {
    std::string text;
    for (const Annotation& annotation : annotations) {
        text += concatText(formatFixed(annotation.begin, 6), '\t', formatFixed(annotation.end, 6), '\t',
                           escapeTsvCell(getClassOrLabel(annotation)), '\n');
        if (!annotation.band) continue;
        text += concatText("\\\t", formatFixed(annotation.band->first, 6), '\t',
                           formatFixed(annotation.band->second, 6), '\n');
    }
    file.write(text);
}

void writeRaven(OutputFile& file, const std::vector<Annotation>& annotations, bool includesPaths) {
    std::string text =
        concatText("Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tHigh Freq (Hz)\t",
                   includesPaths ? "Begin Path\tFile Offset (s)\t" : "", "Annotation\tScore\tClass\tVerdict\tNote\n");
    for (Index selection = 0; const Annotation& annotation : annotations) {
        const auto [low, high] = annotation.band.value_or(std::pair(0.0, annotation.nyquist));
        text += concatText(++selection, "\tSpectrogram 1\t", annotation.channel + 1, '\t',
                           formatFixed(annotation.fileStart + annotation.begin, 6), '\t',
                           formatFixed(annotation.fileStart + annotation.end, 6), '\t', formatFixed(low, 4), '\t',
                           formatFixed(high, 4), '\t');
        if (includesPaths) {
            text += concatText(escapeTsvCell(QFileInfo(annotation.path).absoluteFilePath().toStdString()), '\t',
                               formatFixed(annotation.begin, 6), '\t');
        }
        text += concatText(escapeTsvCell(annotation.label), '\t', formatFixed(annotation.score, 6), '\t',
                           escapeTsvCell(annotation.className), '\t', annotation.verdict, '\t',
                           escapeTsvCell(annotation.note), '\n');
    }
    file.write(text);
}

void writeSonicVisualiser(OutputFile& file, const std::vector<Annotation>& annotations) {
    CsvWriter csv(file);
    csv.writeHeader({"time", "value", "duration", "label"});
    for (const Annotation& annotation : annotations) {
        csv.fixed(annotation.begin, 6)
            .fixed(annotation.score, 6)
            .fixed(annotation.end - annotation.begin, 6)
            .text(toPrintable(getClassOrLabel(annotation)));
        csv.endRow();
    }
    csv.flush();
}

}  // namespace

void checkRecordingCount(AnnotationFormat format, bool hasMultipleRecordings) {
    if (!hasMultipleRecordings || format == AnnotationFormat::Raven) return;
    throw Error(
        concatText(format == AnnotationFormat::Audacity ? "Audacity labels" : "Sonic Visualiser layers",
                   " belong to one recording, and there are several; export a Raven table, or scan one file at a "
                   "time"));
}

void writeAnnotations(OutputFile& file, std::vector<Annotation> annotations, AnnotationFormat format) {
    for (Annotation& annotation : annotations) {
        if (annotation.band && annotation.nyquist > 0)
            annotation.band = {std::min(annotation.band->first, annotation.nyquist),
                               std::min(annotation.band->second, annotation.nyquist)};
    }
    std::stable_sort(annotations.begin(), annotations.end(), [](const Annotation& a, const Annotation& b) {
        return a.fileStart + a.begin < b.fileStart + b.begin;
    });
    const auto isInOtherFile = [&](const Annotation& annotation) {
        return annotation.path != annotations.front().path;
    };
    const bool hasMultipleFiles = std::any_of(annotations.begin(), annotations.end(), isInOtherFile);
    if (format == AnnotationFormat::Raven)
        return writeRaven(file, annotations,
                          hasMultipleFiles || (!annotations.empty() && annotations[0].fileStart > 0));
    checkRecordingCount(format, hasMultipleFiles);
    (format == AnnotationFormat::Audacity ? writeAudacity : writeSonicVisualiser)(file, annotations);
}

}  // namespace laglens::formats
