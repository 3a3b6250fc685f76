#include "app/project/export/output_marker.h"

#include <sys/stat.h>
#include <unistd.h>

#include <QCryptographicHash>
#include <QFile>

#include <algorithm>
#include <array>

#include "app/formats/catalog/annotations.h"
#include "app/formats/readers.h"
#include "app/project/export/record.h"

namespace laglens::project {
namespace {

constexpr const char* kResultKeyword = "result";
constexpr const char* kReusableKeyword = "reusable";
constexpr const char* kClipListName = "/.laglens-clips";
constexpr Index kSignatureByteCount = 4096;

QString getMarkerPath(const QString& path) {
    const qsizetype nameIndex = path.lastIndexOf('/') + 1;
    return formats::appendPathSuffix(path.left(nameIndex) + '.' + path.mid(nameIndex),
                                     QStringLiteral(".laglens-output"));
}

QByteArray readBytesAt(int descriptor, Index offset, Index byteCount) {
    QByteArray bytes(byteCount, Qt::Uninitialized);
    bytes.resize(std::max<Index>(pread(descriptor, bytes.data(), byteCount, offset), 0));
    return bytes;
}

/// The size and a digest of evenly spaced blocks. It survives copying, and its cost is independent of the size.
QByteArray computeFingerprint(int descriptor) {
    constexpr Index kBlockSize = 4096;
    constexpr Index kMaxBlockCount = 64;
    struct stat status{};
    fstat(descriptor, &status);
    const Index size = status.st_size;
    const Index blockCount = std::min(divideRoundingUp(size, kBlockSize), kMaxBlockCount);
    QCryptographicHash hash(QCryptographicHash::Sha256);
    for (Index index = 0; index < blockCount; ++index) {
        const Index offset = index == 0 ? 0 : (size - kBlockSize) * index / (blockCount - 1);
        hash.addData(readBytesAt(descriptor, offset, kBlockSize));
    }
    return QByteArray::number(qlonglong{size}) + '-' + hash.result().toHex();
}

/// Returns the marker's line `KIND FINGERPRINT` that matches the content of `path`, or an empty array.
QByteArray findMarkerLine(const QString& path) {
    QFile marker(getMarkerPath(path));
    QFile file(path);
    if (!marker.open(QIODevice::ReadOnly) || !file.open(QIODevice::ReadOnly)) return {};
    const QByteArray suffix = ' ' + computeFingerprint(file.handle());
    for (const QByteArray& line : marker.read(kSignatureByteCount).split('\n')) {
        if (line.endsWith(suffix)) return line;
    }
    return {};
}

/// A square matrix has the header `trace,NAME,...`, and its first row starts with the same NAME.
bool hasMatrixHeader(const QByteArray& head) {
    if (!head.startsWith("trace,")) return false;
    const QByteArrayList lines = head.split('\n');
    const QByteArray firstName = lines.front().split(',').at(1);
    bool isNumber = false;
    firstName.toDouble(&isNumber);
    return !isNumber && lines.value(1).startsWith(firstName + ',');
}

/// Identifies a result table without a marker, such as one that the shell redirected to a file.
bool hasResultTableHeader(const QByteArray& head) {
    static constexpr std::array kHeaderPrefixes{"kernel,trace,sample,time_s,",
                                                "query,rank,entry,shift,",
                                                "first,second,lag_samples,",
                                                "first,second,score,among",
                                                "atom,kernel,sample,",
                                                "item,family,family_size,",
                                                "trace,time_s,sigma_s,",
                                                "reference,recording,sample,",
                                                "event1,event2,trace,phase,",
                                                "step,left,right,distance,size",
                                                "file,trace,start_utc,rate_hz,",
                                                "first,second,utc,",
                                                "utc,dv_v,score,"};
    return std::ranges::any_of(kHeaderPrefixes, [&](const char* prefix) { return head.startsWith(prefix); }) ||
           hasMatrixHeader(head);
}

/// NpyWriter, unlike NumPy, ends the shape with a comma and a space.
bool hasNpyWriterHeader(const QByteArray& head) {
    return head.startsWith("\x93NUMPY") && head.left(kSignatureByteCount).contains(", ), }");
}

/// Identifies a result that has a record but no marker: one of `watch`, or of a version without markers.
bool isRecordedResult(const QString& path, const QByteArray& head) {
    return hasResultTableHeader(head) || !containsRecording(path);
}

bool parsesAsRecording(const QString& path, std::string_view text) {
    try {
        if (formats::parseAnnotations(path, text)) return false;
    } catch (const Error&) {
        return false;
    }
    try {
        formats::ByteSource source(path, text);
        formats::readRecording(source, {});
    } catch (const formats::UnknownFormat&) {
        return false;
    } catch (const Error&) {
        return true;  // The format is recognised, but the file is damaged or needs an option.
    }
    return true;
}

}  // namespace

void writeOutputMarker(const QString& path, int descriptor, OutputKind kind) {
    const bool isCsvTable =
        formats::getExtension(path) == "csv" && hasResultTableHeader(readBytesAt(descriptor, 0, kSignatureByteCount));
    if (isCsvTable) return;
    const QByteArray line =
        (kind == OutputKind::Result ? kResultKeyword : kReusableKeyword) + (' ' + computeFingerprint(descriptor));
    QByteArray text = line + '\n';
    // The previous output stays marked, in case the process ends before it is replaced.
    if (const QByteArray previousLine = findMarkerLine(path); !previousLine.isEmpty() && previousLine != line)
        text += previousLine + '\n';
    formats::writeFile(getMarkerPath(path), text.toStdString());
}

std::optional<OutputKind> findOutputKind(const QString& path) {
    if (const QByteArray line = findMarkerLine(path); !line.isEmpty())
        return line.startsWith(kReusableKeyword) ? OutputKind::Reusable : OutputKind::Result;
    const QString extension = formats::getExtension(path);
    const bool isRecorded = hasRecord(path);
    if (!isRecorded && extension != "csv" && extension != "tsv" && extension != "txt") return {};
    QFile file(path);
    if (!file.open(QIODevice::ReadOnly)) return {};
    const QByteArray head = readBytesAt(file.handle(), 0, kSignatureByteCount);
    if (isRecorded ? isRecordedResult(path, head) : hasResultTableHeader(head)) return OutputKind::Result;
    return {};
}

QSet<QString> readClipNames(const QString& directory) {
    QFile file(directory + kClipListName);
    if (!file.open(QIODevice::ReadOnly)) return {};
    const QStringList names = QString::fromUtf8(file.readAll()).split('\n', Qt::SkipEmptyParts);
    return {names.begin(), names.end()};
}

void writeClipNames(const QString& directory, const QSet<QString>& names) {
    QStringList sortedNames = names.values();
    sortedNames.sort();
    formats::writeFile(directory + kClipListName, sortedNames.join('\n').toStdString() + '\n');
}

bool containsRecording(const QString& path) {
    constexpr Index kHeadByteCount = 256 << 10;
    QFile file(path);
    if (!file.open(QIODevice::ReadOnly)) return file.size() > 0;
    QByteArray head = file.read(kHeadByteCount);
    // Figures, shard parts, and JSON or XML documents.
    static constexpr std::array kOtherSignatures{"\x89PNG", "%PDF", "laglens part", "{\n", "{\"", "<?xml"};
    const auto matchesHead = [&](const char* signature) { return head.startsWith(signature); };
    if (head.isEmpty() || std::ranges::any_of(kOtherSignatures, matchesHead) || hasResultTableHeader(head) ||
        hasNpyWriterHeader(head))
        return false;
    if (!formats::isText(formats::ByteSource(path, {head.constData(), static_cast<std::size_t>(head.size())})))
        return true;
    if (!file.atEnd() && head.contains('\n')) head.truncate(head.lastIndexOf('\n') + 1);
    return parsesAsRecording(path, {head.constData(), static_cast<std::size_t>(head.size())});
}

}  // namespace laglens::project
