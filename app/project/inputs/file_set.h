#pragma once

#include <map>

#include "app/formats/common/text_sanitize.h"
#include "app/formats/join.h"
#include "app/project/export/record.h"
#include "app/project/inputs/directory_listing.h"
#include "app/project/runner/result.h"
#include "compute/pipeline/stage.h"

namespace laglens::project {

/// A file's metadata at the time when it was listed.
struct ListedFile {
    QString path;
    Index byteCount = 0;
    Index modificationTime = 0;  ///< Nanoseconds
    bool isFromDirectory = false;
    QStringList omittedOutputs;  ///< See DirectoryListing. Set on one file of the directory, which reports them.
    QString subdirectory;  ///< Relative to the listed directory. Empty for a file directly in it, or in an SDS archive.

    bool operator==(const ListedFile&) const = default;
};

/// Expands directories to their input files. A directory without any is kept, so that reading it reports the reason.
std::vector<ListedFile> listFiles(const QStringList& paths, Recursion recursion = Recursion::Never);

/// Uses the parameters `rate` and `layout`.
formats::ReadOptions makeReadOptions(const Parameters& parameters);

/// The traces of a list of files.
struct LoadedTraces {
    struct Source {
        QString path;
        bool isAudio = false;
        bool isSeismic = false;  ///< Its traces are named by seismic ids.

        std::vector<formats::Marker> markers;
        std::string firstName;  ///< Name of the trace that marker times are relative to.
        TimeSpec firstStart;
        Samples times;            ///< See Recording::times.
        std::string stem;         ///< Of the file's name, or of the member's in an archive.
        bool isFibre = false;     ///< See Recording::acquisition.
        Index rowsPerMatrix = 0;  ///< See Recording::rowsPerMatrix.
        QString subdirectory;     ///< See ListedFile.
    };

    Shared<Traces> traces = makeShared(Traces());
    std::vector<Index> sourceIndices;  ///< For each trace, the index of its first file.
    std::vector<std::string> ids;      ///< See Channels::ids. May be empty if no trace has one.
    std::vector<Source> sources;       ///< The members of an archive are one each, with its path.
    std::vector<Station> stations;     ///< From the files' headers, each position once.
    std::vector<UnreadableFile> unreadable;
    QStringList skipped;  ///< Files in directories that are not recordings.
};

enum class LoadMode {
    Eager,          ///< Every file must be readable, and is loaded into memory.
    EagerWithGaps,  ///< For scans. A damaged file in a directory becomes a gap, and is listed as unreadable.
    Lazy,           ///< Any damaged file becomes a gap, and samples are read on demand.
};

/// Reads a list of files, and on later calls only those that are new or have changed.
class FileSet {
public:
    /// Returns the same pointer until the files or the options change.
    Shared<LoadedTraces> load(const std::vector<ListedFile>& files, const formats::ReadOptions& readOptions,
                              formats::JoinMode joining, const RunOptions& options, Warnings& warnings,
                              LoadMode loadMode = LoadMode::Eager);

private:
    struct Entry {
        std::optional<ListedFile> file;  ///< Set once it has been read.
        Shared<formats::Recording> recording;
        std::optional<UnreadableFile> failure;
        bool isUnknownFormat = false;  ///< `failure` is an UnknownFormat.
    };
    using ReadKey = std::tuple<std::optional<double>, formats::Layout, std::string, bool, bool>;

    void readChangedFiles(const std::vector<ListedFile>& files, const formats::ReadOptions& readOptions, bool isLazy,
                          const RunOptions& options);
    LoadedTraces joinRecordings(const std::vector<ListedFile>& files, formats::JoinMode joining, LoadMode loadMode,
                                const RunOptions& options, Warnings& warnings);

    ReadKey m_readKey;
    std::map<QString, Entry> m_entries;
    Cached<std::tuple<std::vector<ListedFile>, ReadKey, formats::JoinMode, LoadMode, bool>, Shared<LoadedTraces>>
        m_joined;
};

/// Applies the parameters `channels`, `common-mode` and `mix`. Throws UsageError if a name in `channels` matches no
/// trace.
Shared<LoadedTraces> selectInputChannels(const Shared<LoadedTraces>& loaded, const Parameters& parameters);

/// The same for kernel files: only audio channels are selected (by index) or mixed, never a dictionary's.
Shared<LoadedTraces> selectKernelChannels(const Shared<LoadedTraces>& loaded, const Parameters& parameters);

/// The same for the files that windows are cut from, whose arrays are treated like those of the inputs.
Shared<LoadedTraces> selectWindowSourceChannels(const Shared<LoadedTraces>& loaded, const Parameters& parameters);

}  // namespace laglens::project
