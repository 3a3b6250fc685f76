#pragma once

#include <QFile>

#include <unordered_map>

#include "app/cli/directory_watcher.h"

namespace laglens::cli {

/// Publishes each result in a directory exactly once, even if the process crashes, and records which files are
/// processed.
///
/// A result is written to a temporary file, then appended to the journal, then renamed. One that is in the journal but
/// not renamed is renamed at the next start; one that is not in the journal is discarded.
class WatchJournal {
public:
    /// Creates the directory if needed. Throws Error if that fails, or if another process has locked this journal.
    explicit WatchJournal(const std::filesystem::path& outputDirectory);

    /// A hidden subdirectory of the output directory.
    const std::filesystem::path& stateDirectory() const { return m_stateDirectory; }

    bool contains(const FileVersion& file) const;

    /// Where to write the next result.
    std::filesystem::path getTemporaryPath() const;

    enum class Kind { Table, Failure };
    std::filesystem::path getResultPath(const std::string& name, Kind kind) const;

    /// Renames the temporary file to the result of `file`, replacing any earlier one. Throws Error.
    void publish(const FileVersion& file, Kind kind);

private:
    void renameTemporaryFile(const std::string& name, Kind kind) const;

    std::filesystem::path m_outputDirectory;
    std::filesystem::path m_stateDirectory;
    QFile m_file;
    Index m_entryCount = 0;
    std::unordered_map<std::string, FileVersion> m_processedFiles;
};

}  // namespace laglens::cli
