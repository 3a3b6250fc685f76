#pragma once

#include <QFile>
#include <QString>

#include <memory>
#include <string>
#include <string_view>

#include "compute/core/types.h"

namespace laglens::formats {

/// The bytes of an input: a file, a pipe or memory. They are copied and not mapped, so that a file that shrinks while
/// it is read is an Error and no crash. Errors give the cause without the path.
class ByteSource {
public:
    /// With Head::Unread, only readAt is usable.
    enum class Head { Read, Unread };

    explicit ByteSource(const QString& path, Head head = Head::Read);
    ByteSource(const QString& path, std::string_view bytes);

    const QString& path() const { return m_path; }
    std::string stem() const;
    Index size() const { return m_size; }

    /// The first 256 KiB at most, for format detection.
    std::string_view head() const {
        return {static_cast<const char*>(m_memory.get()), std::min(m_loadedSize, kHeadSize)};
    }

    /// Loads the whole file, aligned for any number type. Invalidates earlier views from head().
    std::string_view readAll();

    /// Returns the bytes of a pipe or of memory. Empty for a file that can be opened again by its path.
    std::string_view getMemoryImage() const;

    /// Keeps the result of readAll() alive.
    std::shared_ptr<const void> owner() const { return m_memory; }

    /// Copies up to `count` bytes without loading the rest, and returns how many. Safe from several threads.
    Index readAt(Index offset, char* out, Index count) const;

private:
    static constexpr std::size_t kHeadSize = 256 << 10;

    void assignBytes(std::string_view bytes);
    void load(Index count);

    QString m_path;
    QFile m_file;
    Index m_size = 0;
    std::shared_ptr<void> m_memory;
    std::size_t m_loadedSize = 0;
};

}  // namespace laglens::formats
