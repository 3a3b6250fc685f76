#include "compute/pipeline/runner.h"

#include "compute/dsp/lazy_preprocessing.h"
#include "compute/pipeline/inputs/onset_picks.h"
#include "compute/pipeline/inputs/picks.h"
#include "compute/pipeline/kernels/stereo_kernels.h"

namespace laglens {
namespace {

/// Returns the effective value of the parameter `polarity`, whose default depends on the analysis and the kernels.
Polarity resolvePolarity(Analysis analysis, const Parameters& parameters, const Dictionary& dictionary) {
    const auto isNetwork = [](const Kernel& kernel) { return kernel.channels.size() > 1; };
    const bool hasNetworks = analysis == Analysis::Scan && std::ranges::any_of(dictionary, isNetwork);
    const bool defaultsToBoth = !hasNetworks && parameters.isDefault("features") &&
                                parameters.text("method") != "phat" &&
                                (parameters.report() == Report::Lags || parameters.report() == Report::Sync);
    return parameters.text("pick") == "envelope"
               ? Polarity::Positive
               : parameters.polarity(defaultsToBoth ? Polarity::Both : Polarity::Positive);
}

/// Whether the analysis reads its whole traces in the back end, and only short ranges on the host.
bool usesDeviceTraces(Analysis analysis, const Parameters& parameters) {
    return analysis == Analysis::Scan || (analysis == Analysis::Pairs && parameters.usesMovingWindows() &&
                                          parameters.isDefault("normalize") && parameters.text("method") != "one-bit");
}

}  // namespace

void Runner::prepare(InputProvider& provider, AnalysisResult& result, const RunOptions& options, Backends& backends) {
    const AnalysisSetup& setup = provider.getSetup();
    const Parameters parameters = setup.parameters.filterUpToStage(Stage::Selection, setup.analysis);
    const LoadRequest request{result, parameters, options};
    backends.prestartGpu(parameters, 0);
    try {
        prepareInputs(provider, request, backends);
    } catch (const ChunkingError&) {
        if (!provider.switchToEagerLoading()) throw;
        result = {};
        prepareInputs(provider, request, backends);
    }
    result.polarity = resolvePolarity(setup.analysis, parameters, result.kernels->dictionary);
    removeDuplicateWarnings(result.warnings);
}

void Runner::prepareInputs(InputProvider& provider, const LoadRequest& request, Backends& backends) {
    const AnalysisSetup& setup = provider.getSetup();
    AnalysisResult& result = request.result;
    const Parameters& parameters = request.parameters;

    Windows windows = provider.loadTables(request);
    backends.prestartGpu(parameters, provider.estimateCoreSeconds());
    const bool hasPicks = !result.picks->empty();
    const bool hasItemMatrix = provider.getItemMatrix()->count() > 0;
    if (!hasItemMatrix)
        provider.loadTraces(request, usesContinuousSignals(setup.analysis, parameters, !windows->empty() || hasPicks));

    // After loading, so that the traces can be shown beside the error.
    validateSetup(setup.analysis, setup.parameters, setup.windows, setup.exclusions);
    if (hasItemMatrix) return;
    if (setup.analysis == Analysis::Match) return provider.loadLibrary(request);

    const OtherTraces others = provider.loadOtherTraces(request);
    if (hasPicks) resolvePickTimes(setup, result, others);
    const Shared<LoadedKernels> kernels = provider.loadKernels(request);
    if (needsJoinedEpochs(setup.analysis, parameters, *kernels, *windows, hasPicks)) joinEpochs(provider, request);
    if (usesWindows(setup.analysis, parameters) && (hasPicks || parameters.text("marker")))
        windows = appendPickWindows(provider, request, windows, others);
    if (parameters.text("features") == "spectrogram" && !parameters.text("channels")) {
        const Shared<Traces> sources = others.windowSources->empty() ? result.rawTraces : others.windowSources;
        windows = m_stereoWindows.get({windows, sources}, result.warnings,
                                      [&](Warnings&) { return makeShared(expandStereoWindows(*windows, *sources)); });
    }
    const GpuSelector selectGpu = [&] {
        Backends::Request gpuRequest = Backends::makeRequest(parameters, provider.estimateCoreSeconds());
        gpuRequest.checkpoint = [&](double progress) { request.options.checkpoint("Filtering", progress); };
        return backends.waitForGpu(gpuRequest);
    };
    m_preprocessing.run(result,
                        {.loadedKernels = kernels,
                         .generators = usesKernels(setup.analysis) ? setup.generators : std::vector<Generator>(),
                         .windows = windows,
                         .others = others,
                         .edits = setup.edits,
                         .foldCase = setup.foldCase,
                         .selectGpu = usesDeviceTraces(setup.analysis, parameters) ? selectGpu : GpuSelector()},
                        parameters, request.options);
}

void Runner::resolvePickTimes(const AnalysisSetup& setup, AnalysisResult& result, const OtherTraces& others) {
    const Shared<Traces> traces = others.allWindowSources->empty() ? result.rawTraces : others.allWindowSources;
    result.picks = m_onsetPicks.get({result.picks, result.events, traces}, result.warnings, [&](Warnings& warnings) {
        return makeShared(resolveOnsetPicks(*result.picks, *result.events, *traces, setup.foldCase, warnings));
    });
}

void Runner::joinEpochs(InputProvider& provider, const LoadRequest& request) {
    AnalysisResult& result = request.result;
    const Parameters& parameters = request.parameters;
    const std::optional<JoinedEpochs>& joined = m_joinedEpochs.get(
        {result.rawTraces, parameters["resample"], parameters.report()}, result.warnings,
        [&](Warnings& warnings) { return joinChannelEpochs(*result.rawTraces, parameters, warnings); });
    if (!joined) return;
    result.rawTraces = result.traces = joined->traces;
    provider.applyJoinedEpochs(*joined);
}

Runner::Windows Runner::appendPickWindows(const InputProvider& provider, const LoadRequest& request,
                                          const Windows& listedWindows, const OtherTraces& others) {
    const AnalysisSetup& setup = provider.getSetup();
    AnalysisResult& result = request.result;
    const Parameters& parameters = request.parameters;
    const auto makeWindows = [&](Warnings& warnings) {
        std::vector<Pick> picks = *result.picks;
        if (const auto marker = parameters.text("marker"))
            std::ranges::move(provider.makeMarkerPicks(*marker), std::back_inserter(picks));
        Traces traces = *others.allWindowSources;
        traces.insert(traces.end(), result.rawTraces->begin(), result.rawTraces->end());
        auto [windows, dropped] = makeWindowsAtPicks(picks, std::ssize(*result.picks), result.events, traces,
                                                     setup.analysis, parameters, setup.foldCase, warnings);
        windows.insert(windows.begin(), listedWindows->begin(), listedWindows->end());
        return std::pair(makeShared(std::move(windows)), makeShared(std::move(dropped)));
    };
    const std::vector<ParameterValue> windowParameters{parameters["marker"], parameters["length"], parameters["before"],
                                                       parameters["phase-lengths"], parameters["phase-channels"]};
    const auto& [windows, dropped] = m_pickWindows.get({listedWindows, result.picks, result.events, result.rawTraces,
                                                        others.allWindowSources, windowParameters, setup.analysis},
                                                       result.warnings, makeWindows);
    result.droppedChannels = dropped;
    return windows;
}

void Runner::analyse(const InputProvider& provider, AnalysisResult& result, const RunOptions& options,
                     Backends& backends, const PartialResultCallback& onPartial) {
    const AnalysisSetup& setup = provider.getSetup();
    const Parameters parameters = setup.parameters.filterUpToStage(Stage::Selection, setup.analysis);
    AnalysisRun run{result, setup.analysis, parameters, options, backends, setup.exclusions};
    provider.attachInputs(run);
    run.itemMatrix = provider.getItemMatrix();
    run.foldCase = setup.foldCase;
    if (onPartial) run.onPartial = onPartial;
    try {
        runAnalysisStage(run);
    } catch (const Error&) {
        run.publishPartialOnce();
        throw;
    }
    removeDuplicateWarnings(result.warnings);
    result.isComplete = !options.shardIo.shard;
}

void Runner::runAnalysisStage(AnalysisRun& run) {
    if (run.result.traces->empty() && run.itemMatrix->count() == 0)
        throw IncompleteDocument("There are no traces. Open a recording.");
    if (usesKernels(run.analysis) && run.result.kernels->dictionary.empty()) {
        throw IncompleteDocument(
            "There are no kernels. Add files ({--kernels}), cut some from a trace ({--windows}) or generate some "
            "({--generate})."_message);
    }
    const StageFactory createStage = findAnalysis(run.analysis, run.parameters).createStage;
    AnalysisFunction& stage = m_analysisStages[createStage];
    if (!stage) stage = createStage();
    stage(run);
}

}  // namespace laglens
