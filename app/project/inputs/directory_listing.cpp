#include "app/project/inputs/directory_listing.h"

#include <QDir>
#include <QFileInfo>
#include <QSet>

#include <algorithm>
#include <filesystem>
#include <optional>

#include "app/formats/readers.h"
#include "app/formats/sidecar.h"
#include "app/project/document/dictionary_file.h"
#include "app/project/export/output_marker.h"
#include "app/project/export/record.h"

namespace laglens::project {
namespace {

/// Without hidden directories, and those that operating systems and file servers create on a memory card or a share.
QStringList listSubdirectories(const QString& directory) {
    static const QStringList kSystemNames{"$RECYCLE.BIN", "System Volume Information", "__MACOSX", "@eaDir",
                                          "lost+found"};
    QStringList paths;
    std::error_code error;
    for (const auto& entry : std::filesystem::directory_iterator(QFile::encodeName(directory).constData(), error)) {
        if (!entry.is_directory(error)) continue;
        const QString name = QFile::decodeName(entry.path().filename().c_str());
        if (!name.startsWith('.') && !kSystemNames.contains(name)) paths << QDir(directory).filePath(name);
    }
    std::ranges::sort(paths, {},
                      [](const QString& path) { return std::pair(formats::makeNaturalSortKey(path), path); });
    return paths;
}

/// Appends the files of listDirectoryFiles. With `isTopLevel`, clips count as reusable outputs; otherwise as results.
void appendDirectoryFiles(DirectoryListing& listing, const QString& directory, bool isTopLevel) {
    const QSet<QString> clipNames = readClipNames(directory);
    for (const QString& path : formats::listDirectoryFiles(directory)) {
        const bool isClip = !clipNames.isEmpty() && clipNames.contains(path.section('/', -1));
        if (isFigureOrProject(path) || (isClip && !isTopLevel)) continue;
        const std::optional<OutputKind> kind = isClip ? OutputKind::Reusable : findOutputKind(path);
        if (kind != OutputKind::Result) (kind ? listing.omittedOutputs : listing.inputs) << path;
    }
}

void appendSubdirectoryFiles(DirectoryListing& listing, const QStringList& subdirectories, QSet<QString>& visited) {
    for (const QString& subdirectory : subdirectories) {
        const QFileInfo info(subdirectory);
        // Reading it as a file reports the cause.
        if (!info.isReadable()) {
            listing.inputs << subdirectory;
            continue;
        }
        const QString canonicalPath = info.canonicalFilePath();
        if (visited.contains(canonicalPath)) continue;
        visited.insert(canonicalPath);
        appendDirectoryFiles(listing, subdirectory, false);
        appendSubdirectoryFiles(listing, listSubdirectories(subdirectory), visited);
    }
}

/// In ascending order of the evidence that a file's directory is meant by itself.
enum class FileRole { Unrelated, AudioSidecar, Signal };

/// Reads only the start of a text file, and only the headers of a binary one.
FileRole classifyFile(const QString& path) {
    if (hasRecordingExtension(path) || formats::isSdsDayFile(path)) return FileRole::Signal;
    std::optional<double> rate;
    try {
        if (isDictionaryFile(path))
            return readDictionary(path).entries.empty() ? FileRole::Unrelated : FileRole::Signal;
        formats::ByteSource source(path);
        const std::string_view head = source.head();
        // Office documents are ZIP files too.
        if (formats::isArchive(head))
            return head.substr(0, 256).contains(".xml") || head.substr(0, 256).contains("mimetype")
                       ? FileRole::Unrelated
                       : FileRole::Signal;
        formats::ByteSource wholeLines(path,
                                       std::ssize(head) < source.size() ? head.substr(0, head.rfind('\n')) : head);
        const formats::Recording recording =
            formats::readRecording(formats::isText(source) ? wholeLines : source, {.forIndex = true});
        if (!recording.traces.empty()) rate = recording.traces.front().rate;
    } catch (const formats::UnknownFormat&) {
        return FileRole::Unrelated;
    } catch (const Error&) {
        if (isDictionaryFile(path)) return FileRole::Unrelated;
    }
    return formats::isAudioSidecar(path, rate) ? FileRole::AudioSidecar : FileRole::Signal;
}

FileRole findStrongestRole(const QStringList& paths) {
    FileRole role = FileRole::Unrelated;
    for (auto path = paths.begin(); path != paths.end() && role != FileRole::Signal; ++path)
        role = std::max(role, classifyFile(*path));
    return role;
}

DirectoryListing listWithSubdirectories(DirectoryListing listing, const QString& directory, Recursion recursion) {
    const QStringList subdirectories = listSubdirectories(directory);
    if (subdirectories.isEmpty()) return listing;
    const FileRole role = recursion == Recursion::Always ? FileRole::Unrelated : findStrongestRole(listing.inputs);
    if (role == FileRole::Signal) return listing;
    DirectoryListing recursiveListing = listing;
    QSet<QString> visited{QFileInfo(directory).canonicalFilePath()};
    appendSubdirectoryFiles(recursiveListing, subdirectories, visited);
    recursiveListing.inputs.removeDuplicates();  // Each level of an SDS archive lists its day files.
    // A table that resembles a sidecar is a signal unless there are recordings for it to describe.
    const bool isImplied = role == FileRole::Unrelated ||
                           std::ranges::any_of(std::as_const(recursiveListing.inputs), hasRecordingExtension);
    return isImplied ? recursiveListing : listing;
}

}  // namespace

DirectoryListing listDirectory(const QString& directory, Recursion recursion) {
    DirectoryListing listing;
    if (!QFileInfo(directory).isDir()) return listing;
    appendDirectoryFiles(listing, directory, true);
    if (recursion != Recursion::Never) listing = listWithSubdirectories(std::move(listing), directory, recursion);
    if (listing.omittedOutputs.empty() || std::ranges::any_of(listing.inputs, containsRecording)) return listing;
    return {.inputs = listing.omittedOutputs + listing.inputs};
}

QString getSubdirectory(const QString& directory, const QString& path) {
    const QString relativePath = path.mid(QDir(directory).filePath("x").size() - 1);
    const qsizetype separator = relativePath.lastIndexOf('/');
    return separator < 0 || formats::isSdsDayFile(path) ? QString() : relativePath.left(separator);
}

}  // namespace laglens::project
