#include "app/project/inputs/survey_metadata.h"

#include <QFileInfo>
#include <QHash>
#include <QRegularExpression>
#include <QSet>

#include <algorithm>

#include "compute/core/utc.h"
#include "compute/data/recorder_metadata.h"

namespace laglens::project {
namespace {

/// Returns the site of each source. Several directories of audio that are given one by one are sites too, which are
/// named relative to their common parent.
std::vector<std::string> listSourceSites(const LoadedTraces& loaded, const std::vector<ListedFile>& files) {
    QSet<QString> listedPaths;
    for (const ListedFile& file : files) {
        if (file.isFromDirectory && file.subdirectory.isEmpty()) listedPaths.insert(file.path);
    }
    const auto isListedAudio = [&](const LoadedTraces::Source& source) {
        return source.isAudio && listedPaths.contains(source.path);
    };
    const auto getDirectory = [](const QString& path) { return path.left(path.lastIndexOf('/') + 1); };
    QHash<QString, QStringList> levelsByDirectory;
    for (const LoadedTraces::Source& source : loaded.sources) {
        if (isListedAudio(source) && !levelsByDirectory.contains(getDirectory(source.path)))
            levelsByDirectory[getDirectory(source.path)] = QFileInfo(source.path).absolutePath().split('/');
    }
    // With one directory this is its depth, which leaves no name.
    qsizetype commonDepth = levelsByDirectory.isEmpty() ? 0 : levelsByDirectory.begin()->size();
    for (const QStringList& levels : std::as_const(levelsByDirectory)) {
        commonDepth =
            std::min(commonDepth, std::ranges::mismatch(levels, *levelsByDirectory.cbegin()).in1 - levels.begin());
    }
    std::vector<std::string> sites;
    sites.reserve(loaded.sources.size());
    for (const LoadedTraces::Source& source : loaded.sources) {
        const QString subdirectory = isListedAudio(source)
                                         ? levelsByDirectory[getDirectory(source.path)].mid(commonDepth).join('/')
                                         : source.subdirectory;
        // A seismic id names the station, and its files join across directories.
        sites.push_back(source.isSeismic || source.isFibre ? "" : getSiteName(subdirectory).toStdString());
    }
    return sites;
}

}  // namespace

void applyUtcOffset(Trace& trace, double utcOffsetHours) {
    if (!trace.recorder || !trace.recorder->isLocalTime || !trace.recorder->start) return;
    RecorderMetadata metadata = *trace.recorder;
    metadata.start = addSeconds(*trace.recorder->start, -3600 * utcOffsetHours);
    metadata.isLocalTime = false;
    trace.recorder = makeShared(std::move(metadata));
}

QString getSiteName(const QString& subdirectory) {
    if (!subdirectory.contains('/')) return subdirectory;
    static const QRegularExpression kRecorderLevels(R"(/(Data\d?|(19[7-9]\d|20\d\d)([-_/]?\d\d){0,2})(?=/|$))");
    return QString(subdirectory).remove(kRecorderLevels);
}

Shared<LoadedTraces> applySurveyMetadata(const Shared<LoadedTraces>& loaded, const std::vector<ListedFile>& files,
                                         std::optional<double> utcOffsetHours) {
    const std::vector<std::string> sites = listSourceSites(*loaded, files);
    if (!utcOffsetHours && std::ranges::all_of(sites, &std::string::empty)) return loaded;
    Traces traces = *loaded->traces;
    for (std::size_t index = 0; index < traces.size(); ++index) {
        Trace& trace = traces[index];
        if (utcOffsetHours) applyUtcOffset(trace, *utcOffsetHours);
        const std::string& site = sites[loaded->sourceIndices[index]];
        if (site.empty()) continue;
        RecorderMetadata metadata = trace.recorder ? *trace.recorder : RecorderMetadata();
        metadata.site = site;
        trace.recorder = makeShared(std::move(metadata));
    }
    LoadedTraces result = *loaded;
    result.traces = makeShared(std::move(traces));
    return makeShared(std::move(result));
}

}  // namespace laglens::project
