#pragma once

#include "app/formats/common/output_file.h"
#include "app/project/document/document.h"

namespace laglens::project {

/// The extension of a scan's checkpoint file.
inline constexpr const char* kCheckpointSuffix = "resume";

/// Returns the path of a result's record: the project file with the parameters that produced it.
QString getRecordPath(const QString& resultPath);

/// Whether the project at getRecordPath(resultPath) was written by saveRecord, and not saved by the user.
bool hasRecord(const QString& resultPath);

/// Whether the extension of `path` is that of an audio, video or seismic format.
bool hasRecordingExtension(const QString& path);

/// Whether the extension of `path` is that of a figure, a project or a checkpoint.
bool isFigureOrProject(const QString& path);

enum class OutputContent { Result, Dictionary, Trace };

/// Opens an output. Throws Error if `path` is one of `inputs` or contains a recording that laglens did not write, and
/// UsageError if it has the extension of a recording format and `content` is not Trace.
formats::OutputFile openUnmarkedOutput(const QString& path, const QStringList& inputs,
                                       OutputContent content = OutputContent::Result);

/// Like openUnmarkedOutput for the document's files. Committing also marks the file as an output (output_marker.h).
formats::OutputFile openOutput(const Document& document, const QString& path,
                               OutputContent content = OutputContent::Result);

/// Writes and commits the file of openOutput.
void writeOutput(const Document& document, const QString& path, std::string_view bytes,
                 OutputContent content = OutputContent::Result);

/// Saves a document as the record of a result, which the next record may replace. A user's project at that path is
/// never lost: it stays if it is equal, and is otherwise copied to a backup, whose path is returned. Throws Error.
std::optional<QString> saveRecord(const Document& document, const QString& resultPath);

}  // namespace laglens::project
