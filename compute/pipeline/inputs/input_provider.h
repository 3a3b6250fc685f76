#pragma once

#include "compute/pipeline/inputs/epoch_join.h"

namespace laglens {

/// What the user has set for an analysis, apart from the data that an InputProvider loads.
struct AnalysisSetup {
    Analysis analysis = Analysis::Scan;
    Parameters parameters;
    std::vector<Generator> generators;
    std::vector<Window> windows;              ///< For validation. The windows that are cut come from loadTables.
    std::map<std::string, KernelEdit> edits;  ///< By the kernel's id.
    std::vector<Exclusion> exclusions;
    CaseFoldFunction foldCase = foldAsciiCase;  ///< For matching names to traces.
};

/// The argument of the functions with which an InputProvider loads data.
struct LoadRequest {
    AnalysisResult& result;        ///< Receives the warnings, and whatever else the function's comment names.
    const Parameters& parameters;  ///< Those that do not affect the analysis are at their defaults.
    const RunOptions& options;
};

/// Supplies the data of one run, from files or from arrays. Runner calls the functions in the order of their
/// declarations. Data that has not changed since the previous run should keep its address, so that later stages are
/// reused.
class InputProvider {
public:
    virtual ~InputProvider() = default;

    virtual const AnalysisSetup& getSetup() const = 0;

    /// Sets the result's `picks` and `events`, and returns the windows that are not at picks.
    virtual Shared<std::vector<Window>> loadTables(const LoadRequest& request) = 0;

    /// Estimates the job's time on one core before the traces are loaded, so that the GPU can start meanwhile.
    virtual double estimateCoreSeconds() const { return 0; }

    /// Returns the items of pairs or matrix as rows, if they need no preprocessing. No traces are loaded in that case.
    virtual Shared<LazyRows> getItemMatrix() const { return getSharedEmpty<LazyRows>(); }

    /// Sets the result's `rawTraces` and `traces` to the channels that the parameters `channels` and `mix` select. With
    /// `areContinuous` (see usesContinuousSignals), the segments of a channel are joined across files or arrays.
    virtual void loadTraces(const LoadRequest& request, bool areContinuous) = 0;

    /// Loads the library for attachInputs. Called only for match, which skips the next four functions.
    virtual void loadLibrary(const LoadRequest& /*request*/) {}

    virtual OtherTraces loadOtherTraces(const LoadRequest& request) = 0;
    virtual Shared<LoadedKernels> loadKernels(const LoadRequest& request) = 0;

    /// Called if the runner replaces the traces with `joined.traces`, to update the metadata of each trace.
    virtual void applyJoinedEpochs(const JoinedEpochs& /*joined*/) {}

    /// Returns a pick at each marker with the name or label `marker` in the inputs' metadata.
    virtual std::vector<Pick> makeMarkerPicks(const std::string& /*marker*/) const { return {}; }

    /// Called after a ChunkingError. Returns true if the next attempt, from loadTables on, loads samples into memory.
    virtual bool switchToEagerLoading() { return false; }

    /// Sets the `sourceIndices` of `run` and, for match, its library and `getTimestamps`.
    virtual void attachInputs(AnalysisRun& run) const = 0;
};

}  // namespace laglens
