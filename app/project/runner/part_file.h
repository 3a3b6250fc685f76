#pragma once

#include <QFile>

#include "app/formats/common/output_file.h"
#include "app/project/runner/result.h"
#include "compute/core/shard.h"

namespace laglens::project {

/// Hashes that identify a job.
struct Fingerprint {
    std::string settingsHash;  ///< Of the document, without `backend` and `device`.
    std::string inputsHash;    ///< Of its files' names, sizes and times, and of which are unreadable.

    /// `prepared` must have its traces and kernels.
    static Fingerprint compute(const Result& prepared);

    /// Returns what differs, such as "the input files", or "" if nothing does.
    std::string describeDifference(const Fingerprint& other) const;
};

struct PartHeader {
    Document document;
    Fingerprint fingerprint;
    Shard shard;
    bool isFinished = true;  ///< False for the checkpoint of a run that may be resumed.
};

/// Writes a shard's part file or a checkpoint atomically: a header, then non-empty blocks.
class PartWriter {
public:
    PartWriter(const QString& path, PartHeader header);

    void add(std::string_view block);
    void commit();

private:
    void writeBlock(std::string_view block);

    formats::OutputFile m_file;
};

/// Appends blocks to a committed checkpoint. Unlike its other blocks, a torn one is ignored, with all that follow.
class PartAppender {
public:
    /// Truncates the file to `validSize`, if that is given: see PartReader::readAppendedBlocks.
    PartAppender(const QString& path, std::optional<Index> validSize);

    void add(std::string_view block);

private:
    [[noreturn]] void throwWriteError() const;

    QFile m_file;
};

/// Throws Error, with the file's name, if it is not a part file, is damaged, or comes from another version.
class PartReader {
public:
    explicit PartReader(const QString& path);

    const PartHeader& header() const { return m_header; }

    /// May be called only once.
    void readBlocks(const std::function<void(std::string_view)>& consume);

    /// Call after readBlocks. Reads the intact blocks of a PartAppender, and returns the offset of their end.
    Index readAppendedBlocks(const std::function<void(std::string_view)>& consume);

private:
    std::optional<QByteArray> tryReadBlock();
    QByteArray readBlock();
    [[noreturn]] void throwError(const std::string& cause) const;

    QFile m_file;
    PartHeader m_header;
};

/// Returns the paths in shard order. Throws Error unless they are all the parts of one job, each once.
QStringList validateAndSortParts(const QStringList& paths);

}  // namespace laglens::project
