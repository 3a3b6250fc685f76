#include "app/formats/common/source.h"

#include <unistd.h>

#include <QFileInfo>

#include <cerrno>

#include "app/formats/common/buffer.h"
#include "compute/core/error.h"

namespace laglens::formats {
namespace {

std::string readToEnd(QFile& stream) {
    constexpr std::size_t kMaxStreamSize = std::size_t{4} << 30;
    std::string bytes;
    std::string chunk(1 << 16, '\0');
    while (const Index count = stream.read(chunk.data(), std::ssize(chunk))) {
        if (count < 0) throw Error("cannot be read: " + stream.errorString().toStdString());
        if (bytes.size() >= kMaxStreamSize) throw Error("a pipe may hold up to 4 GB; save it to a file first");
        bytes.append(chunk, 0, count);
    }
    return bytes;
}

}  // namespace

ByteSource::ByteSource(const QString& path, Head head) : m_path(path), m_file(path) {
    if (!m_file.open(QIODevice::ReadOnly | QIODevice::Unbuffered)) {
        const QFileInfo file(path);
        if (file.isDir())
            throw Error(file.isReadable() ? "is a directory with no files to read directly in it"
                                          : "the directory cannot be opened");
        if (file.exists()) throw Error("cannot be opened: " + m_file.errorString().toStdString());
        if (file.isSymLink()) throw Error("is a link to a file that is gone");
        throw Error(path.contains(QChar::ReplacementCharacter) ? "its name is not UTF-8; rename it" : "no such file");
    }
    if (m_file.isSequential()) {
        // Devices that can seek, such as /dev/zero, have no end.
        if (lseek(m_file.handle(), 0, SEEK_CUR) >= 0) throw Error("is a device, where a file is needed");
        assignBytes(readToEnd(m_file));
        return;
    }
    m_size = m_file.size();
    if (head == Head::Read) load(std::min<Index>(m_size, kHeadSize));
}

ByteSource::ByteSource(const QString& path, std::string_view bytes) : m_path(path) { assignBytes(bytes); }

std::string ByteSource::stem() const {
    const QFileInfo file(m_path);
    return (file.completeBaseName().isEmpty() ? file.fileName() : file.completeBaseName()).toStdString();
}

std::string_view ByteSource::readAll() {
    if (m_loadedSize < m_size) load(m_size);
    return {static_cast<const char*>(m_memory.get()), m_loadedSize};
}

std::string_view ByteSource::getMemoryImage() const {
    if (m_file.isOpen() && !m_file.isSequential()) return {};
    return {static_cast<const char*>(m_memory.get()), m_loadedSize};
}

Index ByteSource::readAt(Index offset, char* out, Index count) const {
    if (offset < 0 || offset >= m_size || count <= 0) return 0;
    count = std::min(count, m_size - offset);
    if (offset + count <= m_loadedSize) {
        std::copy_n(static_cast<const char*>(m_memory.get()) + offset, count, out);
        return count;
    }
    Index totalRead = 0;
    while (totalRead < count) {
        const Index bytesRead = pread(m_file.handle(), out + totalRead, count - totalRead, offset + totalRead);
        if (bytesRead < 0 && errno == EINTR) continue;
        if (bytesRead <= 0) break;
        totalRead += bytesRead;
    }
    return totalRead;
}

void ByteSource::assignBytes(std::string_view bytes) {
    m_memory = allocateBytes(std::ssize(bytes));
    std::copy(bytes.begin(), bytes.end(), static_cast<char*>(m_memory.get()));
    m_size = m_loadedSize = bytes.size();
}

void ByteSource::load(Index count) {
    constexpr Index kBatchSize = 4 << 20;
    const auto memory = allocateBytes(count);
    runInParallel(divideRoundingUp(count, kBatchSize), [&](Index batch) {
        const Index offset = batch * kBatchSize;
        const Index batchSize = std::min(kBatchSize, count - offset);
        if (readAt(offset, static_cast<char*>(memory.get()) + offset, batchSize) != batchSize) {
            throw Error("could not be read to its end: it has just changed, or the disk has failed");
        }
    });
    m_memory = memory;
    m_loadedSize = count;
}

}  // namespace laglens::formats
