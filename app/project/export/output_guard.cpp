// Which paths an output may be written to.
#include <QDir>
#include <QFileInfo>

#include <algorithm>

#include "app/formats/recording.h"
#include "app/project/export/exports.h"
#include "app/project/export/output_marker.h"
#include "app/project/export/record.h"
#include "app/project/inputs/directory_listing.h"
#include "compute/core/error.h"
#include "compute/core/text_format.h"

namespace laglens::project {
namespace {

bool isInInputDirectory(const QString& path, const QStringList& inputs) {
    const QFileInfo directory(QFileInfo(path).absolutePath());
    return std::ranges::any_of(inputs, [&](const QString& input) {
        const QFileInfo info(input);
        return (info.isDir() ? info : QFileInfo(info.absolutePath())) == directory;
    });
}

/// Returns whether a directory among `inputs` lists the existing output `path` as an input.
bool isDirectoryInput(const QString& path, const QStringList& inputs) {
    const QFileInfo file(path);
    return std::ranges::any_of(inputs, [&](const QString& input) {
        return QFileInfo(input) == QFileInfo(file.absolutePath()) &&
               listDirectory(input).inputs.contains(QDir(input).filePath(file.fileName()));
    });
}

}  // namespace

bool hasRecordingExtension(const QString& path) {
    static const QStringList kExtensions =
        QStringLiteral(
            "3gp m4v mov mp4 "
            "aac aif aifc aiff au bwf caf flac m4a mp2 mp3 nist oga ogg opus rf64 snd sph voc w64 wav wave wma wv "
            "gcf gse gse2 miniseed ms ms3 msd mseed mseed2 mseed3 sac sacxy seed seg2 segd segy sg2 sgy su")
            .split(' ');
    return kExtensions.contains(formats::getExtension(path));
}

bool isFigureOrProject(const QString& path) {
    static const QStringList kExtensions{"png", "svg", "pdf", kProjectSuffix, kCheckpointSuffix};
    return kExtensions.contains(formats::getExtension(path));
}

formats::OutputFile openUnmarkedOutput(const QString& path, const QStringList& inputs, OutputContent content) {
    const bool exists = isRegularFilePath(path) && QFileInfo::exists(path);
    const std::optional<OutputKind> kind = exists ? findOutputKind(path) : std::nullopt;
    QStringList protectedPaths = inputs;
    if (isFigureOrProject(path) || kind == OutputKind::Result || (kind && !isDirectoryInput(path, inputs)))
        protectedPaths.removeIf([](const QString& input) { return QFileInfo(input).isDir(); });
    formats::OutputFile file(path, protectedPaths);
    if (content != OutputContent::Trace && hasRecordingExtension(path)) {
        throw UsageError(concatText(path.toStdString(), ": not written, because .",
                                    formats::getExtension(path).toStdString(),
                                    " is the extension of a recording format; choose another name"));
    }
    if (exists && !kind && containsRecording(path)) {
        throw Error(path.toStdString() +
                    ": not written, because it contains a recording or other data that laglens did not write; choose "
                    "another name, or delete the file");
    }
    return file;
}

formats::OutputFile openOutput(const Document& document, const QString& path, OutputContent content) {
    const QStringList inputs = getAllPaths(document);
    formats::OutputFile file = openUnmarkedOutput(path, inputs, content);
    if (isFigureOrProject(path)) return file;
    file.setCommitCallback([path, inputs, content](int descriptor) {
        const bool isReusable = content != OutputContent::Result && !isInInputDirectory(path, inputs);
        writeOutputMarker(path, descriptor, isReusable ? OutputKind::Reusable : OutputKind::Result);
    });
    return file;
}

void writeOutput(const Document& document, const QString& path, std::string_view bytes, OutputContent content) {
    formats::OutputFile file = openOutput(document, path, content);
    file.write(bytes);
    file.commit();
}

}  // namespace laglens::project
