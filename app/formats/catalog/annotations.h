#pragma once

#include <cmath>
#include <optional>
#include <string>
#include <vector>

#include "app/formats/common/output_file.h"

// Time-frequency annotations in the file formats of Audacity, Raven and Sonic Visualiser.
namespace laglens::formats {

struct Annotation {
    std::string label;
    double begin = 0;  ///< Seconds from the start of `path`.
    double end = 0;
    std::optional<std::pair<double, double>> band;  ///< Low and high, in Hz.
    QString path;                                   ///< Of the recording. Empty if a table that was read names none.
    int channel = 0;                                ///< In that file, from 0.

    // Used only by writeAnnotations.
    double score = NAN;
    double nyquist = 0;    ///< Hz: the top of a Raven selection that has no band.
    double fileStart = 0;  ///< Total duration in seconds of the preceding files; Raven's times are cumulative.

    std::string className;  ///< The label before numbering.
    std::string verdict;    ///< "accepted", "rejected" or empty.
    std::string note;
};

enum class AnnotationFormat { Audacity, Raven, SonicVisualiser };

/// Writes `annotations` sorted by time. A Raven table includes file paths if any annotation is outside the first file.
/// The other two formats support one recording only, and throw Error for several.
void writeAnnotations(OutputFile& file, std::vector<Annotation> annotations, AnnotationFormat format);

/// Throws Error if `hasMultipleRecordings` and `format` supports only one, as writeAnnotations would.
void checkRecordingCount(AnnotationFormat format, bool hasMultipleRecordings);

/// Parses Audacity labels or a Raven selection table. Returns nullopt if `bytes` (see readTableBytes) are neither.
///
/// Labels are made unique (`call`, `call 2`) and non-empty; only the channels of one Raven selection share one.
/// Annotations whose length is not positive come last, so that the kernel stage can name them as it omits them. Throws
/// Error with the file, the line and the cause, and if no annotation has a positive length.
std::optional<std::vector<Annotation>> parseAnnotations(const QString& path, std::string_view bytes);

/// The same, but it accepts a file in which no annotation has a positive length.
std::optional<std::vector<Annotation>> parseLabelFormats(const QString& path, std::string_view bytes);

/// Parses CSV with a start and an end or a length, and optionally a class, a file, a band and a verdict. A row that has
/// a file and no times gives an annotation whose times are NaN. Throws Error.
std::vector<Annotation> parseAnnotationTable(const QString& path, std::string_view bytes);

/// Whether the CSV has the columns of parseAnnotationTable, and not those of a table of windows. Throws Error.
bool isLabelTable(const QString& path, std::string_view bytes);

/// Reads any of these formats. An empty file has no annotations. Throws Error.
std::vector<Annotation> readAnnotations(const QString& path);

bool hasAnnotationExtension(const QString& path);

/// Whether the start of the file is that of labels, and not of a signal or of another table.
bool isAnnotationFile(const QString& path);

}  // namespace laglens::formats
