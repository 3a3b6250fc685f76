#include "compute/pipeline/inputs/trace_matcher.h"

#include <fnmatch.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>

#include "compute/data/recorder_metadata.h"
#include "compute/pipeline/names.h"

namespace laglens {
namespace {

/// The terms of the distance between a name and a trace. Each exceeds the sum of those before it.
enum MatchDistance : std::uint8_t {
    CaseDiffers = 1,
    LeadingZerosDiffer = 2,
    MatchedByCodes = 4,
    ChannelIsPartial = 8,
    TraceLacksNetwork = 16,
    LocationDiffers = 32,
};

/// `pattern` has wildcards, or is a band and instrument code such as HH, or a component such as Z.
bool matchesPartialChannel(const std::string& pattern, const std::string& channel) {
    if (pattern.size() == 2 && channel.size() == 3 && channel.starts_with(pattern)) return true;
    if (pattern.size() == 1 && channel.ends_with(pattern)) return true;
    return fnmatch(pattern.c_str(), channel.c_str(), 0) == 0;
}

std::vector<const Trace*> makeTracePointers(std::span<const Trace> traces) {
    std::vector<const Trace*> pointers;
    appendTracePointers(pointers, traces);
    return pointers;
}

}  // namespace

std::optional<Range> computeWindowPositions(const Trace& trace, const TimeSpec& start, double lengthSeconds) {
    constexpr double kMaxPosition = 1e17;  // Beyond any trace, and a sum of two does not overflow.
    const auto roundPosition = [&](double position) -> Index {
        return std::llround(std::clamp(position, -kMaxPosition, kMaxPosition));
    };
    if (std::holds_alternative<UtcTime>(start) && !getRecordedStart(trace)) return {};
    const Index first = roundPosition(toTracePosition(trace, start));
    return Range{first, first + roundPosition(lengthSeconds * trace.rate.value_or(1))};
}

TraceMatcher::TraceMatcher(std::span<const Trace> traces, CaseFoldFunction foldCase)
    : TraceMatcher(makeTracePointers(traces), foldCase) {}

TraceMatcher::TraceMatcher(std::vector<const Trace*> traces, CaseFoldFunction foldCase)
    : m_traces(std::move(traces)),
      m_foldCase(foldCase),
      m_channels(groupChannelEpochs(m_traces)),
      m_channelIndices(m_traces.size()) {
    for (Index channel = 0; channel < std::ssize(m_channels); ++channel) {
        for (const Index index : m_channels[channel]) m_channelIndices[index] = channel;
    }
    for (Index index = 0; index < std::ssize(m_traces); ++index) {
        const SeismicId& id = m_ids.emplace_back(parseSeismicId(m_traces[index]->name));
        m_tracesByName[normalizeCode(m_traces[index]->name)].push_back(index);
        if (id.channel) m_tracesByStation[normalizeCode(id.station)].push_back(index);
    }
}

/// Spreadsheets drop the leading zeros of a code that has only digits.
std::string TraceMatcher::normalizeCode(const std::string& code) const {
    if (code.empty() || code.find_first_not_of("0123456789") != std::string::npos) return m_foldCase(code);
    return code.substr(std::min(code.find_first_not_of('0'), code.size() - 1));
}

/// For ids whose normalized stations are equal. None if they do not match.
std::optional<int> TraceMatcher::computeIdDistance(const SeismicId& query, const SeismicId& id) const {
    if (!query.filePrefix.empty() && m_foldCase(query.filePrefix) != m_foldCase(id.filePrefix)) return {};
    int distance = MatchedByCodes;
    if (query.station != id.station)
        distance += query.station.size() == id.station.size() ? CaseDiffers : LeadingZerosDiffer;
    if (!query.network.empty() && normalizeCode(query.network) != normalizeCode(id.network)) {
        if (!id.network.empty()) return {};
        distance += TraceLacksNetwork;
    }
    const std::string pattern = m_foldCase(query.channel.value_or(""));
    if (const std::string channel = m_foldCase(id.channel.value_or("")); !pattern.empty() && pattern != channel) {
        if (!matchesPartialChannel(pattern, channel)) return {};
        distance += ChannelIsPartial;
    }
    if (query.location && normalizeCode(*query.location) != normalizeCode(id.location.value_or("")))
        distance += LocationDiffers;
    return distance;
}

TraceMatch TraceMatcher::matchName(const std::string& name) const {
    if (name.empty()) return {};
    SeismicId query = parseSeismicId(name);
    // In NET.STA.CHA the third code is too long for a location.
    if (!query.channel && query.location && query.location->size() == 3 && query.location->front() > '9')
        std::swap(query.channel, query.location);
    int minDistance = std::numeric_limits<int>::max();
    std::vector<Index> closest;
    const auto addCandidate = [&](Index index, int distance) {
        if (distance < minDistance) closest.clear();
        minDistance = std::min(minDistance, distance);
        if (distance == minDistance) closest.push_back(index);
    };
    if (const auto named = m_tracesByName.find(normalizeCode(name)); named != m_tracesByName.end()) {
        for (const Index index : named->second) addCandidate(index, m_traces[index]->name == name ? 0 : CaseDiffers);
    } else if (const auto station = m_tracesByStation.find(normalizeCode(query.station));
               station != m_tracesByStation.end()) {
        for (const Index index : station->second) {
            if (const auto distance = computeIdDistance(query, m_ids[index])) addCandidate(index, *distance);
        }
    }
    if (closest.empty()) return {};

    TraceMatch match{.hasOtherLocation = minDistance >= LocationDiffers};
    std::set<Index> channelIndices;
    std::set<std::pair<std::string, std::string>> stations;
    std::set<std::string> channelCodes;
    for (const Index index : closest) {
        if (!channelIndices.insert(m_channelIndices[index]).second) continue;
        std::vector<Index>& epochs = match.channels.emplace_back(m_channels[m_channelIndices[index]]);
        std::ranges::stable_partition(epochs, [&](Index epoch) { return std::ranges::binary_search(closest, epoch); });
        stations.emplace(m_ids[index].network, m_ids[index].station);
        channelCodes.insert(m_foldCase(m_ids[index].channel.value_or("")));
    }
    // A name may stand for the components of a sensor, or without a location for all the channels of a station.
    const bool allowsSeveralSensors = minDistance >= MatchedByCodes && !query.location;
    if (stations.size() > 1 || (channelCodes.size() < match.channels.size() && !allowsSeveralSensors))
        return {.ambiguity = "matches " + listChannelNames(match.channels)};
    return match;
}

std::vector<TraceMatch> TraceMatcher::matchNames(std::span<const std::string> names) {
    std::vector<TraceMatch> matches;
    matches.reserve(names.size());
    for (const std::string& name : names) {
        const auto [cached, isNew] = m_cache.try_emplace(name);
        if (isNew) cached->second = matchName(name);
        matches.push_back(cached->second);
    }
    if (std::ranges::none_of(matches, &TraceMatch::hasOtherLocation)) return matches;

    std::map<Index, std::set<std::string>> namesByChannel;
    for (std::size_t index = 0; index < names.size(); ++index) {
        for (const std::vector<Index>& epochs : matches[index].channels)
            namesByChannel[m_channelIndices[epochs.front()]].insert(names[index]);
    }
    for (std::size_t index = 0; index < names.size(); ++index) {
        TraceMatch& match = matches[index];
        if (!match.hasOtherLocation) continue;
        std::erase_if(match.channels, [&](const std::vector<Index>& epochs) {
            return namesByChannel[m_channelIndices[epochs.front()]].size() > 1;
        });
        if (!match.channels.empty()) m_locationChanges.try_emplace(names[index], listChannelNames(match.channels));
    }
    return matches;
}

Index TraceMatcher::selectEpoch(std::span<const Index> epochs, const TimeSpec& start, double lengthSeconds) const {
    if (epochs.size() == 1 || !std::holds_alternative<UtcTime>(start)) return epochs.front();
    return *std::ranges::max_element(epochs, {}, [&](Index index) {
        const Trace& trace = *m_traces[index];
        const std::optional<Range> positions = computeWindowPositions(trace, start, lengthSeconds);
        return std::pair(positions && trace.findSegmentContaining(*positions) != nullptr,
                         positions && Range{0, trace.length()}.contains(positions->begin));
    });
}

void TraceMatcher::appendWarnings(Warnings& warnings) const {
    if (m_locationChanges.empty()) return;
    const auto& [name, traceName] = *m_locationChanges.begin();
    warnings.push_back(concatText("Matched ", formatCount(std::ssize(m_locationChanges), "id"),
                                  " to another location code, such as ", name, " to ", traceName, "."));
}

std::string TraceMatcher::listChannelNames(const std::vector<std::vector<Index>>& channels) const {
    std::vector<Trace> named;
    named.reserve(channels.size());
    for (const std::vector<Index>& epochs : channels) named.push_back({.name = m_traces[epochs.front()]->name});
    return formatTraceNames(named);
}

}  // namespace laglens
