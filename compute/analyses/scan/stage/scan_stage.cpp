#include "compute/analyses/scan/stage/scan_stage.h"

#include <cmath>

#include "compute/analyses/scan/stage/chunked_scan.h"
#include "compute/analyses/scan/stage/match_describer.h"
#include "compute/analyses/scan/stage/match_merging.h"
#include "compute/analyses/scan/stage/network_signal.h"
#include "compute/analyses/scan/stage/pitch_variants.h"
#include "compute/analyses/scan/stage/score_refiner.h"
#include "compute/analyses/scan/stage/stereo.h"
#include "compute/pipeline/throttle.h"

namespace laglens {
namespace {

constexpr Index kMaxOverviewColumns = 4096;
constexpr Index kMinOverviewColumns = 1024;
constexpr Index kMinCoarseOverviewColumns = 16;
constexpr Index kMaxFineOverviewCount = 64;
constexpr Index kOverviewBins = Index{1} << 22;

/// For each exclusion, the index of its kernel; -1 if it has none or that is not enabled.
std::vector<Index> findExcludedKernels(const AnalysisRun& run) {
    std::vector<Index> indices;
    const KernelSet& kernels = *run.result.kernels;
    for (const Exclusion& exclusion : run.exclusions) {
        const auto match = std::ranges::find_if(
            kernels.entryIndices, [&](Index entry) { return kernels.entries[entry].id == exclusion.kernel; });
        indices.push_back(match == kernels.entryIndices.end() ? -1 : match - kernels.entryIndices.begin());
    }
    return indices;
}

ScanOptions makeCommonScanOptions(const AnalysisRun& run, const ScanInputs& scanInputs) {
    const Parameters& parameters = run.parameters;
    const auto getLengthInSamples = [&](const char* key) -> std::optional<double> {
        // Rounded, so that 0.2 s at 360 Hz is exactly 72 samples.
        const auto seconds = parameters.number(key);
        if (!seconds) return {};
        return std::round(std::min(*seconds * run.result.traces->front().rate.value_or(1), 1e15) * 1e6) / 1e6;
    };
    ScanOptions common{.surface = {.score = parameters.choice<Score>("score"),
                                   .minChannelCount = parameters.integer("min-channels"),
                                   .maxChannelShift = *parameters.integer("slack")},
                       .selection = {.threshold = parameters.threshold("threshold"), .top = parameters.integer("top")},
                       .polarity = run.result.polarity,
                       .refine = parameters.choice<Refine>("refine"),
                       .separation = getLengthInSamples("separation"),
                       .madWindow = getLengthInSamples("mad-window"),
                       .variantCount = std::ssize(listPitchPercents(parameters))};
    if (!run.options.forDisplay) return common;
    Index rowCount = 0;
    for (const auto& scanInput : scanInputs) rowCount += std::ssize(*scanInput->dictionary);
    common.overviewColumns =
        std::clamp(kOverviewBins / std::max<Index>(rowCount, 1), kMinOverviewColumns, kMaxOverviewColumns);
    // One input is displayed at a time, and its tiles refine a coarse overview.
    if (std::ssize(scanInputs) > kMaxFineOverviewCount)
        common.overviewColumns =
            std::clamp(kOverviewBins / std::max<Index>(rowCount, 1), kMinCoarseOverviewColumns, kMaxOverviewColumns);
    double bytes = 0;
    for (const auto& scanInput : scanInputs)
        bytes +=
            sizeof(Bin) * std::min(scanInput->signal.length(), common.overviewColumns) * scanInput->dictionary->size();
    checkFitsInMemory(bytes, "The picture of all traces and kernels",
                      "Choose fewer, or scan from the command line without --plot.");
    return common;
}

/// Applies the time range and the exclusions. As in the table, seconds are relative to each kernel's AnchorTrace.
void applyTimeLimits(SurfaceOptions& surface, const ScanInput& scanInput, const AnalysisRun& run,
                     const std::vector<Index>& excludedKernelIndices) {
    const Trace& grid = scanInput.signal.traces().front();
    const std::vector<Index>& kernelIndices = *scanInput.kernelIndices;
    const auto makeKernelRanges = [&](const std::optional<TimeSpec>& start, const std::optional<TimeSpec>& end) {
        std::vector<Range> ranges(kernelIndices.size(), toPositionRange(grid, start, end));
        for (Index row = 0; row < std::ssize(ranges) && scanInput.signal.kind() == Signal::Kind::Network; ++row) {
            const Index startPosition = findAnchorTrace(scanInput, *run.result.traces, row).startPosition;
            if (start && std::holds_alternative<double>(*start)) ranges[row].begin += startPosition;
            if (end && std::holds_alternative<double>(*end)) ranges[row].end += startPosition;
        }
        return ranges;
    };
    if (kernelIndices.empty()) return;
    const std::vector<Range> allowed =
        makeKernelRanges(getTimeParameter(run.parameters, "from"), getTimeParameter(run.parameters, "to"));
    surface.range = {std::ranges::min(allowed, {}, &Range::begin).begin,
                     std::ranges::max(allowed, {}, &Range::end).end};
    for (Index row = 0; row < std::ssize(allowed); ++row) {
        if (allowed[row] != surface.range)
            surface.excludedByKernel[row] = {{surface.range.begin, allowed[row].begin},
                                             {allowed[row].end, surface.range.end}};
    }
    for (std::size_t index = 0; const Exclusion& exclusion : run.exclusions) {
        std::vector<Range> ranges = makeKernelRanges(exclusion.start, exclusion.end);
        for (Range& range : ranges) {
            if (range.begin == range.end) range = {range.begin - 1, range.end + 1};  // It lies between two samples.
        }
        const bool isForAll = exclusion.kernel.empty();
        const Index kernel = excludedKernelIndices[index++];
        if (isForAll && std::ranges::count(ranges, ranges.front()) == std::ssize(ranges)) {
            surface.excluded.push_back(ranges.front());
            continue;
        }
        for (Index row = 0; row < std::ssize(ranges); ++row) {
            if (isForAll || kernelIndices[row] == kernel) surface.excludedByKernel[row].push_back(ranges[row]);
        }
    }
}

std::vector<ScanOptions> makeScanOptions(const AnalysisRun& run, const ScanInputs& scanInputs,
                                         const std::vector<Index>& excludedKernelIndices) {
    std::vector<ScanOptions> optionsPerInput(scanInputs.size(), makeCommonScanOptions(run, scanInputs));
    for (std::size_t inputIndex = 0; inputIndex < scanInputs.size(); ++inputIndex) {
        ScanOptions& options = optionsPerInput[inputIndex];
        const std::vector<Index>& kernelIndices = *scanInputs[inputIndex]->kernelIndices;
        for (Index row = 0; row < std::ssize(kernelIndices); ++row) {
            if (const Threshold kernelThreshold = run.result.kernels->entry(kernelIndices[row]).threshold;
                kernelThreshold != Threshold{})
                options.selection.thresholdByKernel[row] = kernelThreshold;
        }
        applyTimeLimits(options.surface, *scanInputs[inputIndex], run, excludedKernelIndices);
    }
    return optionsPerInput;
}

void warnAboutUnreachableThresholds(const AnalysisResult& result, const ScanOutput& output, Warnings& warnings) {
    std::string first;
    Index count = 0;
    for (std::size_t trace = 0; trace < output.scans.size(); ++trace) {
        for (std::size_t kernel = 0; const TraceScan::KernelSummary& element : output.scans[trace].kernels) {
            if (element.threshold > 1 && count++ == 0) {
                first = result.kernels->dictionary[kernel].name +
                        (trace < result.traces->size() ? " on " + (*result.traces)[trace].name : "") + " comes to " +
                        formatRounded(*element.threshold, 4);
            }
            ++kernel;
        }
    }
    if (count == 0) return;
    warnings.push_back("The threshold of " + first + ", above 1, which no Pearson score can reach" +
                       (count > 1 ? "; the same goes for " + formatCount(count - 1, "other") : "") + '.');
}

std::string formatNoMatchesWarning(const AnalysisResult& result, const std::optional<Detection>& bestDetection) {
    if (!bestDetection) return "No matches: there is no peak to score within the traces and ranges given.";
    const Trace& trace = (*result.traces)[bestDetection->trace];
    return "No matches. The best score was " + formatRounded(bestDetection->peak.score, 4) + ", for " +
           result.kernels->dictionary[bestDetection->kernel].name + " on " + trace.name + " at " +
           formatRounded(trace.secondsAt(bestDetection->peak.position), 9) + " s.";
}

}  // namespace

ScanStage::ScanCache ScanStage::createCache(const AnalysisRun& run, Warnings& warnings) {
    ScanCache cache{makeScanInputs(run.result, run.sourceIndices, run.parameters, warnings)};
    padNetworks(cache.scanInputs, *run.result.traces);
    pairStereoChannels(cache.scanInputs, run);
    addPitchVariants(cache.scanInputs, run);
    for (const Shared<ScanInput>& scanInput : cache.scanInputs)
        cache.variantInputs.push_back(scanInput->pitchVariants ? makeShared(makeVariantInput(*scanInput)) : scanInput);
    cache.traces.resize(cache.scanInputs.size());
    return cache;
}

void ScanStage::scanTraces(AnalysisRun& run, ScanCache& cache, const std::vector<ScanOptions>& options,
                           ScanOutput partial, MatchDescriber& describer, ScoreRefiner& refiner) {
    std::vector<Index> pending;
    for (Index index = 0; index < std::ssize(options); ++index) {
        const std::shared_ptr<ScanResult>& cachedScan = cache.traces[index].scan;
        const bool hasKernels = !cache.scanInputs[index]->dictionary->empty();
        if (hasKernels && (!cachedScan || !reselect(*cachedScan, options[index]))) pending.push_back(index);
        if (cachedScan) partial.scans[index].overview = {cachedScan, &cachedScan->overview};
    }
    if (pending.empty()) return;

    // Rescanning for a lower threshold changes no score, so the existing overview stays displayed.
    const bool updatesOverview = run.options.forDisplay && !cache.traces[pending.back()].scan;
    run.hasPublishedPartial = run.hasPublishedPartial || !updatesOverview;
    // Publishing and displaying a partial result takes time in proportion to the number of inputs.
    constexpr double kIntervalSecondsPerInput = 3e-4;
    Throttle throttle;
    std::optional<Stopwatch> timeSincePublication;
    const auto isPublicationDue = [&] {
        const double minIntervalSeconds = kIntervalSecondsPerInput * std::ssize(options);
        if ((timeSincePublication && timeSincePublication->seconds() < minIntervalSeconds) || !throttle.isDue())
            return false;
        timeSincePublication.emplace();
        return true;
    };
    const auto publishOverview = [&](Index index, Shared<SurfaceBins> overview) {
        partial.scans[index].overview = std::move(overview);
        AnalysisResult partialResult = run.result;
        partialResult.output = makeShared(partial);
        run.onPartial(partialResult);
    };
    const auto mergeOverview = [&](Index index, SurfaceBins bins) {
        const ScanInput& scanInput = *cache.scanInputs[index];
        if (!scanInput.pitchVariants || bins.rowCount == 0) return bins;
        return mergeVariantBins(*scanInput.pitchVariants, {0, std::ssize(*scanInput.dictionary)}, bins);
    };
    ChunkedScan chunkedScan(run, cache.variantInputs, options, pending);
    if (updatesOverview) {
        chunkedScan.onOverview = [&](Index index, const SurfaceBins& bins) {
            if (isPublicationDue()) publishOverview(index, makeShared(mergeOverview(index, bins)));
        };
    }
    chunkedScan.onTaskFinished = [&](Index index, const ChunkedScan::TaskState& scanned) {
        scanned.scan->overview = mergeOverview(index, std::move(scanned.scan->overview));
        cache.traces[index] = {scanned.scan, scanned.warnings, scanned.completedChunkCount > 1};
        partial.scans[index].overview = {scanned.scan, &scanned.scan->overview};
        if (updatesOverview && index != pending.back() && isPublicationDue())
            publishOverview(index, partial.scans[index].overview);
    };
    chunkedScan.onChunkScanned = std::bind_front(&MatchDescriber::prefetch, &describer);
    if (!run.options.shardIo.shard)
        chunkedScan.onInputScanned = std::bind_front(&ScoreRefiner::retainSamples, &refiner);
    cache.backendWarnings.clear();
    cache.backend = chunkedScan.run(cache.backendWarnings);
}

std::optional<Detection> ScanStage::findBestDetection(AnalysisRun& run, const ScanCache& cache,
                                                      const std::vector<ScanOptions>& options) {
    std::optional<Detection> bestDetection;
    const auto updateBest = [&](const ScanResult& scanned, Index inputIndex) {
        for (Index row = 0; row < std::ssize(scanned.kernels); ++row) {
            const std::vector<Peak>& peaks = scanned.kernels[row].peaks;
            if (!peaks.empty() && (!bestDetection || peaks.front().statistic > bestDetection->peak.statistic))
                bestDetection = makeDetection(*cache.variantInputs[inputIndex], *run.result.traces, row, peaks.front());
        }
    };
    std::vector<Index> unresolvedInputs;
    for (Index inputIndex = 0; inputIndex < std::ssize(options); ++inputIndex) {
        if (!cache.traces[inputIndex].scan) continue;
        updateBest(*cache.traces[inputIndex].scan, inputIndex);
        if (!cache.traces[inputIndex].hasBestPeak) unresolvedInputs.push_back(inputIndex);
    }
    const auto mayHaveBetterPeak = [&](const KernelScan& element) {
        return element.candidateThreshold > (bestDetection ? bestDetection->peak.statistic : -INFINITY);
    };
    std::erase_if(unresolvedInputs, [&](Index inputIndex) {
        return std::ranges::none_of(cache.traces[inputIndex].scan->kernels, mayHaveBetterPeak);
    });
    if (unresolvedInputs.empty()) return bestDetection;
    std::vector<ScanOptions> topOneOptions = options;
    for (ScanOptions& element : topOneOptions) {
        element.selection = {.top = 1};
        element.overviewColumns = 0;
    }
    RunOptions unshardedOptions = run.options;
    unshardedOptions.shardIo = {};
    AnalysisRun secondRun{run.result, run.analysis, run.parameters, unshardedOptions, run.backends};
    ChunkedScan chunkedScan(secondRun, cache.variantInputs, topOneOptions, unresolvedInputs);
    chunkedScan.onTaskFinished = [&](Index inputIndex, const ChunkedScan::TaskState& scanned) {
        updateBest(*scanned.scan, inputIndex);
    };
    Warnings duplicateWarnings;
    chunkedScan.run(duplicateWarnings);
    return bestDetection;
}

void ScanStage::run(AnalysisRun& run, bool refinesScores) {
    AnalysisResult& result = run.result;
    const std::vector<Index> excludedKernelIndices = findExcludedKernels(run);
    ScanCache& cache = m_cache.get({result.traces,
                                    {result.kernels},
                                    run.getScoreParameters(),
                                    {run.exclusions, excludedKernelIndices},
                                    run.options.forDisplay},
                                   result.warnings, [&](Warnings& warnings) { return createCache(run, warnings); });
    const std::vector<ScanOptions> options = makeScanOptions(run, cache.scanInputs, excludedKernelIndices);
    ScanOutput output;
    std::vector<ScanOptions> variantOptions;
    for (std::size_t index = 0; index < options.size(); ++index) {
        output.scans.push_back({cache.scanInputs[index], options[index].surface});
        variantOptions.push_back(makeUnmergedOptions(*cache.scanInputs[index], options[index]));
    }
    MatchDescriber describer(run, cache.variantInputs, variantOptions);
    ScoreRefiner refiner(cache.refinedScores);
    scanTraces(run, cache, variantOptions, output, describer, refiner);
    result.warnings.insert(result.warnings.end(), cache.backendWarnings.begin(), cache.backendWarnings.end());
    if (run.options.shardIo.shard) return;

    std::vector<Shared<ScanResult>> mergedScans(options.size());
    std::ranges::transform(cache.traces, mergedScans.begin(), &ScannedTrace::scan);
    mergeMatches(cache.scanInputs, options, mergedScans);
    std::vector<const ScanResult*> scans;
    for (std::size_t index = 0; index < options.size(); ++index) {
        const ScannedTrace& scanned = cache.traces[index];
        TraceScan& trace = output.scans[index];
        trace.kernels.resize(result.kernels->dictionary.size());
        scans.push_back(mergedScans[index].get());
        if (!scanned.scan) continue;
        if (run.options.forDisplay) trace.overview = {scanned.scan, &scanned.scan->overview};
        for (std::size_t row = 0; const KernelScan& element : mergedScans[index]->kernels) {
            trace.kernels[(*trace.input->kernelIndices)[row++]] = {
                element.threshold, element.medianMad,
                element.peaks.empty() ? std::nullopt : std::optional(element.peaks.front()), 0,
                element.movingThreshold};
        }
        // A UTC range leaves out most files of a survey, which needs no warning for each.
        const Trace& grid = trace.input->signal.traces().front();
        if (grid.recorder && trace.surface.range.intersection({0, grid.length()}).empty()) continue;
        result.warnings.insert(result.warnings.end(), scanned.warnings.begin(), scanned.warnings.end());
    }
    listDetections(output, scans, run, describer);
    if (refinesScores) refiner.refineScores(output, run);

    if (options.front().surface.score == Score::Pearson)
        warnAboutUnreachableThresholds(result, output, result.warnings);
    if (output.detections.empty()) {
        if (!cache.bestDetection) cache.bestDetection = findBestDetection(run, cache, variantOptions);
        result.warnings.push_back(formatNoMatchesWarning(result, *cache.bestDetection));
    }
    result.backend = cache.backend;
    result.output = makeShared(std::move(output));
}

}  // namespace laglens
