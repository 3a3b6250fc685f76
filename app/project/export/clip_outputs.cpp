// Writes an audio file for each match of a scan.
#include <QDir>
#include <QFileInfo>

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "app/formats/audio/wav_writer.h"
#include "app/project/export/exports.h"
#include "app/project/export/match_summary.h"
#include "app/project/export/output_marker.h"
#include "app/project/export/output_writers.h"
#include "app/project/inputs/file_set.h"
#include "compute/data/recorder_metadata.h"
#include "compute/pipeline/batches.h"

namespace laglens::project {
namespace {

struct MatchClip {
    Index source = 0;  ///< Index in LoadedTraces::sources.
    std::vector<const Trace*> channels;
    Range positions;
    QString fileName;
};

/// Returns `text` with only letters, digits and `_+-.`, and starting with a letter or digit, which every file system
/// and shell accepts.
QString makeSafeNamePart(std::string_view text) {
    constexpr qsizetype kMaxByteCount = 64;
    QString part;
    for (const QChar character :
         QString::fromUtf8(text.data(), std::ssize(text)).normalized(QString::NormalizationForm_C)) {
        const bool isSafe =
            character.isLetterOrNumber() || (!part.isEmpty() && QStringLiteral("-+.").contains(character));
        if (isSafe || !(part.isEmpty() || part.endsWith('_'))) part += isSafe ? character : QChar('_');
    }
    if (part.endsWith('_')) part.chop(1);
    // The end of a recording's name has its date.
    while (part.toUtf8().size() > kMaxByteCount) part.remove(part.size() / 3, 1);
    return part;
}

double getKernelSeconds(const Kernel& kernel, double rate) {
    const double firstOffset = std::ranges::min(kernel.channels, {}, &KernelChannel::offset).offset;
    double seconds = 0;
    for (const KernelChannel& channel : kernel.channels)
        seconds = std::max(seconds, channel.offset - firstOffset + channel.waveform.size() / rate);
    return seconds;
}

/// Lists the clips of the matches that are not rejected, by recording and time. Each has the raw samples of all
/// channels of an audio file, or of the match's trace in any other file.
std::vector<MatchClip> listMatchClips(const Result& result) {
    const double margin = *getEffectiveParameters(result).number("clip-margin");
    const LoadedTraces& files = *result.files;
    std::vector<std::vector<const Trace*>> audioChannels(files.sources.size());
    for (std::size_t trace = 0; trace < files.sourceIndices.size(); ++trace) {
        const Index source = files.sourceIndices[trace];
        if (files.sources[source].isAudio) audioChannels[source].push_back(&(*files.traces)[trace]);
    }
    const std::vector<Detection>& detections = result.get<ScanOutput>()->detections;
    std::vector<MatchClip> clips;
    std::unordered_map<QString, Index> useCounts;  // Case-folded, for FAT and other case-insensitive file systems.
    for (Index row = 0; row < std::ssize(detections); ++row) {
        const Detection& detection = detections[row];
        const Trace& trace = (*result.traces)[detection.trace];
        const Index source = result.inputs->sourceIndices[detection.trace];
        const bool isAudio = !audioChannels[source].empty();
        const double start = trace.secondsAt(detection.peak.position + double{detection.peak.offset});
        QStringList nameParts{makeSafeNamePart(result.kernels->entry(detection.kernel).className),
                              makeSafeNamePart(getSite(trace)),
                              makeSafeNamePart(isAudio ? files.sources[source].stem : trace.name),
                              QString::number(std::max(start, 0.0), 'f', 3) + 's'};
        nameParts.removeAll(QString());
        QString name = nameParts.join('_');
        // Rejected matches take a number too, so that a review renames no clip.
        if (const Index useCount = ++useCounts[name.toCaseFolded()]; useCount > 1)
            name += '_' + QString::number(useCount);
        if (isMatchRejected(result, row)) continue;

        MatchClip& clip = clips.emplace_back(
            MatchClip{source,
                      isAudio ? audioChannels[source] : std::vector{&(*result.rawTraces)[detection.trace]},
                      {},
                      name + ".wav"});
        const Trace& raw = *clip.channels.front();
        const double begin = trace.secondsAt(detection.peak.position);
        const double end =
            begin + getKernelSeconds(result.kernels->dictionary[detection.kernel], trace.rate.value_or(1));
        clip.positions = Range{std::llround(raw.positionAt(begin - margin)), std::llround(raw.positionAt(end + margin))}
                             .intersection({0, raw.length()});
    }
    std::ranges::sort(clips, {}, [](const MatchClip& clip) { return std::pair(clip.source, clip.positions.begin); });
    return clips;
}

void writeClip(const MatchClip& clip, const QString& path) {
    std::vector<Samples> channels;
    channels.reserve(clip.channels.size());
    for (const Trace* channel : clip.channels) channels.push_back(channel->samplesIn(clip.positions));
    const Trace& first = *clip.channels.front();
    // Without a timestamp, the recording's date in the clip's name would be read as the clip's start.
    RecorderMetadata metadata = first.recorder ? *first.recorder : RecorderMetadata();
    metadata.start = getRecordedTimeAt(first, clip.positions.begin);
    formats::OutputFile file(path);
    formats::writeWav(file, channels, first.rate.value_or(0), metadata);
    file.commit();
}

}  // namespace

void checkClipRates(const Result& prepared, const QString& /*path*/) {
    for (const Trace& trace : *prepared.rawTraces) {
        if (trace.rate && *trace.rate == std::round(*trace.rate)) continue;
        throw UsageError(concatText("Clips are WAV files, which need a whole sample rate, and ", trace.name, " has ",
                                    trace.rate ? formatRounded(*trace.rate, 10) + " Hz." : "no rate."));
    }
}

void checkClipDirectory(const Result& /*prepared*/, const QString& path) {
    QFileInfo ancestor(QFileInfo(path).absoluteFilePath());
    while (!ancestor.exists() && !ancestor.isRoot()) ancestor.setFile(ancestor.absolutePath());
    if (!ancestor.isDir() || !ancestor.isWritable()) {
        throw Error(concatText(path.toStdString(), ": clips cannot be written, because ",
                               ancestor.filePath().toStdString(), " is not a writable directory"));
    }
}

void writeClips(const Result& result, const QString& path, const Job& job) {
    checkClipRates(result, path);
    checkClipDirectory(result, path);
    const std::vector<MatchClip> clips = listMatchClips(result);
    const QDir directory(path);
    QSet<QString> clipNames = readClipNames(path);
    QSet<QString> inputPaths;
    for (const LoadedTraces::Source& source : result.files->sources)
        inputPaths.insert(QFileInfo(source.path).canonicalFilePath());
    clipNames.removeIf([&](const QString& name) { return !directory.exists(name); });
    for (const MatchClip& clip : clips) {
        const QFileInfo file(directory, clip.fileName);
        if (file.exists() && (!clipNames.contains(clip.fileName) || inputPaths.contains(file.canonicalFilePath()))) {
            throw Error(file.filePath().toStdString() +
                        ": no clips are written, because this is an input or a file that laglens did not write; choose "
                        "another directory");
        }
    }
    if (!directory.mkpath(".")) throw Error(path.toStdString() + ": the directory cannot be created");
    for (const MatchClip& clip : clips) clipNames.insert(clip.fileName);
    writeClipNames(path, clipNames);

    // One task writes consecutive clips of a recording, so a format without seeking is decoded once.
    constexpr Index kMaxClipsPerTask = 64;
    std::vector<Range> tasks;
    for (Index index = 0; index < std::ssize(clips); ++index) {
        if (tasks.empty() || clips[index].source != clips[index - 1].source || tasks.back().size() == kMaxClipsPerTask)
            tasks.push_back({index, index});
        ++tasks.back().end;
    }
    const auto writeTask = [&](Index task) {
        for (const MatchClip& clip : std::span(clips).subspan(tasks[task].begin, tasks[task].size()))
            writeClip(clip, path + '/' + clip.fileName);
    };
    parallelForInBatches(
        std::ssize(tasks), [&](Index task) { return tasks[task].size(); }, 2 * kMaxClipsPerTask, writeTask,
        job.checkpoint);
    if (const Index otherCount = clipNames.size() - std::ssize(clips); otherCount > 0)
        job.warn(
            concatText(path.toStdString(), " also holds ", formatCount(otherCount, "clip"), " of an earlier export."));
}

}  // namespace laglens::project
