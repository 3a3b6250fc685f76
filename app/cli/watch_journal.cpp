#include "app/cli/watch_journal.h"

#include <sys/file.h>
#include <unistd.h>

#include "app/formats/common/output_file.h"
#include "compute/core/error.h"
#include "compute/core/text_format.h"

namespace laglens::cli {
namespace {

const char* getResultExtension(WatchJournal::Kind kind) { return kind == WatchJournal::Kind::Table ? "csv" : "error"; }

}  // namespace

// Line format: the result's extension, the file's size, its modification time, and its percent-encoded name.
WatchJournal::WatchJournal(const std::filesystem::path& outputDirectory)
    : m_outputDirectory(outputDirectory),
      m_stateDirectory(outputDirectory / ".laglens-watch"),
      m_file(m_stateDirectory / "journal") {
    std::error_code errorCode;
    std::filesystem::create_directories(m_stateDirectory, errorCode);
    if (errorCode || !m_file.open(QIODevice::ReadWrite | QIODevice::Unbuffered)) {
        throw Error(outputDirectory.string() +
                    ": cannot be written: " + (errorCode ? errorCode.message() : m_file.errorString().toStdString()));
    }
    if (flock(m_file.handle(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        throw Error(outputDirectory.string() + ": another laglens watch writes to this directory");

    QByteArrayList lines = m_file.readAll().split('\n');
    m_file.resize(m_file.size() - lines.takeLast().size());  // Drops an incomplete last line.
    m_file.seek(m_file.size());
    for (const QByteArray& line : lines) {
        const QByteArrayList fields = line.split(' ');
        if (fields.size() != 4)
            throw Error(concatText(m_file.fileName().toStdString(), ": line ", m_entryCount + 1, " is damaged"));
        const std::string name = QByteArray::fromPercentEncoding(fields[3]).toStdString();
        m_processedFiles[name] = {name, fields[1].toLongLong(), fields[2].toLongLong()};
        if (m_entryCount == lines.size() - 1 && std::filesystem::exists(getTemporaryPath()))
            renameTemporaryFile(name, fields[0] == getResultExtension(Kind::Table) ? Kind::Table : Kind::Failure);
        ++m_entryCount;
    }
}

bool WatchJournal::contains(const FileVersion& file) const {
    const auto entry = m_processedFiles.find(file.name);
    return entry != m_processedFiles.end() && entry->second == file;
}

std::filesystem::path WatchJournal::getTemporaryPath() const {
    return m_stateDirectory / concatText("draft-", m_entryCount);
}

std::filesystem::path WatchJournal::getResultPath(const std::string& name, Kind kind) const {
    return formats::appendPathSuffix((m_outputDirectory / name).string(), concatText(".", getResultExtension(kind)));
}

void WatchJournal::publish(const FileVersion& file, Kind kind) {
    const QByteArray name = QByteArray::fromStdString(file.name).toPercentEncoding();
    const std::string line = concatText(getResultExtension(kind), " ", file.byteCount, " ", file.modificationTime, " ",
                                        name.toStdString(), "\n");
    for (std::string_view remaining = line; !remaining.empty();) {
        const Index writtenCount = write(m_file.handle(), remaining.data(), remaining.size());
        if (writtenCount <= 0 || fdatasync(m_file.handle()) != 0)
            throw Error(m_file.fileName().toStdString() + ": cannot be written: " + qt_error_string().toStdString());
        remaining.remove_prefix(writtenCount);
    }
    renameTemporaryFile(file.name, kind);
    m_processedFiles[file.name] = file;
    ++m_entryCount;
}

void WatchJournal::renameTemporaryFile(const std::string& name, Kind kind) const {
    std::error_code errorCode;
    std::filesystem::remove(getResultPath(name, kind == Kind::Table ? Kind::Failure : Kind::Table), errorCode);

    std::filesystem::rename(getTemporaryPath(), getResultPath(name, kind), errorCode);
    if (errorCode) throw Error(getResultPath(name, kind).string() + ": cannot be written: " + errorCode.message());
}

}  // namespace laglens::cli
