#pragma once

#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "compute/core/memory.h"
#include "compute/pipeline/backends.h"
#include "compute/pipeline/batches.h"
#include "compute/pipeline/inputs/trace_matcher.h"
#include "compute/pipeline/names.h"
#include "compute/pipeline/run_options.h"

// Types and helpers that all stages use.
namespace laglens {

void removeDuplicateWarnings(Warnings& warnings);

/// A single-entry cache: the latest value of a stage, with its key and the warnings from computing it.
template <class Key, class Value>
class Cached {
public:
    /// Calls `compute(Warnings&)` unless `key` equals the cached key, and appends the cached warnings to `warnings` in
    /// both cases. If `compute` throws, the cache is unchanged.
    template <class Compute>
    Value& get(Key key, Warnings& warnings, Compute compute) {
        if (m_key != key) {
            Warnings newWarnings;
            m_value = compute(newWarnings);
            m_key = std::move(key);
            m_warnings = std::move(newWarnings);
        }
        warnings.insert(warnings.end(), m_warnings.begin(), m_warnings.end());
        return m_value;
    }

private:
    std::optional<Key> m_key;
    Value m_value{};
    Warnings m_warnings;
};

/// Returns one trace per row, named by its index.
Traces makeTracesFromRows(const LazyRows& rows);

/// Removes the samples outside `range`, preserving positions and times. Throws Error if no sample is left.
Trace cropTrace(Trace trace, Range range);

/// One analysis of prepared traces and kernels.
struct AnalysisRun {
    AnalysisResult& result;
    Analysis analysis;
    const Parameters& parameters;  ///< Those that do not matter to this analysis are at their defaults.
    const RunOptions& options;
    Backends& backends;
    std::vector<Exclusion> exclusions;
    std::vector<Index> sourceIndices;                             ///< For each trace, the index of its file or array.
    Shared<Traces> library = getSharedEmpty<Traces>();            ///< For match.
    Shared<LazyRows> libraryMatrix = getSharedEmpty<LazyRows>();  ///< Replaces `library`, with no per-entry overhead.
    Shared<LazyRows> itemMatrix = getSharedEmpty<LazyRows>();  ///< Likewise replaces the traces, for pairs and matrix.

    /// For folding: the time of each sample of a trace, or none if they are evenly spaced.
    std::function<Samples(Index trace)> getTimestamps = [](Index) { return Samples(); };
    std::function<void(const AnalysisResult&)> onPartial = [](const AnalysisResult&) {};
    CaseFoldFunction foldCase = foldAsciiCase;  ///< For matching picks to traces.
    bool hasPublishedPartial = false;

    /// Calls `onPartial` with the result, unless `hasPublishedPartial` is set.
    void publishPartialOnce();

    /// Runs `work` on the back end that suits a job of `coreSeconds` (time on one core), and returns its description.
    /// `work` restarts if the GPU fails.
    std::string runOnBackend(double coreSeconds, Warnings& warnings, const std::function<void(const Job&)>& work);

    /// Returns the parameters that affect the scores.
    Parameters getScoreParameters() const { return parameters.filterUpToStage(Stage::Scores, analysis); }
};

/// Compares two dictionaries by their samples, ignoring names. An edit gives a mean, or a kernel from a long record,
/// equal samples at a new address.
struct WaveformCacheKey {
    Shared<KernelSet> kernels;

    bool operator==(const WaveformCacheKey& other) const;
};

}  // namespace laglens
