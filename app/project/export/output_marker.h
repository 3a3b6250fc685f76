#pragma once

#include <QSet>
#include <QString>

#include <optional>

// Distinguishes the files that laglens wrote from recordings. An output NAME gets a hidden marker file,
// .NAME.laglens-output, with a fingerprint of its content, so a marker does not apply to a file that replaces NAME.
namespace laglens::project {

enum class OutputKind {
    Result,    ///< Never an input of its directory.
    Reusable,  ///< A trace or dictionary. It is an input of its directory only if that contains no recording.
};

/// Writes the marker for `path`, whose future content is readable from `descriptor`. Throws Error.
void writeOutputMarker(const QString& path, int descriptor, OutputKind kind);

/// Returns nothing unless laglens wrote the current content of `path`.
std::optional<OutputKind> findOutputKind(const QString& path);

/// The names of the clips that laglens wrote to `directory`. Clips come by the thousand, so one hidden file lists them
/// in place of a marker for each.
QSet<QString> readClipNames(const QString& directory);
void writeClipNames(const QString& directory, const QSet<QString>& names);

/// Whether the content of the regular file `path` is a recording, including a damaged or unsupported binary one.
/// Reads only the beginning of the file, and does not consult the marker.
bool containsRecording(const QString& path);

}  // namespace laglens::project
