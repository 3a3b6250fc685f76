#include "app/project/inputs/file_input_provider.h"

#include <QFileInfo>

#include <string_view>
#include <unordered_set>

#include "app/project/inputs/label_windows.h"
#include "app/project/inputs/survey_metadata.h"
#include "app/project/runner/document_runner.h"
#include "compute/analyses/windowed/window_plan.h"
#include "compute/core/memory.h"
#include "compute/pipeline/inputs/picks.h"

namespace laglens::project {
namespace {

double sumFileSizes(const std::vector<ListedFile>& files) {
    double bytes = 0;
    for (const ListedFile& file : files) {
        // Only the audio track of a movie is read.
        constexpr double kAudioFractionOfMovie = 0.05;
        const bool isMovie =
            file.path.endsWith(u".mp4", Qt::CaseInsensitive) || file.path.endsWith(u".mov", Qt::CaseInsensitive);
        bytes += (isMovie ? kAudioFractionOfMovie : 1) * file.byteCount;
    }
    return bytes;
}

/// One byte of a compressed file needs about ten once it is decoded and filtered.
constexpr double kMemoryPerByte = 10;

/// Unless `options.forDisplay`, the result depends only on the files and the parameters, so all shards of a job agree.
LoadMode chooseLoadMode(const std::vector<ListedFile>& files, Analysis analysis, const Parameters& parameters,
                        const RunOptions& options, bool allowLazy) {
    // Moving windows keep no filtered copy of the record in host memory.
    const double maxEagerBytes = parameters.usesMovingWindows() ? 2.2e9 : 1.3e9;
    constexpr double kMaxEagerDisplayBytes = 4e9;  // Parameter changes are much faster with samples in memory.
    const double estimatedBytes = sumFileSizes(files) * kMemoryPerByte;
    if (analysis != Analysis::Scan && analysis != Analysis::Discover && !parameters.usesMovingWindows()) {
        checkFitsInMemory(sumFileSizes(files), "The files",
                          "Only scans, discover and moving windows read them in chunks.");
        return LoadMode::Eager;
    }
    const bool isLong = options.forDisplay ? estimatedBytes > kMaxEagerDisplayBytes || !fitsInMemory(estimatedBytes)
                                           : estimatedBytes > maxEagerBytes;
    return allowLazy && (isLong || parameters.number("chunk")) ? LoadMode::Lazy : LoadMode::EagerWithGaps;
}

/// Assumes two to four bytes per sample.
double estimateSampleCount(const std::vector<ListedFile>& files) { return sumFileSizes(files) / 3; }

/// Assumes one trace per file, and windows that overlap by half.
double estimateWindowedFromFileSizes(const std::vector<ListedFile>& inputs, const Parameters& parameters) {
    const Index traceCount = std::max<Index>(std::ssize(inputs), 2);
    const WindowedOptions options{
        .length = 2, .step = 1, .reference = parameters.text("reference") ? std::optional<Index>(0) : std::nullopt};
    const Range positions{0, static_cast<Index>(estimateSampleCount(inputs) / traceCount)};
    return estimateWindowedCost(traceCount, positions, options) / kScoresPerCoreSecond;
}

/// Estimates from the file sizes, before any file is read. It tends to underestimate.
double estimateFromFileSizes(const std::vector<ListedFile>& inputs, const std::vector<ListedFile>& library,
                             Analysis analysis, Index kernelCount) {
    const double sampleCount = estimateSampleCount(inputs);
    // Starting a GPU that is not used delays the exit, so items are assumed to be long and few.
    constexpr double kAssumedItemLength = 1 << 17;
    constexpr double kAssumedQueryStep = 500;
    switch (analysis) {
        case Analysis::Scan: return sampleCount * kernelCount / kScoresPerCoreSecond;
        case Analysis::Match:
            return std::max(sampleCount / kAssumedItemLength, 1.0) * estimateSampleCount(library) /
                   kScoresPerCoreSecond;
        case Analysis::Pairs:
            return kernelCount > 0 || inputs.size() > 1
                       ? sampleCount * (inputs.size() - 1) / kScoresPerCoreSecond
                       : sampleCount * sampleCount / kAssumedItemLength / kScoresPerCoreSecond;
        case Analysis::Matrix:
            return kernelCount > 0 ? 0 : sampleCount * sampleCount / kAssumedItemLength / 2 / kProductsPerCoreSecond;
        case Analysis::Discover: return sampleCount * sampleCount / 2 / kAssumedQueryStep / kScoresPerCoreSecond;
        case Analysis::Decompose: return 0;
    }
    return 0;
}

formats::ReadOptions makeKernelReadOptions(const InputStep& step) {
    formats::ReadOptions options = step.readOptions;
    options.expectsShortTraces = true;
    return options;
}

}  // namespace

FileInputProvider::FileInputProvider(FileInputCache& cache, Result& result)
    : m_cache(cache),
      m_result(result),
      m_setup{.analysis = result.document.analysis,
              .parameters = result.document.parameters,
              .generators = result.document.kernels.generators,
              .windows = result.document.kernels.windows,
              .edits = result.document.edits,
              .exclusions = result.document.exclusions,
              .foldCase = foldTraceName} {}

InputStep FileInputProvider::makeStep(const LoadRequest& request) const {
    return {m_result, request.parameters, request.options, makeReadOptions(request.parameters)};
}

std::pair<std::vector<ListedFile>, Parameters> FileInputProvider::makeEagerLoadKey() const {
    return {m_cache.listing.inputs, m_setup.parameters.filterUpToStage(Stage::Preprocess, m_setup.analysis)};
}

LoadMode FileInputProvider::getLoadMode(const std::vector<ListedFile>& files, const LoadRequest& request) const {
    const bool allowLazy = !m_cache.eagerLoadKey || *m_cache.eagerLoadKey != makeEagerLoadKey();
    return chooseLoadMode(files, m_setup.analysis, request.parameters, request.options, allowLazy);
}

void FileInputProvider::updateListing() {
    const Document& document = m_result.document;

    // Skips listing, which is slow for thousands of files, if the scores stay valid, as when a threshold is dragged.
    const bool isSelectionChange = m_cache.listedDocument && *m_cache.listedDocument != document &&
                                   !needsNewScores(*m_cache.listedDocument, document);
    m_cache.listedDocument = document;
    if (isSelectionChange) return;
    const bool isMatch = document.analysis == Analysis::Match;
    const auto listIf = [](bool used, const QStringList& paths) { return listFiles(used ? paths : QStringList()); };
    const auto listRecordingsIf = [&](bool used, const QStringList& paths) {
        return listFiles(used ? paths : QStringList(), getRecursion(document.parameters));
    };
    m_cache.listing = {.inputs = listRecordingsIf(true, document.inputs),
                       .library = listRecordingsIf(isMatch, document.library),
                       .kernels = listRecordingsIf(usesKernels(document.analysis), document.kernels.files),
                       .cutFrom = listRecordingsIf(usesWindows(document), document.kernels.cutFrom),
                       .tables = {.windows = listIf(usesWindows(document), document.kernels.windowFiles),
                                  .picks = listIf(!isMatch, document.kernels.pickFiles),
                                  .events = listIf(!isMatch, document.eventFiles),
                                  .stations = listIf(!isMatch, document.stationFiles)}};
    FileInputCache::Listing& listing = m_cache.listing;
    listing.tables.annotations = listIf(document.analysis == Analysis::Scan, document.annotationFiles);
    listing.tables.labelledRecordings = findLabelledRecordings(listing.tables.windows, listing.cutFrom, listing.inputs);

    // A directory of recordings may also contain their window, pick, event and station tables.
    for (const auto* tables : {&m_cache.listing.tables.windows, &m_cache.listing.tables.picks,
                               &m_cache.listing.tables.events, &m_cache.listing.tables.stations}) {
        for (const ListedFile& table : *tables) {
            std::erase_if(m_cache.listing.inputs, [&](const ListedFile& file) {
                return file.isFromDirectory && file.byteCount == table.byteCount &&
                       QFileInfo(file.path) == QFileInfo(table.path);
            });
        }
    }
}

Shared<KernelFiles> FileInputProvider::readKernelFiles(const InputStep& step) {
    std::vector<ListedFile> recordings = m_cache.listing.kernels;
    const auto& tribePaths =
        m_cache.tribePaths.get(recordings, step.result.warnings, [&](Warnings&) { return findTribePaths(recordings); });
    std::erase_if(recordings, [&](const ListedFile& file) {
        return isDictionaryFile(file.path) || tribePaths.contains(file.path);
    });
    const auto loaded = m_cache.kernelNames.apply(
        m_cache.kernelFiles.load(recordings, makeKernelReadOptions(step), formats::JoinMode::TemplateWindows,
                                 step.options, step.result.warnings),
        {}, collectKernelReferences(step.result.document), step.result.warnings);
    return m_cache.kernelContents.get(
        {loaded, m_cache.listing.kernels, step.getChannelSelection(), step.options.skipInvalidInputs},
        step.result.warnings, [&](Warnings& warnings) {
            KernelFiles files{
                selectKernelChannels(loaded, step.parameters), {}, m_cache.listing.kernels, loaded->unreadable};
            for (const ListedFile& file : m_cache.listing.kernels) {
                if (!isDictionaryFile(file.path)) continue;
                step.tryRead(file.path, files.unreadable,
                             [&] { files.dictionaries[file.path] = readDictionary(file.path); });
            }
            for (const auto& [filePath, tribePath] : tribePaths) {
                if (tribePath.isEmpty()) continue;
                step.tryRead(tribePath, files.unreadable, [&] {
                    files.tribes[filePath] = formats::readTribe(tribePath);
                    appendWarnings(warnings, files.tribes[filePath].warnings);
                });
            }
            return makeShared(std::move(files));
        });
}

Shared<std::vector<Window>> FileInputProvider::loadTables(const LoadRequest& request) {
    const InputStep step = makeStep(request);
    if (!m_isRetry) updateListing();
    m_kernelFiles = readKernelFiles(step);
    step.reportUnreadable(m_kernelFiles->unreadable);
    m_listedWindows = m_cache.tables.loadPicksEventsAndWindows(step, m_cache.listing.tables);
    m_traceReferences = collectTraceReferences(m_result.document, *m_listedWindows);
    return m_listedWindows;
}

double FileInputProvider::estimateCoreSeconds() const {
    if (m_setup.analysis == Analysis::Pairs && m_setup.parameters.usesMovingWindows())
        return estimateWindowedFromFileSizes(m_cache.listing.inputs, m_setup.parameters);
    Index kernelCount = std::ssize(*m_kernelFiles->recordings->traces) + std::ssize(*m_listedWindows);
    for (const auto& [path, dictionary] : m_kernelFiles->dictionaries) kernelCount += std::ssize(dictionary.entries);
    for (const auto& [path, tribe] : m_kernelFiles->tribes) kernelCount += std::ssize(tribe.templates);
    for (const Generator& generator : m_setup.generators) kernelCount += generator.count;
    if (m_setup.analysis == Analysis::Scan) {
        std::unordered_set<std::string_view> events;
        for (const Pick& pick : *m_result.picks) events.insert(pick.event);
        kernelCount += std::ssize(events);
    }
    return estimateFromFileSizes(m_cache.listing.inputs, m_cache.listing.library, m_setup.analysis, kernelCount);
}

void FileInputProvider::loadTraces(const LoadRequest& request, bool areContinuous) {
    const InputStep step = makeStep(request);
    const Parameters& parameters = request.parameters;
    const std::vector<ListedFile>& files = m_cache.listing.inputs;
    const auto applyStableNames = [&](StableNames& names, const Shared<LoadedTraces>& loaded) {
        return names.apply(loaded, m_result.document.traceFiles, m_traceReferences, m_result.warnings);
    };
    formats::ReadOptions readOptions = step.readOptions;
    readOptions.keepTimes = parameters.number("period").has_value();
    const auto joinMode = areContinuous ? formats::JoinMode::AcrossFiles : formats::JoinMode::WithinFiles;
    const auto loaded = m_cache.inputFiles.load(files, readOptions, joinMode, request.options, m_result.warnings,
                                                getLoadMode(files, request));
    const std::optional<double> utcOffset = parameters.number("utc-offset");
    const auto allInputs = applyStableNames(
        m_cache.inputNames, m_cache.datedInputs.get({loaded, utcOffset}, m_result.warnings, [&](Warnings&) {
            return applySurveyMetadata(loaded, files, utcOffset);
        }));
    step.reportUnreadable(allInputs->unreadable);
    m_result.rawTraces = m_result.traces = allInputs->traces;

    // The channels of an audio file share a clock, so they are mixed and get one offset.
    const bool isSync = parameters.report() == Report::Sync;
    Parameters channelParameters = parameters;
    if (isSync && allInputs->sources.size() > 1 &&
        std::ranges::all_of(allInputs->sources, &LoadedTraces::Source::isAudio))
        channelParameters.set("mix", true);
    m_result.inputs = m_cache.selectedInputs.get(
        {allInputs, {parameters["channels"], channelParameters["mix"], parameters["common-mode"]}, isSync},
        m_result.warnings, [&](Warnings&) { return selectInputChannels(allInputs, channelParameters); });
    if (m_result.inputs != allInputs) m_result.inputs = applyStableNames(m_cache.selectedNames, m_result.inputs);
    m_result.files = allInputs;
    m_cache.tables.loadStations(step, m_cache.listing.tables, allInputs);
    m_result.rawTraces = m_result.traces = m_result.inputs->traces;
}

void FileInputProvider::loadLibrary(const LoadRequest& request) {
    const InputStep step = makeStep(request);
    const auto library = m_cache.libraryFiles.load(m_cache.listing.library, makeKernelReadOptions(step),
                                                   formats::JoinMode::WithinFiles, request.options, m_result.warnings);
    step.reportUnreadable(library->unreadable);
    m_cache.libraryTraces = library->traces;
}

OtherTraces FileInputProvider::loadOtherTraces(const LoadRequest& request) {
    const InputStep step = makeStep(request);
    const std::vector<ListedFile>& files = m_cache.listing.cutFrom;
    const auto loaded = m_cache.cutFromFiles.load(files, step.readOptions, formats::JoinMode::AcrossFiles,
                                                  request.options, m_result.warnings, getLoadMode(files, request));
    const std::optional<double> utcOffset = request.parameters.number("utc-offset");
    m_cutFromTraces = m_cache.cutFromNames.apply(
        m_cache.datedCutFrom.get({loaded, utcOffset}, m_result.warnings,
                                 [&](Warnings&) { return applySurveyMetadata(loaded, files, utcOffset); }),
        m_result.document.traceFiles, m_traceReferences, m_result.warnings);
    step.reportUnreadable(m_cutFromTraces->unreadable);
    const Shared<Traces> selected = m_cache.selectedCutFrom.get(
        {m_cutFromTraces, step.getChannelSelection()}, m_result.warnings,
        [&](Warnings&) { return selectWindowSourceChannels(m_cutFromTraces, request.parameters)->traces; });
    return {selected, m_cutFromTraces->traces, m_result.files->traces};
}

Shared<LoadedKernels> FileInputProvider::loadKernels(const LoadRequest& request) {
    const bool skipPreprocessing = request.parameters.flag("kernels-conditioned");
    for (const auto& [path, tribe] : m_kernelFiles->tribes)
        checkTribeFilter(tribe, request.parameters, m_result.warnings);
    return m_cache.loadedKernels.get(
        {m_kernelFiles, skipPreprocessing, request.parameters.flag("array-kernels")}, m_result.warnings,
        [&](Warnings&) { return makeShared(collectKernels(*m_kernelFiles, request.parameters)); });
}

void FileInputProvider::applyJoinedEpochs(const JoinedEpochs& joined) {
    const Shared<LoadedTraces> unjoined = m_result.inputs;
    m_result.inputs = m_cache.joinedInputs.get({unjoined, joined.traces}, m_result.warnings, [&](Warnings&) {
        LoadedTraces loaded = *unjoined;
        loaded.traces = joined.traces;
        loaded.sourceIndices.clear();
        loaded.ids.clear();
        for (const Index index : joined.originalIndices) {
            loaded.sourceIndices.push_back(unjoined->sourceIndices[index]);
            if (!unjoined->ids.empty()) loaded.ids.push_back(unjoined->ids[index]);
        }
        return makeShared(std::move(loaded));
    });
}

/// Each file is one event. Throws Error if no file has the marker.
std::vector<Pick> FileInputProvider::makeMarkerPicks(const std::string& marker) const {
    const LoadedTraces& loaded = m_cutFromTraces->sources.empty() ? *m_result.inputs : *m_cutFromTraces;
    std::vector<Pick> picks;
    for (const LoadedTraces::Source& source : loaded.sources) {
        const auto match = std::ranges::find_if(source.markers, [&](const formats::Marker& candidate) {
            return foldTraceName(candidate.name) == foldTraceName(marker) || candidate.label == marker;
        });
        if (match == source.markers.end()) continue;
        picks.push_back({source.stem, source.firstName, marker, offsetTimeSpec(source.firstStart, match->seconds)});
    }
    if (picks.empty() && !loaded.sources.empty())
        throw Error("No input has a marker named " + marker + ". Check {--marker}."_message);
    return picks;
}

bool FileInputProvider::switchToEagerLoading() {
    if (!fitsInMemory(sumFileSizes(m_cache.listing.inputs) * kMemoryPerByte / 2)) return false;
    m_cache.eagerLoadKey = makeEagerLoadKey();
    m_isRetry = true;
    m_result.inputs = m_result.files = nullptr;
    m_result.unreadable.clear();
    return true;
}

void FileInputProvider::attachInputs(AnalysisRun& run) const {
    const Shared<LoadedTraces> loaded = m_result.inputs;
    run.sourceIndices = loaded->sourceIndices;
    run.library = m_cache.libraryTraces;
    run.getTimestamps = [loaded](Index trace) { return loaded->sources[loaded->sourceIndices[trace]].times; };
}

}  // namespace laglens::project
