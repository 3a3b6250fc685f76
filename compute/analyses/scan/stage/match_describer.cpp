#include "compute/analyses/scan/stage/match_describer.h"

#include <tbb/parallel_for.h>

#include "compute/analyses/scan/stage/chunk_grid.h"
#include "compute/analyses/scan/stage/decluster.h"
#include "compute/correlation/banks/network_channels.h"
#include "compute/correlation/peaks/maxima.h"
#include "compute/correlation/thresholds/selection.h"
#include "compute/pipeline/inputs/trace_loading.h"

namespace laglens {
namespace {

struct ChannelWindow {
    Index trace = 0;  ///< In the signal.
    Range samples;    ///< For a match at position 0.
};

/// Returns the window of each channel that has a trace, with `margin` more samples on either side.
std::vector<ChannelWindow> listChannelWindows(const Signal& signal, const Kernel& kernel, Index margin) {
    std::vector<ChannelWindow> windows;
    for (std::size_t index = 0; const Index shift : signal.getNominalShifts(kernel)) {
        const KernelChannel& channel = kernel.channels[index++];
        if (const Trace* trace = signal.findTrace(channel))
            windows.push_back(
                {trace - signal.traces().data(), Range{-margin, channel.waveform.size() + margin}.movedBy(shift)});
    }
    return windows;
}

Signal loadChunkWindows(const Signal& chunk, std::span<const std::vector<Range>> rangesByTrace) {
    std::vector<TraceRanges> requests;
    for (const Trace& trace : chunk.traces()) requests.push_back({&trace, rangesByTrace[requests.size()]});
    return chunk.withTraces(loadTraceRanges(requests));
}

}  // namespace

MatchDescriber::MatchDescriber(const AnalysisRun& run, const ScanInputs& scanInputs,
                               std::span<const ScanOptions> options)
    : m_run(run), m_scanInputs(scanInputs), m_options(options), m_maxPickLag(getMaxPickLag(run)) {}

MatchDescription MatchDescriber::describeLoaded(const MatchLocation& location, const Signal& signal) const {
    const ScanInput& scanInput = *m_scanInputs[location.scan];
    const SurfaceOptions& surface = m_options[location.scan].surface;
    const Kernel& kernel = (*scanInput.dictionary)[location.row];
    MatchDescription description{location.position, describeMatch(signal, kernel, surface, location.position)};
    if (surface.maxChannelShift > 0)
        description.position +=
            computeMedianChannelShift(scanInput.signal, kernel, description.match, location.position);
    if (m_maxPickLag) {
        description.lags = measureNetworkLags(scanInput, location.row, {description.position, location.score}, signal,
                                              *m_maxPickLag, m_run.result);
    }
    return description;
}

/// Removes as many of the leading `locations` as can be loaded at once, and returns their ranges on each trace.
std::vector<std::vector<Range>> MatchDescriber::takeWindows(std::span<const MatchLocation>& locations) const {
    constexpr Index kMaxTotalSamples = 1 << 24;
    const Index scan = locations.front().scan;
    const ScanInput& scanInput = *m_scanInputs[scan];
    const Index margin = getNetworkMargin(m_options[scan].surface) + m_maxPickLag.value_or(0);
    std::map<Index, std::vector<ChannelWindow>> windowsByRow;
    std::vector<std::vector<Range>> rangesByTrace(scanInput.traceIndices.size());
    for (Index sampleCount = 0; !locations.empty() && sampleCount < kMaxTotalSamples;
         locations = locations.subspan(1)) {
        const MatchLocation& location = locations.front();
        const auto [windows, isNew] = windowsByRow.try_emplace(location.row);
        if (isNew)
            windows->second = listChannelWindows(scanInput.signal, (*scanInput.dictionary)[location.row], margin);
        for (const auto& [trace, samples] : windows->second) {
            rangesByTrace[trace].push_back(samples.movedBy(location.position));
            sampleCount += samples.size();
        }
    }
    for (std::vector<Range>& ranges : rangesByTrace) ranges = mergeRanges(std::move(ranges));
    return rangesByTrace;
}

std::vector<MatchDescription> MatchDescriber::describeSorted(std::span<const MatchLocation> locations,
                                                             const Signal& signal, const WindowLoader& load) const {
    std::vector<MatchDescription> descriptions(locations.size());
    const auto describeRange = [&](std::size_t begin, std::size_t end, const Signal& loaded) {
        tbb::parallel_for(begin, end,
                          [&](std::size_t index) { descriptions[index] = describeLoaded(locations[index], loaded); });
    };
    if (!isLazy(signal.traces())) {
        describeRange(0, locations.size(), signal);
        return descriptions;
    }
    for (std::span remaining = locations; !remaining.empty();) {
        const std::size_t begin = locations.size() - remaining.size();
        const Signal loaded = load(takeWindows(remaining));
        describeRange(begin, locations.size() - remaining.size(), loaded);
    }
    return descriptions;
}

/// Returns, sorted, the matches that `maxima` would give if their chunk were the whole record.
std::vector<MatchLocation> MatchDescriber::selectProbableMatches(Index scan, Range positions,
                                                                 const std::vector<std::vector<Peak>>& maxima) const {
    const ScanInput& scanInput = *m_scanInputs[scan];
    const std::optional<double> eventSeconds = m_run.parameters.number("best-per-event");
    std::vector<MatchLocation> locations;
    std::vector<TimedMatch> timedMatches;
    for (Index row = 0; row < std::ssize(maxima); ++row) {
        if (maxima[row].empty()) continue;
        const Kernel& kernel = (*scanInput.dictionary)[row];
        for (const Peak& peak :
             suppressNonMaxima(maxima[row], getPeakSeparation(scanInput.signal, kernel, m_options[scan]))) {
            locations.push_back({scan, peak.position, row, peak.score});
            if (eventSeconds)
                timedMatches.push_back({scan, scanInput.signal.secondsAt(kernel, peak.position), peak.statistic});
        }
    }
    const std::vector<bool> isKept =
        eventSeconds ? selectBestPerEvent(timedMatches, *eventSeconds) : std::vector(locations.size(), true);
    // The windows of the others may extend beyond the chunk's samples.
    const Range inner{positions.begin + m_maxPickLag.value_or(0), positions.end - m_maxPickLag.value_or(0)};
    std::vector<MatchLocation> selected;
    for (std::size_t index = 0; index < locations.size(); ++index) {
        if (isKept[index] && inner.contains(locations[index].position)) selected.push_back(locations[index]);
    }
    std::ranges::sort(selected);
    return selected;
}

void MatchDescriber::collectPrefetches(std::size_t maxPendingCount) {
    while (m_pending.size() > maxPendingCount) {
        std::future<Descriptions> oldest = std::move(m_pending.front());
        m_pending.pop_front();
        Descriptions descriptions = oldest.get();
        for (const auto& [location, description] : descriptions)
            m_prefetchedChannelCount += std::ssize(description.match.channels);
        m_prefetched.merge(descriptions);
    }
}

void MatchDescriber::prefetch(Index scan, const Signal& chunk, Range positions, const PartialScan& partialScan) {
    // These bound the time and the memory that are spent on peaks which turn out to be no matches.
    constexpr Index kMaxMaximaCount = 1 << 17;
    constexpr Index kMaxChannelCount = 1 << 22;
    constexpr std::size_t kMaxPendingCount = 2;
    const ScanOptions& options = m_options[scan];
    if (chunk.kind() != Signal::Kind::Network || options.selection.top || options.overviewColumns > 0 ||
        m_run.options.shardIo.shard || !isLazy(m_scanInputs[scan]->signal.traces()))
        return;
    collectPrefetches(kMaxPendingCount);
    Index maximaCount = 0;
    for (const PartialKernelScan& kernelScan : partialScan) maximaCount += std::ssize(kernelScan.maxima);
    if (maximaCount == 0 || maximaCount > kMaxMaximaCount || m_prefetchedChannelCount > kMaxChannelCount) return;
    std::vector<std::vector<Peak>> maxima(partialScan.size());
    std::ranges::transform(partialScan, maxima.begin(), &PartialKernelScan::maxima);

    const auto describeChunk = [this, scan, positions](const Signal& signal,
                                                       const std::vector<std::vector<Peak>>& peaks) {
        const std::vector<MatchLocation> locations = selectProbableMatches(scan, positions, peaks);
        Descriptions result;
        try {
            const auto load = [&](std::span<const std::vector<Range>> ranges) {
                return loadChunkWindows(signal, ranges);
            };
            for (auto location = locations.begin();
                 MatchDescription& description : describeSorted(locations, signal, load))
                result.emplace_hint(result.end(), *location++, std::move(description));
        } catch (const DeviceError&) {
            result.clear();  // The scan reports the failure.
        }
        return result;
    };
    // The task moves the chunk out of its closure, which lives as long as the future.
    m_pending.push_back(
        std::async(std::launch::async, [describeChunk, signal = chunk, peaks = std::move(maxima)]() mutable {
            return describeChunk(Signal(std::move(signal)), peaks);
        }));
}

void MatchDescriber::describe(std::span<const MatchLocation> locations,
                              const std::function<void(Index, MatchDescription)>& store) {
    collectPrefetches(0);
    std::vector<Index> indices;
    for (Index index = 0; index < std::ssize(locations); ++index) {
        if (auto node = m_prefetched.extract(locations[index])) {
            store(index, std::move(node.mapped()));
        } else {
            indices.push_back(index);
        }
    }
    m_prefetched.clear();

    // Lazy samples are read in one pass, in time order.
    std::ranges::sort(indices, {}, [&](Index index) { return locations[index]; });
    for (std::size_t begin = 0, end = 0; begin < indices.size(); begin = end) {
        constexpr std::size_t kMaxBatchSize = 1 << 14;
        const Index scan = locations[indices[begin]].scan;
        std::vector<MatchLocation> batch;
        for (; end < indices.size() && locations[indices[end]].scan == scan && batch.size() < kMaxBatchSize; ++end)
            batch.push_back(locations[indices[end]]);
        const auto load = [&](std::span<const std::vector<Range>> ranges) {
            m_run.options.checkpoint("Describing matches", 1.0 * begin / indices.size());
            return loadSignalByTrace(*m_scanInputs[scan], *m_run.result.traces, ranges);
        };
        std::vector<MatchDescription> descriptions = describeSorted(batch, m_scanInputs[scan]->signal, load);
        tbb::parallel_for(begin, end,
                          [&](std::size_t index) { store(indices[index], std::move(descriptions[index - begin])); });
    }
}

}  // namespace laglens
