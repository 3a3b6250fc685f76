#pragma once

#include "app/formats/common/output_file.h"
#include "app/project/export/record.h"
#include "app/project/runner/result.h"
#include "compute/core/job.h"

// Each export function writes atomically, and throws Error if that fails or openOutput rejects `path`.
namespace laglens::project {

/// Throws what openOutput would, without writing anything.
void checkOutput(const Document& document, const QString& path, OutputContent content = OutputContent::Result);

/// Returns the `extensions` for which `checkFormat`, given a file name, throws no Error. If there is none, it rethrows
/// the first Error.
QStringList filterWritableExtensions(const QStringList& extensions,
                                     const std::function<void(const QString& path)>& checkFormat);

/// Returns whether the table can be written as NPY: a full correlation matrix, or the stacks of the report windowed.
bool hasNpyTable(const Document& document);

/// Throws UsageError if the extension of `path` selects a format that the table does not support.
void checkTableFormat(const Document& document, const QString& path);

/// Returns nullopt if exportSurface has scores to write.
std::optional<Message> getNoSurfaceReason(const Document& document);

/// Throws Error with the reason if exportSurface cannot write the scores of the complete `result`.
void checkSurface(const Result& result);

/// Writes the result's table as CSV, or its scores as NPY if the extension is .npy. The document is saved as
/// `path`.laglens, so that the parameters are recorded and the CSV needs no metadata.
void exportTable(const Result& result, const QString& path, const Job& job);

/// Any table as CSV, such as the data behind a plot.
void exportCsv(const Document& document, const ResultTable& table, const QString& path, const Job& job);

/// Writes the rows, formatted on all threads, after the header if `withHeader`. The caller commits.
void writeCsv(
    formats::OutputFile& file, const ResultTable& table, bool withHeader,
    const std::function<void(double)>& checkpoint = [](double) {});

/// Returns whether `path` is, or would be created as, a regular file, and not a pipe or a device.
bool isRegularFilePath(const QString& path);

/// Saves the document next to a result, unless `resultPath` is a pipe or a device.
void saveProjectSidecar(
    const Document& document, const QString& resultPath,
    const std::function<void(const std::string&)>& warn = [](const std::string&) {});

/// Writes the output of writeSurface as NPY.
void exportSurface(const Result& result, const QString& path, const Job& job);

/// Throws UsageError unless exportTrace supports the extension of `path` and that format can store `rate`.
void checkTraceFormat(const QString& path, std::optional<double> rate);

/// Writes a trace, such as a reconstruction, as WAV, SAC, NPY or CSV according to the extension.
void exportTrace(const Document& document, const Trace& trace, const QString& path);

inline constexpr const char* kDictionarySuffix = "json";

/// Throws Error unless exportDictionary can write the kernels in the format that the extension of `path` selects.
void checkDictionaryFormat(const Result& result, const QString& path);

/// Writes the enabled kernels. JSON keeps their names, rates, offsets, weights, thresholds, preprocessing and raw
/// margins (docs/projects.md); CSV and NPY have only one row of samples per kernel. The result need not be complete.
void exportDictionary(const Result& result, const QString& path);

}  // namespace laglens::project
