#pragma once

#include <map>

#include "compute/pipeline/analysis_registry.h"
#include "compute/pipeline/inputs/input_provider.h"
#include "compute/pipeline/inputs/preprocessing_stage.h"

namespace laglens {

/// Takes an InputProvider's data through preprocessing, kernel construction and analysis, for every front end. It
/// repeats only the stages whose inputs changed since the previous run. Unchanged samples stay the same objects, which
/// keeps them on the GPU. Not thread-safe.
///
/// Both functions throw UsageError, Error or whatever `options.checkpoint` throws. Completed stages stay cached.
class Runner {
public:
    using PartialResultCallback = std::function<void(const AnalysisResult&)>;

    /// Sets the picks, events, traces and kernels of the empty `result` in turn, so that those which are ready can be
    /// shown if it throws.
    void prepare(InputProvider& provider, AnalysisResult& result, const RunOptions& options, Backends& backends);

    /// Completes the `result` of the latest prepare. A shard's result stays incomplete. `onPartial` receives incomplete
    /// results: before scores are computed or an Error is thrown, and as a scan's overview grows.
    void analyse(const InputProvider& provider, AnalysisResult& result, const RunOptions& options, Backends& backends,
                 const PartialResultCallback& onPartial = {});

private:
    using Windows = Shared<std::vector<Window>>;
    using Picks = Shared<std::vector<Pick>>;

    void prepareInputs(InputProvider& provider, const LoadRequest& request, Backends& backends);
    void resolvePickTimes(const AnalysisSetup& setup, AnalysisResult& result, const OtherTraces& others);
    void joinEpochs(InputProvider& provider, const LoadRequest& request);

    /// Returns `listedWindows`, followed by the windows at the picks and at the markers.
    Windows appendPickWindows(const InputProvider& provider, const LoadRequest& request, const Windows& listedWindows,
                              const OtherTraces& others);

    void runAnalysisStage(AnalysisRun& run);

    Cached<std::tuple<Picks, Shared<std::vector<Event>>, Shared<Traces>>, Picks> m_onsetPicks;
    Cached<std::tuple<Shared<Traces>, ParameterValue, Report>, std::optional<JoinedEpochs>> m_joinedEpochs;
    Cached<std::tuple<Windows, Picks, Shared<std::vector<Event>>, Shared<Traces>, Shared<Traces>,
                      std::vector<ParameterValue>, Analysis>,
           std::pair<Windows, Shared<std::vector<DroppedChannel>>>>
        m_pickWindows;
    Cached<std::pair<Windows, Shared<Traces>>, Windows> m_stereoWindows;
    PreprocessingStage m_preprocessing;
    std::map<StageFactory, AnalysisFunction> m_analysisStages;
};

}  // namespace laglens
