#include "compute/analyses/pairs/stage/event_families.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "compute/data/phase_labels.h"

namespace laglens {
namespace {

struct GroupedWindows {
    std::vector<std::string> events;

    /// By trace and phase, then by the index in `events`: the index in KernelSet::entries.
    std::map<std::pair<std::string, std::string>, std::map<Index, Index>> channels;
    Index outsideCount = 0;    ///< Windows beyond the time range.
    Index ungroupedCount = 0;  ///< Windows that are not at a pick, or that repeat an event's trace and phase.
};

/// The id of a window at a pick is "EVENT TRACE" or "EVENT TRACE PHASE".
GroupedWindows groupWindowsByChannel(const KernelSet& windows, const std::vector<Pick>& picks,
                                     const Parameters& parameters) {
    std::set<std::pair<std::string_view, std::string_view>> pickedPhases;
    for (const Pick& pick : picks) pickedPhases.emplace(pick.event, pick.phase);
    GroupedWindows grouped;
    std::map<std::string_view, Index> eventIndices;
    for (const Index index : windows.entryIndices) {
        const KernelEntry& window = windows.entries[index];
        if (getTimeRange(*window.sourceTrace, parameters).intersection(window.positions) != window.positions) {
            ++grouped.outsideCount;
            continue;
        }
        const std::string_view id = window.id;
        const std::string& trace = window.origin;
        const std::size_t separator = std::min(id.find(' ' + trace), id.size());
        const std::string_view event = id.substr(0, separator);
        const std::string_view label = id.substr(std::min(separator + trace.size() + 2, id.size()));
        if (separator == id.size() || !pickedPhases.contains({event, label})) {
            ++grouped.ungroupedCount;
            continue;
        }
        const auto [entry, isNew] = eventIndices.try_emplace(event, std::ssize(grouped.events));
        if (isNew) grouped.events.emplace_back(event);
        const std::optional<DirectPhase> direct = parseDirectPhase(label);
        const std::string phase = direct ? std::string(1, direct->wave) : std::string(label);
        if (!grouped.channels[{trace, phase}].try_emplace(entry->second, index).second) ++grouped.ungroupedCount;
    }
    return grouped;
}

/// Runs the stages of pairs on the windows of one channel, as part `channelIndex` of `channelCount`.
AnalysisResult compareChannelWindows(const AnalysisRun& run, KernelSet windows, Index channelIndex,
                                     Index channelCount) {
    AnalysisResult channelResult = run.result;
    channelResult.warnings.clear();
    channelResult.kernels = makeShared(std::move(windows));
    Parameters parameters = run.getScoreParameters();
    parameters.reset("report");
    const RunOptions options{.checkpoint = [&](const char* step, double progress) {
        run.options.checkpoint(step, (channelIndex + progress) / channelCount);
    }};
    AnalysisRun channelRun{channelResult, run.analysis, parameters, options, run.backends};
    ItemStage().run(channelRun, [&](const Shared<Items>& items) { PairsStage().run(channelRun, items); });
    return channelResult;
}

/// Each pair of events has the weighted mean score of its channels, and the lag of the best one.
std::vector<PairRow> combineChannelPairs(const EventChannels& eventChannels, Index eventCount) {
    const Index pairCount = eventCount * (eventCount - 1) / 2;
    checkFitsInMemory((sizeof(PairRow) + 2.0 * sizeof(double)) * pairCount, "The pairs of events", "Use fewer events.");
    std::vector<PairRow> rows;
    rows.reserve(pairCount);
    for (std::int32_t first = 0; first < eventCount; ++first) {
        for (std::int32_t second = first + 1; second < eventCount; ++second)
            rows.push_back({first, second, {NAN, 0, NAN, 0, 0, false}});
    }
    const AllPairs allPairs{rows, eventCount};
    std::vector<double> scoreSums(pairCount);
    std::vector<double> weightSums(pairCount);
    for (const EventChannel& channel : eventChannels.channels) {
        for (const auto& [first, second, lag] : *channel.pairs->allRows) {
            if (std::isnan(lag.score) || lag.score == 0) continue;  // A gap or a constant window.
            const Index row = allPairs.getRowIndex(channel.eventIndices[first], channel.eventIndices[second]);
            const double weight = std::sqrt(channel.weights[first] * channel.weights[second]);
            scoreSums[row] += weight * lag.score;
            weightSums[row] += weight;
            if (!(rows[row].lag.score >= lag.score)) rows[row].lag = lag;
        }
    }
    for (Index row = 0; row < pairCount; ++row) {
        if (weightSums[row] > 0) rows[row].lag.score = static_cast<float>(scoreSums[row] / weightSums[row]);
    }
    return rows;
}

std::tuple<PairsOutput, Shared<EventChannels>, std::string> compareEvents(const AnalysisRun& run,
                                                                          const GroupedWindows& grouped,
                                                                          Warnings& warnings) {
    const KernelSet& windows = *run.result.kernels;
    const Trace& timeReference = *windows.entry(0).sourceTrace;
    const Index eventCount = std::ssize(grouped.events);
    Items events{.names = grouped.events, .rate = timeReference.rate};
    events.samples.resize(eventCount);
    events.starts.assign(eventCount, INFINITY);
    EventChannels eventChannels;
    std::string backend;
    for (Index channelIndex = -1; const auto& [key, entryIndices] : grouped.channels) {
        ++channelIndex;
        EventChannel channel{.trace = key.first};
        KernelSet channelWindows;
        for (const auto& [event, entryIndex] : entryIndices) {
            const KernelEntry& entry = windows.entries[entryIndex];
            const double start = getStartDifference(timeReference, *entry.sourceTrace) +
                                 entry.sourceTrace->secondsAt(entry.positions.begin);
            if (start < events.starts[event]) {
                events.starts[event] = start;
                events.samples[event] = {entry.kernel.waveform()};
            }
            channel.eventIndices.push_back(event);
            channel.starts.push_back(start);
            channel.weights.push_back(entry.kernel.channels.front().weight);
            channelWindows.entryIndices.push_back(std::ssize(channelWindows.entries));
            channelWindows.entries.push_back(entry);
        }
        if (channel.eventIndices.size() < 2) continue;
        const AnalysisResult channelResult =
            compareChannelWindows(run, std::move(channelWindows), channelIndex, std::ssize(grouped.channels));
        warnings.insert(warnings.end(), channelResult.warnings.begin(), channelResult.warnings.end());
        backend = channelResult.backend;
        channel.pairs = channelResult.get<PairsOutput>();
        eventChannels.channels.push_back(std::move(channel));
    }
    if (eventChannels.channels.empty())
        throw Error(
            "No two events have a window of the same phase on the same trace, so none can be compared. Add the picks of more events ({--picks})."_message);
    if (grouped.outsideCount > 0)
        warnings.push_back("Left out " + formatCount(grouped.outsideCount, "window") + " beyond the time range.");
    if (grouped.ungroupedCount > 0) {
        warnings.push_back("Left out " + formatCount(grouped.ungroupedCount, "window") +
                           " at no pick, or at an event's second pick of one phase on one trace.");
    }
    events.requestedStarts = events.starts;
    PairsOutput output{makeShared(std::move(events)), eventChannels.channels.front().pairs->options};
    output.allRows = output.rows = makeShared(combineChannelPairs(eventChannels, eventCount));
    return {std::move(output), makeShared(std::move(eventChannels)), backend};
}

}  // namespace

bool EventFamilyStage::run(AnalysisRun& run) {
    AnalysisResult& result = run.result;
    if (run.analysis != Analysis::Pairs || run.parameters.report() != Report::Families) return false;
    const GroupedWindows grouped = groupWindowsByChannel(*result.kernels, *result.picks, run.parameters);
    if (grouped.channels.size() < 2) return false;
    if (run.options.shardIo.shard)
        throw UsageError("--shard is not supported for families of events with picks on several traces or phases.");
    run.publishPartialOnce();
    PairsOutput output;
    std::tie(output, result.eventChannels, result.backend) =
        m_comparison.get({result.kernels, run.getScoreParameters()}, result.warnings,
                         [&](Warnings& warnings) { return compareEvents(run, grouped, warnings); });
    const auto linkage = run.parameters.choice<Linkage>("linkage");
    output.tree = m_tree.get({output.allRows, linkage}, result.warnings,
                             [&](Warnings&) { return makeShared(buildFamilyTree(output.getAllPairs(), linkage)); });
    output.families = assignFamilies(output.getAllPairs(), *output.tree, *run.parameters.number("cut"));
    result.output = makeShared(std::move(output));
    return true;
}

std::vector<FamilyChannel> splitFamilyByChannel(const Shared<PairsOutput>& pairs, const EventChannels* eventChannels,
                                                Index family) {
    if (!eventChannels) return {{.pairs = pairs, .members = pairs->families, .family = family}};
    std::vector<FamilyChannel> channels;
    for (const EventChannel& channel : eventChannels->channels) {
        const auto centreEntry = std::ranges::find(channel.eventIndices, pairs->families[family].centre);
        if (centreEntry == channel.eventIndices.end()) continue;
        const Index centre = centreEntry - channel.eventIndices.begin();
        std::vector<FamilyMember> members;
        members.reserve(channel.eventIndices.size());
        for (const Index event : channel.eventIndices)
            members.push_back({.family = pairs->families[event].family == family ? centre : -1, .centre = centre});
        channels.push_back({channel.trace, channel.pairs, std::move(members), centre, channel.starts[centre],
                            channel.weights[centre]});
    }
    std::ranges::stable_sort(channels, {}, &FamilyChannel::offset);
    const double earliest = channels.empty() ? 0 : channels.front().offset;
    for (FamilyChannel& channel : channels) channel.offset -= earliest;
    return channels;
}

}  // namespace laglens
