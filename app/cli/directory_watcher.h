#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "compute/core/types.h"

namespace laglens::cli {

/// Identifies one version of a file. `name` holds raw bytes, in any encoding.
struct FileVersion {
    std::string name;
    Index byteCount = 0;
    Index modificationTime = 0;  ///< Nanoseconds

    bool operator==(const FileVersion&) const = default;
};

/// Reports which files of a directory are complete: no local process has one open for writing, and it was renamed into
/// the directory or is unchanged for `debounceSeconds`. Subdirectories, hidden files and partial downloads are ignored.
class DirectoryWatcher {
public:
    using Clock = std::chrono::steady_clock;

    /// Throws Error if `directory` is not a directory.
    DirectoryWatcher(std::filesystem::path directory, double debounceSeconds);
    DirectoryWatcher(const DirectoryWatcher&) = delete;
    DirectoryWatcher& operator=(const DirectoryWatcher&) = delete;
    ~DirectoryWatcher();

    /// Returns the complete files that satisfy `predicate`, oldest first. Throws Error if the directory cannot be
    /// listed.
    std::vector<FileVersion> listCompleteFiles(const std::function<bool(const FileVersion&)>& predicate);

    /// Returns whether the last listCompleteFiles saw a matching file whose debounce interval had not elapsed.
    bool hasPendingFiles() const { return m_hasPendingFiles; }

    /// Blocks until a file is renamed into the directory or the poll interval elapses.
    void waitForNextPoll();

    /// Returns nullopt unless `name` is a regular file.
    std::optional<FileVersion> getFileVersion(const std::string& name) const;

private:
    struct Observation {
        FileVersion version;
        Clock::time_point debounceDeadline;
    };

    void readRenameEvents();

    std::filesystem::path m_directory;
    Clock::duration m_debounceInterval;
    Clock::duration m_listingTime{};
    std::map<std::string, Observation> m_observations;
    bool m_hasPendingFiles = false;
    int m_inotifyDescriptor;  ///< Only reduces latency: it gets no events from other hosts.
};

}  // namespace laglens::cli
