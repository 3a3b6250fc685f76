#include "app/formats/filled_recordings.h"

#include <map>

#include "compute/data/filled_gaps.h"

namespace laglens::formats {

void indexLinearRuns(Recording& recording) {
    for (std::size_t index = 0; index < recording.traces.size(); ++index) {
        std::vector<Range> runs = findLinearRuns(recording.traces[index]);
        if (runs.empty()) continue;
        recording.linearRuns.resize(recording.traces.size());
        recording.linearRuns[index] = std::move(runs);
    }
}

std::span<const Range> getLinearRuns(const Recording& recording, std::size_t traceIndex) {
    if (recording.linearRuns.empty()) return {};
    return recording.linearRuns[traceIndex];
}

std::vector<Index> listRunBoundaries(std::span<const Range> runs) {
    std::vector<Index> boundaries;
    for (const Range run : runs) boundaries.insert(boundaries.end(), {run.begin, run.end});
    std::ranges::sort(boundaries);
    return boundaries;
}

void removeFilledGaps(std::span<Recording> recordings, std::vector<std::string>& warnings) {
    // By name and by recording index, which is -1 for a channel that may span files.
    std::map<std::pair<std::string_view, Index>, std::vector<FillCandidate>> channels;
    for (Index source = 0; source < std::ssize(recordings); ++source) {
        Recording& recording = recordings[source];
        for (std::size_t index = 0; index < recording.traces.size(); ++index) {
            Trace& trace = recording.traces[index];
            if (!trace.start || !trace.rate) continue;
            const bool spansFiles = std::ranges::contains(recording.channelIds, trace.name);
            channels[{trace.name, spansFiles ? -1 : source}].push_back({&trace, getLinearRuns(recording, index)});
        }
    }
    for (auto& [key, segments] : channels) laglens::removeFilledGaps(std::move(segments), warnings);
    const auto isEmpty = [](const Trace& trace) { return trace.segments.empty(); };
    const bool isAllFill = std::ranges::all_of(
        recordings, [&](const Recording& recording) { return std::ranges::all_of(recording.traces, isEmpty); });
    for (Recording& recording : recordings) {
        if (recording.linearRuns.empty()) continue;
        recording.linearRuns.clear();
        if (isAllFill) std::ranges::for_each(recording.traces, setSingleMissingSample);
        std::erase_if(recording.traces, isEmpty);
    }
}

}  // namespace laglens::formats
