#pragma once

#include <QString>

#include <optional>

namespace laglens::formats {

/// Whether a file that lies beside audio files is a table about them, such as labels, detections or a recorder's log,
/// and not a signal. `rate` is that of its first trace, if it was read and has one. Reads only the start of the file.
bool isAudioSidecar(const QString& path, std::optional<double> rate);

/// Whether the start of the file is text. False if it cannot be read.
bool isTextFile(const QString& path);

}  // namespace laglens::formats
