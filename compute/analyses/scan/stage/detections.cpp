#include <tbb/parallel_for.h>

#include "compute/analyses/scan/stage/class_matches.h"
#include "compute/analyses/scan/stage/decluster.h"
#include "compute/analyses/scan/stage/match_describer.h"
#include "compute/analyses/scan/stage/matched_kernel.h"
#include "compute/analyses/scan/stage/pitch_variants.h"
#include "compute/analyses/scan/stage/stereo.h"
#include "compute/core/memory.h"
#include "compute/correlation/peaks/radix_sort.h"

namespace laglens {
namespace {

struct ScanMatch {
    Detection detection;
    Index scan = 0;
    Index position = 0;
};

/// `output` must have details.
void removeDetections(ScanOutput& output, const std::vector<bool>& isKept) {
    Index keptCount = 0;
    for (Index index = 0; index < std::ssize(isKept); ++index) {
        if (!isKept[index]) {
            --output.scans[output.details[index].scan].kernels[output.detections[index].kernel].matchCount;
            continue;
        }
        output.detections[keptCount] = output.detections[index];
        output.details[keptCount++] = output.details[index];
    }
    output.detections.resize(keptCount);
    output.details.resize(keptCount);
}

void declusterDetections(ScanOutput& output, double minSeparationSeconds) {
    std::vector<TimedMatch> matches(output.detections.size());
    tbb::parallel_for(Index{0}, std::ssize(matches), [&](Index index) {
        const DetectionDetail& detail = output.details[index];
        const ScanInput& scanInput = *output.scans[detail.scan].input;
        matches[index] = {getFirstStereoChannel(scanInput, detail.scan),
                          scanInput.signal.secondsAt(getMatchedKernel(output, index), detail.position),
                          output.detections[index].peak.statistic};
    });
    removeDetections(output, selectBestPerEvent(matches, minSeparationSeconds));
}

/// Best first for a top N, else by trace and time.
std::vector<ScanMatch> collectKernelMatches(const ScanOutput& output, const std::vector<const ScanResult*>& scans,
                                            const Traces& traces, Index kernel, bool isRanked) {
    std::vector<ScanMatch> matches;
    for (Index scan = 0; scan < std::ssize(scans); ++scan) {
        const ScanInput& scanInput = *output.scans[scan].input;
        const std::optional<Index> row = findSurfaceRow(scanInput, kernel);
        if (!row) continue;
        const KernelScan& kernelScan = scans[scan]->kernels[*row];
        std::vector<Peak> peaks(kernelScan.peaks.begin(), kernelScan.peaks.begin() + kernelScan.matchCount);
        if (!isRanked) radixSort(peaks, [](const Peak& peak) { return peak.position; });
        if (matches.empty()) matches.reserve(peaks.size());
        for (const Peak& peak : peaks)
            matches.push_back({makeDetection(scanInput, traces, *row, peak), scan, peak.position});
    }
    const auto getTraceAndPosition = [](const ScanMatch& element) {
        return std::pair(element.detection.trace, element.position);
    };
    if (isRanked) {
        radixSort(matches,
                  [](const ScanMatch& element) { return makeDescendingKey(element.detection.peak.statistic); });
    } else if (!std::ranges::is_sorted(matches, {}, getTraceAndPosition)) {
        std::ranges::stable_sort(matches, {}, getTraceAndPosition);
    }
    return matches;
}

/// There may be millions of matches, so each kernel writes directly to its own rows of the table.
void fillDetections(ScanOutput& output, const std::vector<const ScanResult*>& scans, const AnalysisResult& result,
                    std::optional<Index> top, bool withDetails) {
    const Index kernelCount = std::ssize(result.kernels->dictionary);
    std::vector<Index> counts(kernelCount);
    for (std::size_t scan = 0; scan < scans.size(); ++scan) {
        for (std::size_t row = 0; const Index kernel : *output.scans[scan].input->kernelIndices)
            counts[kernel] += scans[scan]->kernels[row++].matchCount;
    }
    std::vector<Index> starts{0};
    for (const Index count : counts) starts.push_back(starts.back() + std::min(count, top.value_or(count)));
    double bytes = 0;
    for (Index kernel = 0; kernel < kernelCount; ++kernel)
        bytes += (starts[kernel + 1] - starts[kernel]) * estimateBytesPerDetection(result.kernels->dictionary[kernel]);
    checkMemoryForMatches(starts.back(), bytes);
    output.detections.reserve(starts.back());
    preferHugePages(output.detections.data(), starts.back() * sizeof(Detection));
    output.detections.resize(starts.back());
    if (withDetails) output.details.resize(starts.back());
    const auto fillKernelRows = [&](Index kernel) {
        const auto matches = collectKernelMatches(output, scans, *result.traces, kernel, top.has_value());
        for (Index index = starts[kernel]; index < starts[kernel + 1]; ++index) {
            const ScanMatch& match = matches[index - starts[kernel]];
            output.detections[index] = match.detection;
            if (withDetails) output.details[index] = {match.scan, match.position};
        }
        std::vector<Index> countsByScan(scans.size());  // Local, to avoid false sharing with other kernels' counters.
        for (const ScanMatch& match : std::span(matches).first(starts[kernel + 1] - starts[kernel]))
            ++countsByScan[match.scan];
        for (std::size_t scan = 0; scan < scans.size(); ++scan)
            output.scans[scan].kernels[kernel].matchCount = countsByScan[scan];
    };
    constexpr Index kMatchesInBatch = 1 << 20;
    parallelForInBatches(
        kernelCount, [&](Index kernel) { return std::min(counts[kernel], kMatchesInBatch / 128) + std::ssize(scans); },
        kMatchesInBatch, fillKernelRows, [](double) {});
}

void fillNetworkDetails(ScanOutput& output, const Traces& traces, MatchDescriber& describer) {
    std::vector<Index> rows;
    std::vector<MatchLocation> locations;
    for (Index row = 0; row < std::ssize(output.details); ++row) {
        const DetectionDetail& detail = output.details[row];
        const ScanInput& scanInput = *output.scans[detail.scan].input;
        if (scanInput.signal.kind() != Signal::Kind::Network) continue;
        const Detection& detection = output.detections[rows.emplace_back(row)];
        const Index variantRow =
            findVariantRow(scanInput, *findSurfaceRow(scanInput, detection.kernel), detection.peak.pitchPercent);
        locations.push_back({detail.scan, detail.position, variantRow, detection.peak.score});
    }
    describer.describe(locations, [&](Index index, MatchDescription description) {
        const Index row = rows[index];
        const TraceScan& scan = output.scans[locations[index].scan];
        output.details[row] = {locations[index].scan, description.position, std::move(description.match)};
        if (output.channelLags) output.channelLags->rows[row] = std::move(description.lags);
        if (scan.surface.maxChannelShift == 0) return;
        Detection& detection = output.detections[row];
        detection.peak.position = description.position;
        detection.peak.offset = 0;
        detection = makeDetection(*scan.input, traces, *findSurfaceRow(*scan.input, detection.kernel), detection.peak);
    });
}

}  // namespace

Index estimateBytesPerDetection(const Kernel& kernel) {
    constexpr Index kOverheadBytes = 32;
    if (kernel.channels.size() == 1) return sizeof(Detection);
    return sizeof(Detection) + sizeof(DetectionDetail) + kernel.channels.size() * sizeof(ChannelMatch) + kOverheadBytes;
}

void checkMemoryForMatches(Index count, double bytes) {
    if (hasFreeMemory(bytes)) return;
    throw Error(concatText("There are too many matches for the memory: ", count, " would take another ",
                           formatGigabytes(bytes)) +
                ". Raise {--threshold}, give {--top}, or scan a shorter time."_message);
}

void listDetections(ScanOutput& output, const std::vector<const ScanResult*>& scans, const AnalysisRun& run,
                    MatchDescriber& describer) {
    const AnalysisResult& result = run.result;
    const std::optional<double> eventSeconds = run.parameters.number("best-per-event");
    const bool keepsBestPerClass = run.parameters.flag("best-per-class");
    const bool isWaveform = output.scans.back().input->signal.kind() == Signal::Kind::Waveform;
    fillDetections(output, scans, result, run.parameters.integer("top"),
                   !isWaveform || eventSeconds || keepsBestPerClass);
    if (keepsBestPerClass) removeDetections(output, findBestRowsPerClass(output, result));
    if (eventSeconds) declusterDetections(output, *eventSeconds);
    if (isWaveform) output.details = std::vector<DetectionDetail>();
    output.channelLags = createChannelLags(output, run);
    fillNetworkDetails(output, *result.traces, describer);
    if (output.channelLags) measureSingleChannelLags(output, run);
}

}  // namespace laglens
