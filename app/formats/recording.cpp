#include "app/formats/recording.h"

#include <QDir>
#include <QFileInfo>

#include <array>
#include <charconv>
#include <filesystem>

#include "app/formats/common/text_sanitize.h"
#include "app/formats/filled_recordings.h"
#include "app/formats/readers.h"
#include "app/formats/text/foreign_text.h"
#include "app/formats/unsupported_binary.h"
#include "compute/core/memory.h"
#include "compute/data/default_rate.h"

namespace laglens::formats {
namespace {

/// Ordered from the most to the least specific signature: quiet audio can match a SEG-Y header.
constexpr std::array<FileFormat, 15> kFormats{{
    {isNpy, readNpy},
    {isHdf5, readHdf5},
    {isTdms, readTdms},
    {isMediaFile, readMediaFile},
    {hasAudioSignature, readAudio},
    {startsWithMiniSeed, readMiniSeed},
    {isBinarySac, readBinarySac},
    {isTimeseriesText, readTimeseriesText},
    {isAlphanumericSac, readAlphanumericSac},
    {isPasscalSegy, readPasscalSegy},
    {isSegy, readSegy},
    {isText, readDelimitedText},
    {isSeismicUnix, readSeismicUnix},
    {containsMiniSeed, readMiniSeed},
    {canOpenAsAudio, readAudio},
}};

bool mayHaveFilledGaps(const FileFormat& format) {
    return format.read == readMiniSeed || format.read == readBinarySac || format.read == readAlphanumericSac;
}

Recording readByContent(ByteSource& source, const ReadOptions& options) {
    if (source.size() == 0) throw UnknownFormat("the file is empty");
    if (isArchive(source.head()))
        return readArchivedRecordings(unpackArchive(source.path(), source.readAll()), options);
    for (const FileFormat& format : kFormats) {
        if (!format.matchesContent(source)) continue;
        Recording recording = format.read(source, options);
        recording.mayHaveFilledGaps = mayHaveFilledGaps(format);
        if (recording.mayHaveFilledGaps && recording.locations.empty()) indexLinearRuns(recording);
        return recording;
    }
    rejectContainerFormats(source.head());
    rejectUnsupportedBinary(source.head());
    // A text header may precede binary samples, as in PDAS.
    if (const auto description = describeUnsupportedText(source.head())) throw UnknownFormat(*description);
    throw UnknownFormat(
        "is in no format that laglens reads (audio, miniSEED, SAC, SEG-Y, Seismic Unix, HDF5, TDMS, NPY, or text in "
        "UTF-8 or "
        "UTF-16), or its header is damaged");
}

/// Unlike QDir, includes dangling links and names that are not UTF-8, so that reading can report them.
QStringList listFileNames(const QString& directory) {
    QStringList names;
    std::error_code error;
    for (const auto& entry : std::filesystem::directory_iterator(QFile::encodeName(directory).constData(), error)) {
        const QString name = QFile::decodeName(entry.path().filename().c_str());
        if (!name.startsWith('.') && (entry.is_regular_file(error) || !entry.exists(error))) names << name;
    }
    return names;
}

/// Adds the day files in an SDS archive's YEAR/NET/STA/CHAN.TYPE. `directory` may be its root or any level.
void addSdsDayFiles(QStringList& names, const QDir& directory, const QString& relativePath, int maxDepth) {
    for (const QString& name : QDir(directory.filePath(relativePath)).entryList(QDir::Dirs | QDir::NoDotAndDotDot)) {
        constexpr int kMaxCodeLength = 10;
        if (name.size() > kMaxCodeLength || name != name.toUpper()) continue;
        const QString subdirectory = relativePath + name + '/';
        for (const QString& file : listFileNames(directory.filePath(subdirectory))) {
            const bool isBrokenDirectoryLink =
                maxDepth > 1 && !QFileInfo::exists(directory.filePath(subdirectory + file)) && file == file.toUpper();
            if (isBrokenDirectoryLink || isSdsDayFile(file)) names << subdirectory + file;
        }
        if (maxDepth > 1) addSdsDayFiles(names, directory, subdirectory, maxDepth - 1);
    }
}

}  // namespace

QString makeNaturalSortKey(const QString& name) {
    constexpr int kDigits = 24;
    QString key;
    for (qsizetype begin = 0, end = 0; begin < name.size(); begin = end) {
        while (end < name.size() && name[end].isDigit()) ++end;
        key += end > begin ? name.mid(begin, end - begin).rightJustified(kDigits, '0') : name[end++].toCaseFolded();
    }
    return key;
}

Recording readRecording(ByteSource& source, const ReadOptions& options) {
    Recording recording;
    runWithPathInErrors(source.path(), [&] { recording = readByContent(source, options); });
    recording.path = source.path();
    recording.areNumbered = true;
    const bool hasMultipleTraces = recording.traces.size() > 1;
    const std::string stem = source.stem() + (hasMultipleTraces ? ":" : "");
    for (Index index = 0; Trace& trace : recording.traces) {
        if (!trace.name.empty()) {
            recording.areNumbered = false;
        } else {
            std::array<char, 20> digits;
            trace.name.assign(stem).append(
                digits.data(),
                hasMultipleTraces ? std::to_chars(digits.begin(), digits.end(), index).ptr - digits.data() : 0);
        }
        ++index;
    }
    applyDefaultRate(recording.traces, options.rate, recording.warnings);
    if (options.rate && !recording.times.empty())
        recording.warnings.emplace_back("--rate is ignored, since the file gives the time of each sample");
    for (std::string& warning : recording.warnings) warning = concatText(source.path().toStdString(), ": ", warning);
    return recording;
}

Recording readRecording(const QString& path, const ReadOptions& options) {
    std::unique_ptr<ByteSource> source;
    runWithPathInErrors(path, [&] { source = std::make_unique<ByteSource>(path); });
    return readRecording(*source, options);
}

bool isSdsDayFile(const QString& name) {
    const QStringList fields = name.section('/', -1).split('.');
    return fields.size() == 7 && fields[4].size() == 1 && fields[5].size() == 4 && fields[5].toInt() > 0 &&
           fields[6].size() == 3 && fields[6].toInt() > 0;
}

QStringList listDirectoryFiles(const QString& path) {
    if (!QFileInfo(path).isDir()) return {};
    const QDir directory(path);
    QStringList fileNames = listFileNames(path);
    addSdsDayFiles(fileNames, directory, "", 4);
    std::vector<std::pair<QString, QString>> names;
    constexpr double kBytesPerName = 1500;
    checkFitsInMemory(kBytesPerName * fileNames.size(),
                      "The list of " + formatCount(fileNames.size(), "file") + " in " + path.toStdString(),
                      "Take fewer at a time, such as year by year.");
    for (const QString& name : fileNames) names.emplace_back(makeNaturalSortKey(name), name);
    std::ranges::sort(names);
    QStringList files;
    for (const auto& [key, name] : names) files.append(directory.filePath(name));
    return files;
}

}  // namespace laglens::formats
