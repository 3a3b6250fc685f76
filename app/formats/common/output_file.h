#pragma once

#include <QString>
#include <QStringList>

#include <functional>
#include <memory>
#include <string_view>

#include "compute/core/error.h"
#include "compute/core/types.h"

class QFileDevice;

namespace laglens::formats {

/// The reader of a pipe has closed it. Thrown only in a process that ignores SIGPIPE.
struct BrokenPipe : Error {
    using Error::Error;
};

/// An atomic output: it is written to a temporary file that commit() renames. Without commit(), an existing file is
/// unchanged. Devices and pipes are written directly. Every failure, including a full disk, throws an Error that names
/// the path. Unbuffered: write large blocks.
class OutputFile {
public:
    /// An empty `path` or `-` is standard output. Throws Error if `path` is one of `inputs`, under any name or link, or
    /// is an input file of a directory in `inputs`.
    explicit OutputFile(const QString& path, const QStringList& inputs = {});
    OutputFile(OutputFile&&) noexcept;
    OutputFile& operator=(OutputFile&&) noexcept;
    ~OutputFile();

    void write(std::string_view bytes);

    /// Sets the offset of the next write. For a pipe, throws Error unless `offset` is the current one.
    void seek(Index offset);
    void commit();

    /// commit() calls `callback` with a readable descriptor of the complete temporary file, before it renames that.
    /// It is not called for devices and pipes.
    void setCommitCallback(std::function<void(int)> callback) { m_commitCallback = std::move(callback); }

private:
    void openTemporary(const QString& path);
    [[noreturn]] void throwWriteError(const QString& cause) const;

    QString m_name;
    QString m_longPath;  ///< The target, if its name is too long to take the temporary file's suffix.
    std::unique_ptr<QFileDevice> m_device;
    std::function<void(int)> m_commitCallback;
    Index m_offset = 0;
};

/// Writes and commits an OutputFile.
void writeFile(const QString& path, std::string_view bytes, const QStringList& inputs = {});

/// Returns `path` + `suffix`. If the file name would exceed the file system's limit, the end of `path` is replaced by
/// `~` and a digest, so that distinct names stay distinct.
std::string appendPathSuffix(const std::string& path, const std::string& suffix);
QString appendPathSuffix(const QString& path, const QString& suffix);

/// In lower case, without the dot.
QString getExtension(const QString& path);

}  // namespace laglens::formats
