#pragma once

#include <map>
#include <unordered_map>

#include "compute/core/diagnostic.h"
#include "compute/core/text_format.h"
#include "compute/pipeline/inputs/seismic_id.h"
#include "compute/pipeline/time_spec.h"

namespace laglens {

/// Folds the case of a name.
using CaseFoldFunction = std::string (*)(const std::string& name);

/// The traces that a name refers to.
struct TraceMatch {
    /// For each channel, the indices of its epochs (see groupChannelEpochs), the closest match first. There are several
    /// channels if the name has no component, and none if it is ambiguous or matches nothing.
    std::vector<std::vector<Index>> channels;

    std::string ambiguity;  ///< If the name is ambiguous, a clause that says why: "matches A, B".
    bool hasOtherLocation = false;
};

/// The positions of `lengthSeconds` from `start`. None if `start` is UTC and the trace has no start time.
std::optional<Range> computeWindowPositions(const Trace& trace, const TimeSpec& start, double lengthSeconds);

/// Matches the names in picks, windows and template channels to traces.
///
/// The closest match wins. In order: the exact name; the name in any case; the seismic id, whatever its rate suffix,
/// case, leading zeros or spelling of a blank location; the id with another location code. Omitted codes match any.
class TraceMatcher {
public:
    /// The traces must outlive the matcher. Of several with one name, the earliest in `traces` has priority.
    explicit TraceMatcher(std::vector<const Trace*> traces, CaseFoldFunction foldCase = foldAsciiCase);
    explicit TraceMatcher(std::span<const Trace> traces, CaseFoldFunction foldCase = foldAsciiCase);

    /// Matches one name by itself, and records nothing for appendWarnings.
    TraceMatch matchName(const std::string& name) const;

    /// One match for each of `names`, which belong to one template or to one phase of an event. A name takes a channel
    /// with another location code only if no other of `names` matches that channel.
    std::vector<TraceMatch> matchNames(std::span<const std::string> names);

    /// The first of `epochs` that contains the window, else the first that contains its start, else the first.
    /// Seconds count from the start of a trace, so they always select the first.
    Index selectEpoch(std::span<const Index> epochs, const TimeSpec& start, double lengthSeconds) const;

    /// Reports the names that matchNames has matched to another location code.
    void appendWarnings(Warnings& warnings) const;

    /// "A, B and 3 more": the first epoch of each of `channels`.
    std::string listChannelNames(const std::vector<std::vector<Index>>& channels) const;

private:
    std::string normalizeCode(const std::string& code) const;
    std::optional<int> computeIdDistance(const SeismicId& query, const SeismicId& id) const;

    std::vector<const Trace*> m_traces;
    CaseFoldFunction m_foldCase;
    std::vector<SeismicId> m_ids;
    std::vector<std::vector<Index>> m_channels;
    std::vector<Index> m_channelIndices;  ///< For each trace, in m_channels.
    std::unordered_map<std::string, std::vector<Index>> m_tracesByName, m_tracesByStation;
    std::unordered_map<std::string, TraceMatch> m_cache;
    std::map<std::string, std::string> m_locationChanges;  ///< From a name to that of its trace.
};

}  // namespace laglens
