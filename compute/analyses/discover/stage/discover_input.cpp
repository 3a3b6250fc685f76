#include "compute/analyses/discover/stage/discover_input.h"

#include <cmath>

#include "compute/analyses/discover/steady_tones.h"
#include "compute/correlation/banks/block_layout.h"
#include "compute/correlation/banks/kernel_checks.h"
#include "compute/dsp/coherent_mix.h"
#include "compute/pipeline/inputs/seismic_id.h"
#include "compute/pipeline/inputs/trace_loading.h"

namespace laglens {
namespace {

constexpr Index kDefaultWaveformWindowLength = 400;
constexpr Index kDefaultFramesPerWindow = 64;
constexpr Index kMinQueryLength = 4;
constexpr Index kSamplesPerDiscoverChunk = Index{1} << 25;

/// Groups the traces of one file that have one length, and dated traces that overlap in time.
std::vector<std::vector<Index>> groupSimultaneousTraces(const AnalysisRun& run) {
    const Traces& traces = *run.result.traces;
    std::vector<std::vector<Index>> groups;
    std::map<std::pair<Index, Index>, std::size_t> groupsBySource;
    std::vector<Index> datedTraces;
    for (Index index = 0; index < std::ssize(traces); ++index) {
        if (run.parameters.flag("separate-traces")) {
            groups.push_back({index});
        } else if (traces[index].start) {
            datedTraces.push_back(index);
        } else {
            const auto [entry, isNew] =
                groupsBySource.try_emplace({run.sourceIndices[index], traces[index].length()}, groups.size());
            if (isNew) groups.emplace_back();
            groups[entry->second].push_back(index);
        }
    }
    const Index firstDatedGroup = std::ssize(groups);
    std::ranges::stable_sort(datedTraces, {}, [&](Index index) { return traces[index].start; });
    for (const Index index : datedTraces) {
        const auto overlaps = [&](Index other) { return areConcurrent(traces[index], traces[other]); };
        if (std::ssize(groups) == firstDatedGroup || std::ranges::none_of(groups.back(), overlaps))
            groups.emplace_back();
        groups.back().push_back(index);
    }
    for (std::vector<Index>& group : groups) std::ranges::sort(group);
    return groups;
}

/// Returns the parts of `trace` that the time range and the exclusions leave.
Trace removeExcludedSamples(const AnalysisRun& run, Trace trace) {
    std::vector<Range> excluded;
    for (const Exclusion& exclusion : run.exclusions) {
        if (exclusion.kernel.empty()) excluded.push_back(toPositionRange(trace, exclusion.start, exclusion.end));
    }
    std::vector<Segment> segments;
    for (const Range range : subtractRanges(getSegmentRanges(trace), getTimeRange(trace, run.parameters), excluded)) {
        const Segment& segment = *trace.findSegmentContaining(range);
        segments.push_back({range.begin, segment.samples.slice(range.movedBy(-segment.position))});
    }
    trace.segments = std::move(segments);
    return trace;
}

/// Returns the traces of a recording on one grid, and sets its other members for that grid.
Traces alignRecording(const AnalysisRun& run, DiscoverInput::Recording& recording, bool usesSpectrogram) {
    Traces traces;
    for (const Index index : recording.traceIndices)
        traces.push_back(removeExcludedSamples(run, (*run.result.traces)[index]));
    recording.anchorTrace =
        std::ranges::min(recording.traceIndices, {}, [&](Index index) { return (*run.result.traces)[index].start; });
    if (usesSpectrogram && traces.size() > 1) {
        if (traces.front().start) {
            throw UsageError("{--features} spectrogram takes one channel at a time. Of "_message +
                             formatTraceNames(traces) + ", choose one ({--channels})."_message);
        }
        traces = {mixCoherently(std::move(traces), {})};
    }
    const Signal network = Signal::fromNetwork(std::move(traces));
    for (const Trace& trace : network.traces()) recording.delays.push_back(network.getDelay(trace));
    recording.samples = {0, network.length()};
    return network.traces();
}

Signal loadSignalRanges(const Signal& signal, std::vector<Range> ranges) {
    if (!isLazy(signal.traces())) return signal;
    ranges = mergeRanges(std::move(ranges));
    std::vector<TraceRanges> requests;
    for (const Trace& trace : signal.traces()) requests.push_back({&trace, ranges});
    return signal.withTraces(loadTraceRanges(requests));
}

}  // namespace

const DiscoverInput::Recording& DiscoverInput::findRecording(Index sample) const {
    const auto next = std::ranges::upper_bound(recordings.begin() + 1, recordings.end(), sample, {},
                                               [](const Recording& recording) { return recording.samples.begin; });
    return next[-1];
}

DiscoverInput::TracePosition DiscoverInput::locate(Index sample) const {
    const Recording& recording = findRecording(sample);
    return {recording.anchorTrace, sample - recording.samples.begin};
}

DiscoverInput makeDiscoverInput(const AnalysisRun& run, Warnings& warnings) {
    const Parameters& parameters = run.parameters;
    const std::optional<double> rate = run.result.traces->front().rate;
    const auto getSampleCount = [&](const char* key, Index defaultCount) -> Index {
        const std::optional<double> seconds = parameters.number(key);
        return seconds ? std::llround(std::min(*seconds * rate.value_or(1), 1e15)) : defaultCount;
    };
    const bool usesSpectrogram = parameters.text("features") == "spectrogram";
    const Spectrogram spectrogram = makeSpectrogramOptions(parameters);
    const Index hop = usesSpectrogram ? spectrogram.hop : 1;
    const Index length =
        getSampleCount("length", usesSpectrogram ? spectrogram.window + (kDefaultFramesPerWindow - 1) * hop
                                                 : kDefaultWaveformWindowLength);
    const Index minLength = usesSpectrogram ? spectrogram.window + (kMinQueryLength - 1) * hop : kMinQueryLength;
    if (length < minLength || length > kMaxLazyKernelLength) {
        throw UsageError("{--length} is "_message + concatText(length, " samples, and must be from ", minLength, " to ",
                                                               kMaxLazyKernelLength, '.'));
    }
    const Index step = std::max<Index>(std::llround(1.0 * getSampleCount("step", length / 4) / hop), 1) * hop;

    std::vector<DiscoverInput::Recording> recordings;
    Traces joined;
    for (Index origin = 0; std::vector<Index>& group : groupSimultaneousTraces(run)) {
        DiscoverInput::Recording& recording = recordings.emplace_back(std::move(group));
        for (std::size_t channel = 0; const Trace& trace : alignRecording(run, recording, usesSpectrogram)) {
            if (channel == joined.size()) joined.push_back({.name = std::to_string(channel), .rate = rate});
            Trace& target = joined[channel++];
            for (const Segment& segment : trace.segments)
                target.segments.push_back({origin + segment.position, segment.samples});
            for (const Range range : trace.constantRanges) target.constantRanges.push_back(range.movedBy(origin));
        }
        recording.samples = recording.samples.movedBy(origin);
        origin = divideRoundingUp(recording.samples.end + length, step) * step;
    }
    const Index channelCount = std::ssize(joined);
    DiscoverRecord record{
        .signal = usesSpectrogram    ? Signal::fromSpectrogram(std::move(joined.front()), spectrogram)
                  : channelCount > 1 ? Signal::fromNetwork(std::move(joined))
                                     : Signal(std::move(joined.front())),
        .length = length,
        .step = step,
        .maxSeparation = getSampleCount("max-separation", kUnboundedRange.end),
        .maxChunkLength = std::max(getSampleCount("chunk", kSamplesPerDiscoverChunk / channelCount), 16 * length),
        .loadRanges = loadSignalRanges};
    if (record.maxSeparation < length) throw UsageError("{--max-separation} must be at least {--length}."_message);
    if (const auto band = parameters.interval("band"); band && usesSpectrogram) {
        record.band = {band->low, band->high};
        if (getBandRows(record.signal, {.band = record.band}).empty())
            throw UsageError("{--band} holds no row of the spectrogram. Widen it, or raise {--frame}."_message);
    }
    if (record.findWindowStarts().empty()) {
        throw UsageError("No trace has an unbroken range of {--length} ("_message +
                         concatText(length, " samples) in the time range."));
    }
    const SteadyTones tones = findSteadyTones(record);
    if (const auto channel = std::ranges::find_if_not(tones, &std::vector<double>::empty); channel != tones.end()) {
        warnings.emplace_back(Severity::Information, DiagnosticCode::General,
                              "Steady tones are subtracted before the search, such as one at " +
                                  formatRounded(channel->front() * rate.value_or(1), 4) +
                                  (rate ? " Hz." : " cycles per sample."));
    }
    return {record, subtractSteadyTones(record, tones), std::move(recordings)};
}

}  // namespace laglens
