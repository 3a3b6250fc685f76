#include "compute/pipeline/inputs/array_input_provider.h"

#include <ranges>
#include <unordered_set>

#include "compute/data/default_rate.h"
#include "compute/data/filled_gaps.h"
#include "compute/data/splice.h"
#include "compute/pipeline/inputs/channel_selector.h"
#include "compute/pipeline/inputs/trace_stage.h"

namespace laglens {
namespace {

Traces spliceByName(const Traces& traces, std::vector<std::string>& warnings) {
    const auto isDated = [](const Trace& trace) { return trace.start && trace.rate && !trace.segments.empty(); };
    std::unordered_map<std::string_view, std::vector<RawSegment>> channels;
    for (const auto& [index, trace] : std::views::enumerate(traces)) {
        if (isDated(trace)) channels[trace.name].push_back({&trace, index, *trace.start, *trace.rate});
    }
    const SourceName getSourceName = [](Index index) { return concatText("trace ", index); };
    Traces joined;
    for (const Trace& trace : traces) {
        if (!isDated(trace)) {
            if (!channels.contains(trace.name)) joined.push_back(trace);
            continue;
        }
        for (SplicedTrace& splicedTrace :
             spliceSegments(std::exchange(channels[trace.name], {}), getSourceName, warnings))
            joined.push_back(std::move(splicedTrace.trace));
    }
    return joined;
}

/// Returns whether the job compares its inputs with no preprocessing, windows or time range.
bool canUseRowsAsItems(const ArrayJob& job) {
    const Parameters parameters = job.parameters.filterUpToStage(Stage::Selection, job.analysis);
    Parameters preprocessingParameters = parameters.filterUpToStage(Stage::Kernels, job.analysis);
    preprocessingParameters.reset("rate");
    preprocessingParameters.reset("report");
    return !usesKernels(job.analysis) && usesWindows(job.analysis, parameters) && job.windows.empty() &&
           job.picks.empty() && preprocessingParameters == Parameters() && parameters.isDefault("from") &&
           parameters.isDefault("to");
}

}  // namespace

Traces makeNamesUnique(Traces traces) {
    UniqueNames names;
    for (Trace& trace : traces) trace.name = names.makeUnique(trace.name);
    return traces;
}

Shared<Traces> ArraySignals::selectTraces(const Parameters& parameters, bool shouldSplice, Warnings& warnings) {
    const auto computeSelection = [&](Warnings& newWarnings) {
        std::vector<std::string> spliceWarnings;
        Traces traces =
            m_traces.empty()
                ? makeTracesFromRows(*m_rows)
                : makeNamesUnique(shouldSplice
                                      ? spliceByName(removeFilledGapsByName(m_traces, spliceWarnings), spliceWarnings)
                                      : m_traces);
        appendWarnings(newWarnings, spliceWarnings);
        applyDefaultRate(traces, parameters.number("rate"), newWarnings);
        ChannelSelector selector(parameters);
        if (selector.isIdentity()) return makeShared(std::move(traces));
        Traces selected = selector.removeCommonModeIfEnabled(selector.selectChannels(traces), "the input");
        selector.checkAllPatternsMatched(traces);
        selector.checkCommonModeRemoved();
        return makeShared(selector.mixIfEnabled(std::move(selected), "mix", "the input"));
    };
    return m_selectedTraces.get({shouldSplice, parameters["rate"], parameters["channels"], parameters["common-mode"],
                                 parameters.flag("mix") ? parameters["report"] : ParameterValue()},
                                warnings, computeSelection);
}

Shared<std::vector<Window>> ArrayInputProvider::loadTables(const LoadRequest& request) {
    request.result.picks = makeShared(m_job.picks);
    request.result.events = makeShared(m_job.events);
    request.result.stations = makeShared(m_job.stations);
    return makeShared(m_job.windows);
}

Shared<LazyRows> ArrayInputProvider::getItemMatrix() const {
    return m_signals.rows()->count() > 1 && canUseRowsAsItems(m_job) ? m_signals.rows() : getSharedEmpty<LazyRows>();
}

Index ArraySignals::countSamples() const { return m_rows->samples.size() + countTraceSamples(m_traces); }

/// Only a scan is estimated. It counts each kernel once for each trace, as a network's template has a channel on each.
double ArrayInputProvider::estimateCoreSeconds() const {
    if (m_job.analysis != Analysis::Scan) return 0;
    std::unordered_set<std::string_view> names;
    for (const Window& window : m_job.windows) names.insert(window.name);
    for (const Pick& pick : m_job.picks) names.insert(pick.event);
    return 1.0 * m_signals.countSamples() * (m_job.kernels.size() + names.size()) / kScoresPerCoreSecond;
}

void ArrayInputProvider::loadTraces(const LoadRequest& request, bool areContinuous) {
    AnalysisResult& result = request.result;
    result.rawTraces = result.traces = m_signals.selectTraces(request.parameters, areContinuous, result.warnings);
}

OtherTraces ArrayInputProvider::loadOtherTraces(const LoadRequest& request) {
    // A window may name one epoch of a channel, which has no trace of its own once the epochs are joined.
    return {.allInputs = request.result.rawTraces};
}

Shared<LoadedKernels> ArrayInputProvider::loadKernels(const LoadRequest& request) {
    const Parameters& parameters = request.parameters;
    ChannelSelector selector(parameters);
    const bool skipPreprocessing = parameters.flag("kernels-conditioned");
    LoadedKernels loadedKernels;
    for (auto [name, channels] : m_job.kernels) {
        if (channels.empty()) throw Error('"' + name + "\" has no samples.");
        applyDefaultRate(channels, parameters.number("rate"), request.result.warnings);
        if (channels.size() > 1 && channels.front().name.empty()) {
            channels = selector.makeKernelChannels(std::move(channels), name);
            // Traces whose names have no channel index are matched by their order after the selection.
            const Traces& traces = *request.result.rawTraces;
            if (channels.size() > 1 && !traces.empty() && !parseChannelIndex(traces.front().name)) {
                for (auto&& [index, channel] : std::views::enumerate(channels))
                    channel.name = concatText(name, ":", index);
            }
        }
        loadedKernels.push_back(makeKernelFromTraces(channels, name, "an array", skipPreprocessing));
    }
    return makeShared(std::move(loadedKernels));
}

void ArrayInputProvider::attachInputs(AnalysisRun& run) const {
    run.sourceIndices.assign(run.result.traces->size(), 0);
    run.library = m_job.library;
    run.libraryMatrix = m_job.libraryMatrix;
}

}  // namespace laglens
