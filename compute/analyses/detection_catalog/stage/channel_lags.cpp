#include "compute/analyses/detection_catalog/stage/channel_lags.h"

#include <tbb/parallel_for.h>

#include <ranges>

#include "compute/backend/portable.h"
#include "compute/correlation/lag_fits.h"
#include "compute/pipeline/inputs/trace_loading.h"

namespace laglens {
namespace {

/// Searches `maxLag` samples on either side of `centre`, for a peak with the sign of `matchScore`.
ChannelLag findBestChannelLag(const Trace& trace, const Samples& waveform, Index centre, Index maxLag,
                              float matchScore) {
    const std::vector<LagFit> fits = computeLagFits(trace, waveform, {centre - maxLag, centre + maxLag + 1});
    const double sign = matchScore < 0 ? -1 : 1;
    const auto getScore = [&](Index index) -> double {
        return index >= 0 && index < std::ssize(fits) ? sign * fits[index].score : NAN;
    };
    Index best = maxLag;
    for (Index index = 0; index < std::ssize(fits); ++index) {
        if (!std::isnan(getScore(index)) && !(getScore(index) <= getScore(best))) best = index;
    }
    const double before = getScore(best - 1) - getScore(best);
    const double after = getScore(best + 1) - getScore(best);
    return {.score = static_cast<float>(getScore(best)),
            .amplitudeRatio = static_cast<float>(sign * fits[best].gain),
            .isAtEdge = std::isnan(before + after),
            .position = centre - maxLag + best + double{computeParabolicOffset(before, 0, after)}};
}

/// For each trace, the detections on it of single-channel kernels that were cut at a pick on that channel.
std::vector<std::vector<Index>> listSingleChannelRows(const ScanOutput& output, const AnalysisRun& run) {
    const KernelSet& kernels = *run.result.kernels;
    TraceMatcher matcher(*run.result.traces, run.foldCase);
    std::vector<std::vector<Index>> tracesByKernel(kernels.dictionary.size());
    for (const auto& [index, kernel] : std::views::enumerate(kernels.dictionary)) {
        if (kernel.channels.size() > 1 || kernels.entry(index).picks.empty()) continue;
        const TraceMatch match = matcher.matchNames({&kernel.channels.front().trace, 1}).front();
        for (const std::vector<Index>& epochs : match.channels)
            tracesByKernel[index].insert(tracesByKernel[index].end(), epochs.begin(), epochs.end());
    }
    std::vector<std::vector<Index>> rowsByTrace(run.result.traces->size());
    for (const auto& [row, detection] : std::views::enumerate(output.detections)) {
        if (std::ranges::contains(tracesByKernel[detection.kernel], detection.trace))
            rowsByTrace[detection.trace].push_back(row);
    }
    return rowsByTrace;
}

}  // namespace

std::optional<Index> getMaxPickLag(const AnalysisRun& run) {
    const KernelSet& kernels = *run.result.kernels;
    const auto hasPicks = [&](Index entry) { return !kernels.entries[entry].picks.empty(); };
    if (!(run.options.measuresPicks || run.options.forDisplay) || run.parameters.text("features") == "spectrogram" ||
        std::ranges::none_of(kernels.entryIndices, hasPicks))
        return {};
    const double maxLag = *run.parameters.number("pick-lag") * run.result.traces->front().rate.value_or(1);
    return std::max<Index>(std::min(maxLag + 1e-6, 1e6), 1);
}

std::shared_ptr<ChannelLags> createChannelLags(const ScanOutput& output, const AnalysisRun& run) {
    const KernelSet& kernels = *run.result.kernels;
    const std::optional<Index> maxLag = getMaxPickLag(run);
    if (!maxLag) return nullptr;
    double bytes = 0;
    for (const Detection& detection : output.detections)
        bytes += sizeof(std::vector<ChannelLag>) + sizeof(ChannelLag) * kernels.entry(detection.kernel).picks.size();
    checkFitsInMemory(bytes, "The picks of " + formatCount(std::ssize(output.detections), "detection"),
                      "Raise {--threshold}, give {--top}, or scan a shorter time."_message);
    return std::make_shared<ChannelLags>(*maxLag, *run.parameters.number("pick-threshold"),
                                         run.parameters.number("best-per-event").has_value(),
                                         std::vector<std::vector<ChannelLag>>(output.detections.size()));
}

std::vector<ChannelLag> measureNetworkLags(const ScanInput& scanInput, Index row, const Peak& peak,
                                           const Signal& signal, Index maxLag, const AnalysisResult& result) {
    if (result.kernels->entry((*scanInput.kernelIndices)[row]).picks.empty()) return {};
    const Kernel& kernel = (*scanInput.dictionary)[row];
    std::vector<ChannelLag> lags(kernel.channels.size());
    for (const auto& [lag, channel, shift] :
         std::views::zip(lags, kernel.channels, signal.getShiftsAt(kernel, peak.position))) {
        const Trace* trace = signal.findTrace(channel);
        if (trace == nullptr) continue;
        lag = findBestChannelLag(*trace, channel.waveform, peak.position + shift, maxLag, peak.score);
        lag.trace = static_cast<std::int32_t>(scanInput.traceIndices[trace - signal.traces().data()]);
        lag.position -= trace->length() - (*result.traces)[lag.trace].length();  // From the network's grid.
    }
    return lags;
}

void measureSingleChannelLags(ScanOutput& output, const AnalysisRun& run) {
    constexpr Index kMaxSamplesPerBatch = 1 << 24;
    const Dictionary& dictionary = run.result.kernels->dictionary;
    const Index maxLag = output.channelLags->maxLag;
    std::vector<std::vector<Index>> rowsByTrace = listSingleChannelRows(output, run);
    for (const auto& [trace, rows] : std::views::zip(*run.result.traces, rowsByTrace)) {
        std::ranges::sort(rows, {}, [&](Index row) { return output.detections[row].peak.position; });
        for (Index first = 0; first < std::ssize(rows);) {
            run.options.checkpoint("Measuring picks", 1.0 * first / rows.size());
            std::vector<Range> ranges;
            for (Index count = 0; first + std::ssize(ranges) < std::ssize(rows) && count < kMaxSamplesPerBatch;) {
                const Detection& detection = output.detections[rows[first + std::ssize(ranges)]];
                const Range window{-maxLag, dictionary[detection.kernel].length() + maxLag};
                ranges.push_back(window.movedBy(detection.peak.position));
                count += window.size();
            }
            const Index end = first + std::ssize(ranges);
            const Trace loaded = loadTraceRanges(trace, std::move(ranges));
            tbb::parallel_for(std::exchange(first, end), end, [&](Index index) {
                const auto& [kernel, traceIndex, peak] = output.detections[rows[index]];
                output.channelLags->rows[rows[index]]
                    .emplace_back(
                        findBestChannelLag(loaded, dictionary[kernel].waveform(), peak.position, maxLag, peak.score))
                    .trace = traceIndex;
            });
        }
    }
}

}  // namespace laglens
