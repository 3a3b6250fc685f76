#pragma once

#include <deque>
#include <future>
#include <map>

#include "compute/analyses/detection_catalog/stage/channel_lags.h"
#include "compute/analyses/scan/partial_scan.h"
#include "compute/analyses/scan/stage/scan_stage.h"

namespace laglens {

struct MatchLocation {
    Index scan = 0;      ///< Index of the ScanInput.
    Index position = 0;  ///< On its signal.
    Index row = 0;       ///< In its dictionary.
    float score = 0;

    auto operator<=>(const MatchLocation&) const = default;
};

struct MatchDescription {
    Index position = 0;  ///< Differs from the location's if the channels may shift.
    NetworkMatch match;
    std::vector<ChannelLag> lags;  ///< Empty unless the run measures picks.
};

/// Computes the per-channel columns of a network's matches. A long record would have to be read again for them, so the
/// probable matches of each chunk are described in the background while its samples are loaded.
class MatchDescriber {
public:
    /// `options` has one element per input. All arguments must outlive this object.
    MatchDescriber(const AnalysisRun& run, const ScanInputs& scanInputs, std::span<const ScanOptions> options);

    /// `chunk` is the signal of input `scan` with the samples for `positions`, and `partialScan` its result there.
    void prefetch(Index scan, const Signal& chunk, Range positions, const PartialScan& partialScan);

    /// Calls `store` once for each of `locations`, with its index there, from any threads.
    void describe(std::span<const MatchLocation> locations, const std::function<void(Index, MatchDescription)>& store);

private:
    using Descriptions = std::map<MatchLocation, MatchDescription>;

    /// Returns the signal with these ranges of each trace in host memory.
    using WindowLoader = std::function<Signal(std::span<const std::vector<Range>>)>;

    std::vector<MatchLocation> selectProbableMatches(Index scan, Range positions,
                                                     const std::vector<std::vector<Peak>>& maxima) const;

    /// `locations` are sorted and of one scan. `load` is called unless `signal` is in host memory.
    std::vector<MatchDescription> describeSorted(std::span<const MatchLocation> locations, const Signal& signal,
                                                 const WindowLoader& load) const;
    std::vector<std::vector<Range>> takeWindows(std::span<const MatchLocation>& locations) const;
    MatchDescription describeLoaded(const MatchLocation& location, const Signal& signal) const;
    void collectPrefetches(std::size_t maxPendingCount);

    const AnalysisRun& m_run;
    const ScanInputs& m_scanInputs;
    std::span<const ScanOptions> m_options;
    std::optional<Index> m_maxPickLag;
    Descriptions m_prefetched;
    Index m_prefetchedChannelCount = 0;
    std::deque<std::future<Descriptions>> m_pending;  ///< Declared last: its threads use the other members.
};

}  // namespace laglens
