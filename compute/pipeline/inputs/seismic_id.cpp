#include "compute/pipeline/inputs/seismic_id.h"

#include <algorithm>
#include <map>

namespace laglens {
namespace {

double computeOverlapSeconds(const Trace& first, const Trace& second) {
    const double delay = getStartDifference(first, second);
    double overlap = 0;
    auto left = first.segments.begin();
    auto right = second.segments.begin();
    while (left != first.segments.end() && right != second.segments.end()) {
        const double begin = std::max(first.secondsAt(left->position), delay + second.secondsAt(right->position));
        const double leftEnd = first.secondsAt(left->range().end);
        const double rightEnd = delay + second.secondsAt(right->range().end);
        overlap += std::max(std::min(leftEnd, rightEnd) - begin, 0.0);
        ++(leftEnd < rightEnd ? left : right);
    }
    return overlap;
}

using TracesByLocation = std::map<std::string, std::vector<Index>>;

bool hasConcurrentLocations(const TracesByLocation& locations, std::span<const Trace* const> traces) {
    std::vector<Index> previous;
    for (const auto& [location, indices] : locations) {
        for (const Index index : indices) {
            if (std::ranges::any_of(previous,
                                    [&](Index other) { return areConcurrent(*traces[index], *traces[other]); }))
                return true;
        }
        previous.insert(previous.end(), indices.begin(), indices.end());
    }
    return false;
}

}  // namespace

double computeRecordedSeconds(const Trace& trace) {
    Index sampleCount = 0;
    for (const Segment& segment : trace.segments) sampleCount += segment.samples.size();
    return sampleCount / trace.rate.value_or(1);
}

bool areConcurrent(const Trace& first, const Trace& second) {
    constexpr double kMaxOverlapFraction = 0.05;
    if (!first.start || !second.start) return true;
    return computeOverlapSeconds(first, second) >
           kMaxOverlapFraction * std::min(computeRecordedSeconds(first), computeRecordedSeconds(second));
}

std::vector<std::vector<Index>> groupChannelEpochs(std::span<const Trace* const> traces) {
    std::map<SeismicId, TracesByLocation> channels;
    for (Index index = 0; index < std::ssize(traces); ++index) {
        SeismicId id = parseSeismicId(traces[index]->name);
        if (!id.channel) id = {.station = traces[index]->name};
        const std::string location = id.location.value_or("");
        id.location.reset();
        channels[id][location].push_back(index);
    }
    std::vector<std::vector<Index>> groups;
    for (const auto& [id, locations] : channels) {
        const bool areSeparate = hasConcurrentLocations(locations, traces);
        for (const auto& [location, indices] : locations) {
            if (areSeparate || location == locations.begin()->first) groups.emplace_back();
            groups.back().insert(groups.back().end(), indices.begin(), indices.end());
        }
        std::ranges::sort(groups.back());
    }
    return groups;
}

void appendTracePointers(std::vector<const Trace*>& pointers, std::span<const Trace> traces) {
    for (const Trace& trace : traces) pointers.push_back(&trace);
}

}  // namespace laglens
