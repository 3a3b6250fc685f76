#include "app/project/runner/part_file.h"

#include <QCryptographicHash>
#include <QFile>
#include <QFileInfo>
#include <QSet>

#include "app/project/inputs/file_set.h"
#include "compute/core/binary_archive.h"

namespace laglens::project {
namespace {

constexpr std::string_view kPartSignature("laglens part\n\0\0\0", 16);

/// Increment the number whenever the serialised layout or the partitioning of a job changes.
constexpr const char* kPartVersion = LAGLENS_VERSION " 5";

QByteArray computeChecksum(std::string_view bytes) {
    return QCryptographicHash::hash(QByteArrayView(bytes.data(), std::ssize(bytes)), QCryptographicHash::Md5);
}

/// Passes the size, the bytes and a checksum of `block` to `write`. MD5 would be slower than computing the stacks in
/// it.
void encodeBlock(std::string_view block, const std::function<void(std::string_view)>& write) {
    const Index size = std::ssize(block);
    const std::size_t checksum = std::hash<std::string_view>()(block);
    write({reinterpret_cast<const char*>(&size), sizeof size});
    write(block);
    write({reinterpret_cast<const char*>(&checksum), sizeof checksum});
}

void transferHeader(BinaryArchive& archive, PartHeader& header, std::string& document) {
    archive(document, header.fingerprint.settingsHash, header.fingerprint.inputsHash, header.shard, header.isFinished);
}

/// Replaces each directory that contains parts by those, which listFiles would omit as outputs.
QStringList expandPartDirectories(const QStringList& paths) {
    QStringList expanded;
    for (const QString& path : paths) {
        QStringList partPaths = formats::listDirectoryFiles(path);
        partPaths.removeIf([](const QString& partPath) {
            QFile file(partPath);
            return file.open(QIODevice::ReadOnly) &&
                   file.read(std::ssize(kPartSignature)).toStdString() != kPartSignature;
        });
        expanded << (partPaths.empty() ? QStringList{path} : partPaths);
    }
    return expanded;
}

std::string formatShard(Shard shard) { return concatText(shard.index, '/', shard.count); }

}  // namespace

Fingerprint Fingerprint::compute(const Result& prepared) {
    Document document = prepared.document;
    document.annotationFiles.clear();  // They do not affect the matches, and may be given at the merge.
    for (const Parameter& parameter : getParameterTable()) {
        if (std::string_view key = parameter.key; key == "backend" || key == "device") document.parameters.reset(key);
    }
    std::string files;
    const QSet<QString> skipped(prepared.files->skipped.begin(), prepared.files->skipped.end());
    for (const ListedFile& file : listFiles(getAllPaths(document), getRecursion(document.parameters))) {
        if (!skipped.contains(file.path))
            files += concatText(QFileInfo(file.path).fileName().toStdString(), '/', file.byteCount, '/',
                                file.modificationTime, '/');
    }
    // A file that only some shards could read would leave a gap in the others, or shift every position.
    for (const UnreadableFile& file : prepared.unreadable) files += "/" + QFileInfo(file.path).fileName().toStdString();
    return {computeChecksum(serializeDocument(document)).toStdString(), computeChecksum(files).toStdString()};
}

std::string Fingerprint::describeDifference(const Fingerprint& other) const {
    if (settingsHash != other.settingsHash) return "the parameters or the paths";
    return inputsHash != other.inputsHash ? "the input files" : "";
}

PartWriter::PartWriter(const QString& path, PartHeader header)
    : m_file(header.isFinished ? openOutput(header.document, path) : openUnmarkedOutput(path, {})) {
    std::string document = serializeDocument(header.document);
    BinaryArchive archive;
    transferHeader(archive, header, document);
    m_file.write(kPartSignature);
    writeBlock(kPartVersion);
    writeBlock(archive.bytes());
}

void PartWriter::writeBlock(std::string_view block) {
    encodeBlock(block, [this](std::string_view bytes) { m_file.write(bytes); });
}

void PartWriter::add(std::string_view block) {
    if (!block.empty()) writeBlock(block);
}

void PartWriter::commit() {
    writeBlock({});
    m_file.commit();
}

PartAppender::PartAppender(const QString& path, std::optional<Index> validSize) : m_file(path) {
    if (validSize && !m_file.resize(*validSize)) throwWriteError();
    if (!m_file.open(QIODevice::Append | QIODevice::Unbuffered)) throwWriteError();
}

void PartAppender::add(std::string_view block) {
    encodeBlock(block, [this](std::string_view bytes) {
        // On a full disk, one write is partial and the next reports the error.
        for (Index count = 0; !bytes.empty(); bytes.remove_prefix(count)) {
            count = m_file.write(bytes.data(), std::ssize(bytes));
            if (count <= 0) throwWriteError();
        }
    });
}

void PartAppender::throwWriteError() const {
    throw Error((m_file.fileName() + ": cannot be written: " + m_file.errorString()).toStdString());
}

PartReader::PartReader(const QString& path) : m_file(path) {
    if (!m_file.open(QIODevice::ReadOnly))
        throwError(m_file.exists() ? "cannot be opened: " + m_file.errorString().toStdString() : "no such file");
    if (m_file.read(kPartSignature.size()).toStdString() != kPartSignature)
        throwError("was not written by laglens --shard");
    if (tryReadBlock() != QByteArray(kPartVersion))
        throwError(m_file.atEnd() ? "is cut short or damaged" : "was written by another version of laglens");
    const std::string bytes = readBlock().toStdString();
    BinaryArchive archive(bytes);
    std::string document;
    transferHeader(archive, m_header, document);
    m_header.document = deserializeDocument(document);
}

std::optional<QByteArray> PartReader::tryReadBlock() {
    Index size = -1;
    m_file.read(reinterpret_cast<char*>(&size), sizeof size);
    if (size < 0 || size > m_file.bytesAvailable()) return {};
    QByteArray block = m_file.read(size);
    std::size_t checksum = 0;
    if (m_file.read(reinterpret_cast<char*>(&checksum), sizeof checksum) != Index{sizeof checksum} ||
        checksum != std::hash<std::string_view>()(std::string_view(block.constData(), block.size())))
        return {};
    return block;
}

QByteArray PartReader::readBlock() {
    std::optional<QByteArray> block = tryReadBlock();
    if (!block) throwError("is cut short or damaged");
    return std::move(*block);
}

Index PartReader::readAppendedBlocks(const std::function<void(std::string_view)>& consume) {
    Index end = m_file.pos();
    while (const std::optional<QByteArray> block = tryReadBlock()) {
        consume(std::string_view(block->constData(), block->size()));
        end = m_file.pos();
    }
    return end;
}

void PartReader::readBlocks(const std::function<void(std::string_view)>& consume) {
    for (QByteArray block; !(block = readBlock()).isEmpty();) consume(std::string_view(block.data(), block.size()));
}

void PartReader::throwError(const std::string& cause) const {
    throw Error(m_file.fileName().toStdString() + ": " + cause);
}

QStringList validateAndSortParts(const QStringList& paths) {
    std::map<Index, QString> pathByShard;
    std::optional<PartHeader> firstHeader;
    QStringList nonexistentPaths;
    for (const ListedFile& file : listFiles(expandPartDirectories(paths))) {
        if (!QFileInfo::exists(file.path)) {
            nonexistentPaths << file.path;
            continue;
        }
        const PartHeader header = PartReader(file.path).header();
        if (!header.isFinished) continue;  // A pattern such as part* also matches checkpoints.
        if (!firstHeader) firstHeader = header;
        const auto throwMismatch = [&](const QString& other, const std::string& message) {
            throw Error(concatText(other.toStdString(), " and ", file.path.toStdString(), message, '.'));
        };
        if (const std::string difference = header.fingerprint.describeDifference(firstHeader->fingerprint);
            !difference.empty())
            throwMismatch(pathByShard.begin()->second, " are parts of different jobs: " + difference + " differ");
        if (header.shard.count != firstHeader->shard.count)
            throwMismatch(pathByShard.begin()->second,
                          concatText(" are of ", firstHeader->shard.count, " and ", header.shard.count, " shards"));
        if (!pathByShard.try_emplace(header.shard.index, file.path).second)
            throwMismatch(pathByShard[header.shard.index], " are both part " + formatShard(header.shard));
    }
    const std::string nonexistentMessage =
        nonexistentPaths.empty() ? "" : " There is no file " + nonexistentPaths.join(", ").toStdString() + '.';
    if (!firstHeader) throw Error("There is no finished part to merge." + nonexistentMessage);

    constexpr Index kMaxListedCount = 20;
    QStringList missing;
    QStringList ordered;
    for (Shard shard{0, firstHeader->shard.count}; shard.index < shard.count && missing.size() < kMaxListedCount;
         ++shard.index) {
        if (pathByShard.contains(shard.index)) {
            ordered << pathByShard[shard.index];
        } else {
            missing << QString::fromStdString(formatShard(shard));
        }
    }
    const Index unlistedCount = firstHeader->shard.count - std::ssize(pathByShard) - missing.size();
    if (!missing.empty()) {
        throw Error(concatText(missing.size() > 1 ? "Parts " : "Part ", missing.join(", ").toStdString(),
                               unlistedCount > 0 ? concatText(" and ", unlistedCount, " more") : "",
                               missing.size() > 1 ? " are" : " is", " missing.", nonexistentMessage));
    }
    if (!nonexistentPaths.empty()) throw Error(nonexistentMessage.substr(1));
    return ordered;
}

}  // namespace laglens::project
