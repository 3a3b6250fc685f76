#include "compute/analyses/differential_times/stage/differential_times.h"

#include <tbb/parallel_sort.h>

#include <cmath>
#include <set>

#include "compute/analyses/differential_times/stage/time_correlation.h"
#include "compute/analyses/pairs/listed_pairs.h"
#include "compute/data/phase_labels.h"
#include "compute/dsp/preprocessing.h"
#include "compute/pipeline/backends.h"
#include "compute/pipeline/inputs/trace_loading.h"

namespace laglens {
namespace {

constexpr double kDefaultTimesThreshold = 0.7;

/// The windows of one phase on one trace, in the events' order.
struct PhaseGroup {
    std::vector<std::int32_t> events;
    std::vector<Range> windows;
};

std::vector<PhaseGroup> makePhaseGroups(const DifferentialTimes& times) {
    std::vector<PhaseGroup> groups;
    for (const DifferentialTimes::Phase& phase : times.phases) {
        PhaseGroup& group = groups.emplace_back();
        for (const auto& [event, window] : phase.windows) {
            group.events.push_back(event);
            group.windows.push_back(window);
        }
    }
    return groups;
}

std::optional<PairAdjacencyList> findEventPairs(const std::vector<Event>& events, const Parameters& parameters) {
    if (!parameters.number("max-distance") && !parameters.integer("neighbours")) return {};
    std::vector<std::array<double, 3>> locations;
    for (const Event& event : events) {
        const std::optional<CartesianPosition> location = getCartesianPosition(event);
        if (!location) throw Error("Event " + event.id + " has no location, so its neighbours are unknown.");
        locations.push_back(*location);
    }
    return findNearbyPairs(locations, parameters.number("max-distance"), parameters.integer("neighbours"));
}

/// Returns `eventPairs` restricted to the events of `group`, as indices in `group`.
PairAdjacencyList mapPairsToGroup(const PhaseGroup& group, const PairAdjacencyList& eventPairs) {
    std::vector<std::int32_t> groupIndices(eventPairs.size(), -1);
    for (std::int32_t index = 0; index < std::ssize(group.events); ++index) groupIndices[group.events[index]] = index;
    PairAdjacencyList adjacency(group.events.size());
    for (std::size_t index = 0; index < adjacency.size(); ++index) {
        for (const std::int32_t event : eventPairs[group.events[index]]) {
            if (groupIndices[event] >= 0) adjacency[index].push_back(groupIndices[event]);
        }
    }
    return adjacency;
}

void measureGroup(const AnalysisRun& run, const std::vector<Event>& events, const PhaseGroup& group,
                  const PairAdjacencyList* adjacency, std::int32_t phase, DifferentialTimes& times, const Job& job) {
    const Parameters& parameters = run.parameters;
    const Trace& trace = (*run.result.traces)[times.phases[phase].trace];
    const double rate = trace.rate.value_or(1);
    const Index maxLag = getMaxDifferentialLag(trace, parameters);
    checkFitsInMemory(32.0 * (2 * maxLag + group.windows.front().size()) * group.windows.size(),
                      "The windows at the picks", "Lower {--max-lag} or {--length}."_message);
    std::vector<Range> paddedRanges = group.windows;
    for (Range& range : paddedRanges) range = {range.begin - maxLag, range.end + maxLag};
    const Trace loaded = loadTraceRanges(trace, paddedRanges);
    std::vector<PairItem> items;
    std::vector<double> travelTimes;
    for (std::size_t index = 0; index < group.windows.size(); ++index) {
        const Range window = group.windows[index];
        const Range paddedRange = paddedRanges[index];
        items.push_back({loaded.samplesIn(paddedRange), window.movedBy(-paddedRange.begin),
                         cropRanges(loaded.constantRanges, paddedRange, paddedRange.begin)});
        travelTimes.push_back(computeTravelTime(trace, window.begin, events[group.events[index]]));
    }
    const PairsOptions options{run.result.polarity, parameters.choice<Refine>("refine"), maxLag, true};
    const Threshold threshold = parameters.threshold("threshold");
    const double minScore = threshold == Threshold{} ? kDefaultTimesThreshold : threshold.value;
    const auto onPair = [&](const PairRow& row) {
        if (!(applyPolarity(row.lag.score, options.polarity) >= minScore)) return;
        if (times.rows.size() == times.rows.capacity()) {
            checkFitsInMemory(
                3.0 * sizeof(DifferentialTimes::Row) * times.rows.size(), "The differential times",
                "Limit the pairs with {--neighbours} or {--max-distance}, or raise {--threshold}."_message);
        }
        const Index begin = group.windows[row.second].begin;
        const double clockStep = trace.skewAt(begin + row.lag.lag) - trace.skewAt(begin);
        const double difference =
            travelTimes[row.first] - travelTimes[row.second] - (row.lag.lag + clockStep + row.lag.offset) / rate;
        times.rows.push_back({group.events[row.first], group.events[row.second], phase, row.lag.lag, difference,
                              row.lag.score, row.lag.isAtEdge});
    };
    correlateListedPairs(items, adjacency, options, onPair, job);
}

/// The windows of one trace and one direct wave (P or S), or of one other phase label.
struct WaveWindows {
    struct LabelledWindow {
        std::string label;
        Range positions;
    };

    Index trace = 0;
    std::string name;

    /// By DirectPhase::branch, then by event.
    std::map<char, std::map<std::int32_t, LabelledWindow>> branches;
};

/// Adds one phase for each branch, such as Pg and Pn. An event with no pick of that branch takes part with its plain P.
void addBranchPhases(const WaveWindows& wave, std::vector<DifferentialTimes::Phase>& phases) {
    const auto unbranched = wave.branches.find(0);
    for (auto [branch, windows] : wave.branches) {
        if (branch == 0 && wave.branches.size() > 1) continue;
        if (unbranched != wave.branches.end()) windows.insert(unbranched->second.begin(), unbranched->second.end());
        DifferentialTimes::Phase phase{wave.trace, windows.begin()->second.label};
        for (const auto& [event, window] : windows) {
            phase.windows[event] = window.positions;
            if (window.label != phase.name) phase.name = wave.name;
        }
        phases.push_back(std::move(phase));
    }
}

/// Two plain P picks are measured once for each branch on their trace. Those rows are adjacent.
void removeRepeatedRows(DifferentialTimes& times) {
    const auto isRepeated = [&](const DifferentialTimes::Row& a, const DifferentialTimes::Row& b) {
        const DifferentialTimes::Phase& phaseA = times.phases[a.phase];
        const DifferentialTimes::Phase& phaseB = times.phases[b.phase];
        return a.first == b.first && a.second == b.second && phaseA.trace == phaseB.trace &&
               phaseA.name == phaseB.name && phaseA.windows.at(a.first) == phaseB.windows.at(a.first) &&
               phaseA.windows.at(a.second) == phaseB.windows.at(a.second);
    };
    times.rows.erase(std::ranges::unique(times.rows, isRepeated).begin(), times.rows.end());
}

/// Sets `backend` to the description of the back end that ran it.
DifferentialTimes computeDifferentialTimes(AnalysisRun& run, const std::vector<Pick>& picks,
                                           const std::vector<Event>& events, std::string& backend, Warnings& warnings) {
    DifferentialTimes times =
        planDifferentialTimes(picks, events, *run.result.traces, run.parameters, run.foldCase, warnings);
    const std::vector<PhaseGroup> groups = makePhaseGroups(times);
    const std::optional<PairAdjacencyList> adjacency = findEventPairs(events, run.parameters);
    double scoreCount = 0;
    for (const PhaseGroup& group : groups)
        scoreCount += std::pow(group.events.size(), 2) * group.windows.front().size();
    if (run.parameters.integer("neighbours"))
        scoreCount *= std::min(1.0, 10.0 * *run.parameters.integer("neighbours") / events.size());

    backend = run.runOnBackend(scoreCount / kScoresPerCoreSecond, warnings, [&](const Job& job) {
        times.rows.clear();
        for (std::int32_t phase = 0; phase < std::ssize(groups); ++phase) {
            const PairAdjacencyList groupPairs =
                adjacency ? mapPairsToGroup(groups[phase], *adjacency) : PairAdjacencyList();
            measureGroup(run, events, groups[phase], adjacency ? &groupPairs : nullptr, phase, times,
                         job.makeSubJob(1.0 * phase / groups.size(), (phase + 1.0) / groups.size()));
        }
    });
    tbb::parallel_sort(times.rows, [](const DifferentialTimes::Row& a, const DifferentialTimes::Row& b) {
        return std::tie(a.first, a.second, a.phase) < std::tie(b.first, b.second, b.phase);
    });
    removeRepeatedRows(times);
    return times;
}

}  // namespace

DifferentialTimes planDifferentialTimes(const std::vector<Pick>& picks, const std::vector<Event>& events,
                                        const Traces& traces, const Parameters& parameters, CaseFoldFunction foldCase,
                                        Warnings& warnings) {
    DifferentialTimes times;
    for (const Event& event : events) times.events.push_back(event.id);
    std::unordered_map<std::string_view, std::int32_t> eventIndices;
    for (std::int32_t index = 0; index < std::ssize(times.events); ++index) {
        if (events[index].origin) eventIndices[times.events[index]] = index;
    }
    std::map<std::pair<Index, std::string>, Index> waveIndices;
    std::vector<WaveWindows> waves;
    std::set<std::string> indirectLabels;
    std::set<std::string> unknownEvents;
    Index outsideCount = 0;
    for (const PickedWindow& window : locatePickWindows(picks, traces, parameters, foldCase, warnings)) {
        if (getTimeRange(traces[window.trace], parameters).intersection(window.positions) != window.positions) {
            ++outsideCount;
            continue;
        }
        const Pick& pick = picks[window.pick];
        const auto event = eventIndices.find(pick.event);
        if (event == eventIndices.end()) {
            unknownEvents.insert(pick.event);
            continue;
        }
        const std::optional<DirectPhase> direct = parseDirectPhase(pick.phase);
        if (!direct && !pick.phase.empty()) indirectLabels.insert(pick.phase);
        const std::string name = direct ? std::string(1, direct->wave) : pick.phase;
        const auto [waveEntry, isNew] = waveIndices.try_emplace({window.trace, name}, std::ssize(waves));
        if (isNew) waves.push_back({window.trace, name});
        auto& windows = waves[waveEntry->second].branches[direct ? direct->branch : '\0'];
        const auto stored = windows.insert({event->second, {pick.phase, window.positions}}).first;
        if (stored->second.positions != window.positions) {
            throw Error(concatText("Event ", pick.event, " has two ", pick.phase, " picks on ",
                                   traces[window.trace].name, "."));
        }
    }
    for (const WaveWindows& wave : waves) addBranchPhases(wave, times.phases);
    if (!indirectLabels.empty()) {
        warnings.push_back("Only direct P and S go into dt.cc, which leaves out the phase " +
                           formatFirstAndOthers(*indirectLabels.begin(), std::ssize(indirectLabels)) + '.');
    }
    if (outsideCount > 0)
        warnings.push_back("Left out " + formatCount(outsideCount, "window") + " beyond the time range.");
    if (!unknownEvents.empty())
        warnings.push_back("Left out the picks of event " +
                           formatFirstAndOthers(*unknownEvents.begin(), std::ssize(unknownEvents)) +
                           ", which the events table lacks.");
    return times;
}

void DifferentialStage::run(AnalysisRun& run) {
    const Shared<std::vector<Pick>>& picks = run.result.picks;
    const Shared<std::vector<Event>>& events = run.result.events;
    if (picks->empty() || events->empty())
        throw IncompleteDocument(
            "Differential times need tables of picks ({--picks}) and events ({--events})."_message);
    AnalysisResult& result = run.result;
    const Key key{result.traces, run.getScoreParameters(), run.parameters.threshold("threshold"), picks, events};
    std::tie(result.output, result.backend) = m_times.get(key, result.warnings, [&](Warnings& warnings) {
        std::string backend;
        auto times = makeShared(computeDifferentialTimes(run, *picks, *events, backend, warnings));
        return std::pair(times, backend);
    });
}

}  // namespace laglens
