#include "app/project/inputs/file_set.h"

#include <sys/stat.h>
#include <tbb/info.h>

#include <QFileInfo>

#include <atomic>
#include <set>

#include "app/formats/das/acquisition_join.h"
#include "app/formats/filled_recordings.h"
#include "app/formats/lazy_recording.h"
#include "app/project/document/dictionary_file.h"
#include "app/project/inputs/unrelated_files.h"
#include "compute/core/memory.h"
#include "compute/dsp/preprocessing.h"
#include "compute/pipeline/stopwatch.h"

namespace laglens::project {
namespace {

void setTraces(LoadedTraces& loaded, const std::vector<Shared<formats::Recording>>& recordings,
               formats::JoinMode joining, Warnings& warnings) {
    const auto hasLinearRuns = [](const Shared<formats::Recording>& recording) {
        return !recording->linearRuns.empty();
    };
    const bool removesFills =
        joining == formats::JoinMode::AcrossFiles && std::ranges::any_of(recordings, hasLinearRuns);

    // One file may contain a million traces, so a single recording is not copied.
    const formats::Recording* singleRecording =
        recordings.size() == 1 && !removesFills ? recordings.front().get() : nullptr;
    if (singleRecording && singleRecording->areNumbered) {
        loaded.traces = {recordings.front(), &singleRecording->traces};
        loaded.sourceIndices.resize(singleRecording->traces.size());
        return;
    }
    std::vector<formats::Recording> copies;
    for (std::size_t index = 0; !singleRecording && index < recordings.size(); ++index)
        copies.push_back(*recordings[index]);
    std::vector<std::string> fillWarnings;
    if (removesFills) formats::removeFilledGaps(copies, fillWarnings);
    appendWarnings(warnings, fillWarnings);
    formats::Channels channels = formats::joinChannels(
        singleRecording ? std::span(singleRecording, 1) : std::span<const formats::Recording>(copies), joining);
    warnings.insert(warnings.end(), channels.warnings.begin(), channels.warnings.end());
    loaded.traces = makeShared(std::move(channels.traces));
    loaded.sourceIndices = std::move(channels.sources);
    loaded.ids = std::move(channels.ids);
}

void addSource(LoadedTraces& loaded, const QString& path, const formats::Recording& recording) {
    const Trace first = recording.markers.empty() || recording.traces.empty() ? Trace() : recording.traces.front();
    loaded.sources.push_back({path, recording.isAudio, !recording.channelIds.empty(), recording.markers, first.name,
                              makeTimeSpecAt(first, 0), recording.times,
                              QFileInfo(recording.path).completeBaseName().toStdString()});
    loaded.sources.back().isFibre = !recording.acquisition.empty();
    loaded.sources.back().rowsPerMatrix = recording.rowsPerMatrix;
    for (const Station& station : recording.stations) {
        if (!std::ranges::contains(loaded.stations, station)) loaded.stations.push_back(station);
    }
}

}  // namespace

std::vector<ListedFile> listFiles(const QStringList& paths, Recursion recursion) {
    std::vector<ListedFile> files;

    const auto add = [&](const QString& path, bool isFromDirectory) {
        struct stat status{};
        stat(QFile::encodeName(path).constData(), &status);
        files.push_back(
            {path, status.st_size, status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec, isFromDirectory});
    };
    for (const QString& path : paths) {
        const DirectoryListing listing = listDirectory(path, recursion);
        bool hasReporter = listing.omittedOutputs.empty();
        for (const QString& inputPath : listing.inputs) {
            add(inputPath, true);
            files.back().subdirectory = getSubdirectory(path, inputPath);
            // Dictionaries do not pass through FileSet.
            if (hasReporter || isDictionaryFile(inputPath)) continue;
            files.back().omittedOutputs = listing.omittedOutputs;
            hasReporter = true;
        }
        if (listing.inputs.empty()) add(path, false);
    }
    return files;
}

formats::ReadOptions makeReadOptions(const Parameters& parameters) {
    // Filtering and resampling need the mean of each trace.
    const bool needsStatistics =
        parameters.number("resample") || !PreprocessingOptions::fromParameters(parameters).isIdentity();
    return {.rate = parameters.number("rate"),
            .layout = parameters.choice<formats::Layout>("layout"),
            .defersStatistics = !needsStatistics,
            .dataset = parameters.text("dataset").value_or("")};
}

void FileSet::readChangedFiles(const std::vector<ListedFile>& files, const formats::ReadOptions& readOptions,
                               bool isLazy, const RunOptions& options) {
    std::map<QString, Entry> entries;
    std::vector<std::pair<const ListedFile*, Entry*>> unread;
    for (const ListedFile& file : files) {
        const auto [entry, isFirst] = entries.try_emplace(file.path, std::move(m_entries[file.path]));
        if (!isFirst || entry->second.file == file) continue;
        entry->second = {};
        unread.emplace_back(&file, &entry->second);
    }
    m_entries = std::move(entries);

    // Concurrent shards each start indexing at a different file, and find the rest in the index cache.
    const Shard shard = options.shardIo.shard.value_or(Shard());
    std::rotate(unread.begin(), unread.begin() + std::ssize(unread) * shard.index / shard.count, unread.end());

    std::atomic<Index> indexBytes = isLazy ? formats::kMinBytesPerLazyRecording * std::ssize(files) : 0;
    const auto checkIndexFits = [&] {
        checkFitsInMemory(indexBytes, "The index of " + formatCount(std::ssize(files), "file"),
                          "Scan fewer at a time, such as year by year.");
    };
    formats::ReadOptions indexOptions = readOptions;
    // The overview is drawn from the statistics, but only a few of many audio files are in view.
    constexpr Index kMaxDisplayedFileCount = 64;
    const auto isWav = [](const ListedFile& file) { return file.path.endsWith(u".wav", Qt::CaseInsensitive); };
    if (options.forDisplay && std::ranges::count_if(files, isWav) <= kMaxDisplayedFileCount)
        indexOptions.defersStatistics = false;
    const auto readEntry = [&](Index index) {
        const auto [file, entry] = unread[index];
        try {
            if (isLazy) {
                formats::LazyRecording lazyRecording =
                    formats::openLazyRecording(file->path, indexOptions, std::ssize(files));
                entry->recording = makeShared(std::move(lazyRecording.recording));
                indexBytes += lazyRecording.memoryBytes - formats::kMinBytesPerLazyRecording;
            } else {
                entry->recording = makeShared(formats::readRecording(file->path, readOptions));
            }
        } catch (const Error& error) {
            entry->failure = {file->path, error.message(),
                              dynamic_cast<const formats::AmbiguousLayout*>(&error) != nullptr};
            entry->isUnknownFormat = dynamic_cast<const formats::UnknownFormat*>(&error) != nullptr;
        }
        entry->file = *file;
    };
    // While files are indexed, those of one batch are in memory.
    constexpr Index kBytesPerThread = 16 << 20;
    const Index indexBatchBytes =
        std::clamp<Index>(2 * kBytesPerThread * tbb::info::default_concurrency(), 96 << 20, 512 << 20);
    const Index maxBytesPerFile = isLazy ? indexBatchBytes : kBytesPerThread;
    parallelForInBatches(
        std::ssize(unread),
        [&](Index index) { return std::clamp<Index>(unread[index].first->byteCount, 1 << 16, maxBytesPerFile); },
        isLazy ? indexBatchBytes : kBytesPerThread * tbb::info::default_concurrency(), readEntry,
        [&](double fraction) {
            checkIndexFits();
            options.checkpoint(isLazy ? "Indexing" : "Reading", fraction);
        });
    checkIndexFits();
}

LoadedTraces FileSet::joinRecordings(const std::vector<ListedFile>& files, formats::JoinMode joining, LoadMode loadMode,
                                     const RunOptions& options, Warnings& warnings) {
    std::vector<ReadAttempt> attempts;
    attempts.reserve(files.size());
    for (const ListedFile& file : files) {
        const Entry& entry = m_entries.at(file.path);
        attempts.push_back(
            {&file, entry.recording.get(), entry.failure ? &*entry.failure : nullptr, entry.isUnknownFormat});
    }
    const bool isScan = loadMode != LoadMode::Eager;
    const std::vector<bool> isUnrelated = findUnrelatedFiles(attempts, isScan, warnings);
    const bool allowsGaps = isScan && std::ranges::contains(attempts, nullptr, &ReadAttempt::failure);
    const auto isGap = [&](const ListedFile& file, const Entry& entry) {
        return allowsGaps && !entry.failure->hasAmbiguousLayout &&
               (file.isFromDirectory || (loadMode == LoadMode::Lazy && QFileInfo(file.path).isFile()));
    };

    LoadedTraces loaded;
    std::vector<Shared<formats::Recording>> recordings;
    for (std::size_t fileIndex = 0; const ListedFile& file : files) {
        const Entry& entry = m_entries.at(file.path);
        if (const Index count = file.omittedOutputs.size(); count > 0) {
            warnings.push_back(concatText("Skipped ", formatCount(count, "output"), " of laglens, such as ",
                                          file.omittedOutputs.front().toStdString(), ". Name such a file to read it."));
        }
        if (isUnrelated[fileIndex++]) {
            loaded.skipped << file.path;
            continue;
        }
        if (entry.failure) {
            if (!options.skipInvalidInputs && !isGap(file, entry)) throw Error(entry.failure->message);
            loaded.unreadable.push_back(*entry.failure);
            continue;
        }
        appendWarnings(warnings, entry.recording->warnings);
        if (entry.recording->members.empty()) recordings.push_back(entry.recording);
        for (const formats::Recording& member : entry.recording->members)
            recordings.emplace_back(entry.recording, &member);
        for (const auto& recording : std::span(recordings).subspan(loaded.sources.size())) {
            addSource(loaded, file.path, *recording);
            loaded.sources.back().subdirectory = file.subdirectory;
        }
    }
    if (joining == formats::JoinMode::AcrossFiles) {
        std::vector<std::string> joinWarnings;
        formats::joinAcquisitions(recordings, joinWarnings);
        appendWarnings(warnings, joinWarnings);
    }
    setTraces(loaded, recordings, joining, warnings);
    return loaded;
}

Shared<LoadedTraces> FileSet::load(const std::vector<ListedFile>& files, const formats::ReadOptions& readOptions,
                                   formats::JoinMode joining, const RunOptions& options, Warnings& warnings,
                                   LoadMode loadMode) {
    const bool isLazy = loadMode == LoadMode::Lazy;
    const ReadKey readKey{readOptions.rate, readOptions.layout, readOptions.dataset, readOptions.keepTimes, isLazy};
    return m_joined.get({files, readKey, joining, loadMode, options.skipInvalidInputs}, warnings,
                        [&](Warnings& newWarnings) {
                            if (std::exchange(m_readKey, readKey) != readKey) m_entries.clear();
                            const Stopwatch readTimer;
                            readChangedFiles(files, readOptions, isLazy, options);
                            if (isLazy && !options.forDisplay && readTimer.seconds() > 0.1) {
                                newWarnings.push_back(concatText("Indexed ", formatCount(std::ssize(files), "file"),
                                                                 " in ", formatRounded(readTimer.seconds(), 4), " s."));
                            }
                            return makeShared(joinRecordings(files, joining, loadMode, options, newWarnings));
                        });
}

}  // namespace laglens::project
