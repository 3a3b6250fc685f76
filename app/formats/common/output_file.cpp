#include "app/formats/common/output_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <QCryptographicHash>
#include <QDir>
#include <QFileInfo>
#include <QSaveFile>

#include <cerrno>
#include <climits>
#include <cstdio>

#include "app/formats/common/text_sanitize.h"
#include "app/formats/recording.h"
#include "compute/core/error.h"

namespace laglens::formats {
namespace {

constexpr QIODevice::OpenMode kWriteMode = QIODevice::WriteOnly | QIODevice::Unbuffered;

void throwIfOutputIsInput(const QString& name, const struct stat& output, const QStringList& inputs) {
    for (const QString& input : inputs) {
        struct stat status{};
        if (stat(QFile::encodeName(input), &status) != 0) continue;
        if (status.st_dev == output.st_dev && status.st_ino == output.st_ino) {
            throw Error(concatText(name.toStdString(), ": not written, because it is the input ", input.toStdString(),
                                   "; choose another name"));
        }
        // An empty file, such as one that the shell has just created for standard output, is no recording.
        if (S_ISDIR(status.st_mode) && output.st_size > 0)
            throwIfOutputIsInput(name, output, listDirectoryFiles(input));
    }
}

}  // namespace

OutputFile::OutputFile(const QString& path, const QStringList& inputs) {
    const bool isStandardOutput = path.isEmpty() || path == "-" || path == "/dev/stdout";
    m_name = isStandardOutput ? "standard output" : path;
    struct stat status{};
    const bool exists =
        (isStandardOutput ? fstat(STDOUT_FILENO, &status) : stat(QFile::encodeName(path), &status)) == 0;
    if (!exists && errno == ENAMETOOLONG) throwWriteError(qt_error_string());
    if (exists && S_ISREG(status.st_mode)) throwIfOutputIsInput(m_name, status, inputs);
    if (exists && S_ISDIR(status.st_mode))
        throw Error(m_name.toStdString() + ": is a directory, where a file's name is needed");
    if (!isStandardOutput && !exists && !QFileInfo(path).dir().exists())
        throwWriteError("its directory does not exist");

    // A descriptor that the shell opened may be a regular file, which must be neither replaced nor emptied.
    const bool isDescriptor = path == "/dev/stderr" || path.startsWith("/dev/fd/") || path.startsWith("/proc/self/fd/");
    if (!isStandardOutput && !isDescriptor && (!exists || S_ISREG(status.st_mode))) {
        openTemporary(exists ? QFileInfo(path).canonicalFilePath() : path);
        return;
    }
    std::fflush(stdout);
    const int handle =
        isStandardOutput ? STDOUT_FILENO : open(QFile::encodeName(path), O_WRONLY | O_APPEND | O_CLOEXEC);
    auto file = std::make_unique<QFile>();
    if (handle < 0 ||
        !file->open(handle, kWriteMode, isStandardOutput ? QFile::DontCloseHandle : QFile::AutoCloseHandle))
        throwWriteError(qt_error_string());
    m_device = std::move(file);
}

void OutputFile::openTemporary(const QString& path) {
    const QString temporarySuffix = ".XXXXXX";
    const QString shortenedPath = appendPathSuffix(path, temporarySuffix).chopped(temporarySuffix.size());
    m_device = std::make_unique<QSaveFile>(shortenedPath);
    if (!m_device->open(kWriteMode)) throwWriteError(m_device->errorString());
    if (shortenedPath == path) return;
    m_longPath = path;
    if (!QFile::exists(path)) return;
    if (!QFileInfo(path).isWritable()) throwWriteError(qt_error_string(EACCES));
    m_device->setPermissions(QFile::permissions(path));
}

OutputFile::OutputFile(OutputFile&&) noexcept = default;
OutputFile& OutputFile::operator=(OutputFile&&) noexcept = default;
OutputFile::~OutputFile() = default;

void OutputFile::write(std::string_view bytes) {
    constexpr Index kWritebackBytes = 8 << 20;
    while (!bytes.empty()) {
        // On a full disk, one write is partial and the next reports the error.
        const Index written = m_device->write(bytes.data(), std::min<Index>(std::ssize(bytes), kWritebackBytes));
        if (written < 0 && errno == EPIPE) throw BrokenPipe(m_name.toStdString() + ": the pipe is closed");
        if (written <= 0) throwWriteError(m_device->errorString());
        // The disk works during the next write, which shortens the sync in commit(). That also reports any failure.
        if (written == kWritebackBytes) sync_file_range(m_device->handle(), m_offset, written, SYNC_FILE_RANGE_WRITE);
        bytes.remove_prefix(written);
        m_offset += written;
    }
}

void OutputFile::seek(Index offset) {
    if (offset == m_offset || m_name == "/dev/null") return;
    if (qobject_cast<QSaveFile*>(m_device.get()) == nullptr) {
        throw Error(m_name.toStdString() + ": this output is written out of order, so it needs a file and not a pipe");
    }
    if (!m_device->seek(offset)) throwWriteError(m_device->errorString());
    m_offset = offset;
}

void OutputFile::commit() {
    auto* temporary = qobject_cast<QSaveFile*>(m_device.get());
    // QSaveFile ignores a failed sync, and a network file system may report a full disk only then.
    if (temporary != nullptr && fdatasync(temporary->handle()) != 0 && errno != EINVAL && errno != EOPNOTSUPP)
        throwWriteError(qt_error_string());
    if (temporary != nullptr && m_commitCallback) m_commitCallback(temporary->handle());
    if (!(temporary != nullptr ? temporary->commit() : m_device->flush())) throwWriteError(m_device->errorString());
    if (m_longPath.isEmpty() ||
        std::rename(QFile::encodeName(m_device->fileName()), QFile::encodeName(m_longPath)) == 0)
        return;
    const QString cause = qt_error_string();
    QFile::remove(m_device->fileName());
    throwWriteError(cause);
}

void OutputFile::throwWriteError(const QString& cause) const {
    throw Error((m_name + ": cannot be written: " + cause).toStdString());
}

void writeFile(const QString& path, std::string_view bytes, const QStringList& inputs) {
    OutputFile file(path, inputs);
    file.write(bytes);
    file.commit();
}

std::string appendPathSuffix(const std::string& path, const std::string& suffix) {
    constexpr std::size_t kPortableNameLength = 128;
    const std::size_t nameStart = path.rfind('/') + 1;
    if (path.size() - nameStart + suffix.size() <= kPortableNameLength) return path + suffix;
    const Index nameLimit = pathconf((path.substr(0, nameStart) + '.').c_str(), _PC_NAME_MAX);
    const Index maxNameLength = (nameLimit > 0 ? std::min<Index>(nameLimit, NAME_MAX) : NAME_MAX) - std::ssize(suffix);
    const QByteArray name = QByteArray::fromStdString(path.substr(nameStart));
    if (name.size() <= maxNameLength) return path + suffix;

    const QByteArray digest = '~' + QCryptographicHash::hash(name, QCryptographicHash::Sha256).toHex().left(12);
    Index prefixLength = std::max<Index>(maxNameLength - digest.size(), 0);
    while (prefixLength > 0 && (name.at(prefixLength) & 0xc0) == 0x80) --prefixLength;  // Within a character of UTF-8.
    return path.substr(0, nameStart + prefixLength) + digest.toStdString() + suffix;
}

QString appendPathSuffix(const QString& path, const QString& suffix) {
    return QString::fromStdString(appendPathSuffix(path.toStdString(), suffix.toStdString()));
}

QString getExtension(const QString& path) { return QFileInfo(path).suffix().toLower(); }

}  // namespace laglens::formats
