#include "compute/pipeline/inputs/picks.h"

#include <map>
#include <set>

#include "compute/core/utc.h"
#include "compute/pipeline/inputs/pick_matcher.h"

namespace laglens {
namespace {

/// The picks that give no window, by cause.
class UnusedPicks {
public:
    enum Cause : std::uint8_t { NoTrace, Ambiguous, NoCompleteWindow, Superseded, UnlistedPhase };

    explicit UnusedPicks(std::vector<DroppedChannel>* dropped) : m_dropped(dropped) {}

    void recordChannel(const Pick& pick, const std::string& channel, std::string reason) const {
        if (m_dropped != nullptr) m_dropped->push_back({pick.event, channel, pick.phase, std::move(reason)});
    }

    /// `detail` continues the example in the warning.
    void countPick(const Pick& pick, Cause cause, const std::string& detail = {}) {
        Summary& summary = m_summaries[cause];
        if (summary.pickCount++ == 0) {
            summary.example = concatText(pick.phase.empty() ? "that" : pick.phase, " of event ", pick.event, " on ",
                                         pick.channel, detail);
        }
    }

    void addUnmatchedPick(const Pick& pick, const TraceMatch& match, const PhaseSettings& settings) {
        const std::optional<std::string> components = settings.findComponents(pick.phase);
        if (settings.selectsComponents() && !components) {
            countPick(pick, UnlistedPhase);
            recordChannel(pick, pick.channel, "no components are set for its phase");
        } else if (!match.ambiguity.empty()) {
            countPick(pick, Ambiguous, ", which " + match.ambiguity);
            recordChannel(pick, pick.channel, "is ambiguous: it " + match.ambiguity);
        } else {
            countPick(pick, NoTrace);
            m_unmatchedIds.insert(pick.channel);
            recordChannel(pick, pick.channel,
                          components ? "matches no trace of its phase's components" : "matches no trace");
        }
    }

    Warnings makeWarnings(const Traces& traces) const {
        Warnings warnings;
        for (const auto& [cause, summary] : m_summaries) {
            const std::string prefix = "Left out " + formatCount(summary.pickCount, "pick");
            const std::string example = ", such as " + summary.example + '.';
            if (cause == NoTrace) {
                Traces unmatched;
                for (const std::string& id : m_unmatchedIds) unmatched.push_back({.name = id});
                warnings.push_back(
                    concatText(prefix, " whose id matches no trace: ", formatTraceNames(unmatched),
                               traces.empty() ? "" : " (the traces are " + formatTraceNames(traces) + ')', "."));
            } else if (cause == UnlistedPhase) {
                warnings.emplace_back(prefix + " of phases that {--phase-channels} does not list"_message + example);
            } else {
                warnings.push_back(concatText(prefix,
                                              cause == Ambiguous ? " whose id is ambiguous"
                                              : cause == Superseded
                                                  ? " in favour of another of the same event, trace and phase"
                                                  : " with no whole window in the traces",
                                              example));
            }
        }
        return warnings;
    }

private:
    struct Summary {
        Index pickCount = 0;
        std::string example;
    };

    std::vector<DroppedChannel>* m_dropped;
    std::map<Cause, Summary> m_summaries;
    std::set<std::string> m_unmatchedIds;
};

/// Keeps one window for each event, trace and phase.
void removeSupersededWindows(std::vector<PickedWindow>& windows, const std::vector<Pick>& picks, const Traces& traces,
                             UnusedPicks& unused) {
    const auto getKey = [&](const PickedWindow& window) {
        const Pick& pick = picks[window.pick];
        return std::tuple<Index, std::string_view, std::string_view>(window.trace, pick.phase, pick.event);
    };
    const auto getPriority = [&](const PickedWindow& window) {
        const Pick& pick = picks[window.pick];
        const std::string_view name = stripRateSuffix(traces[window.trace].name);
        const bool namesComponent = pick.channel.contains('.') && name.ends_with(pick.channel.back());
        return std::tuple(pick.channel == name, namesComponent, pick.score, pick.timeWeight);
    };
    std::map<decltype(getKey({})), const PickedWindow*> selected;
    for (const PickedWindow& window : windows) {
        const PickedWindow*& best = selected[getKey(window)];
        if (best == nullptr || getPriority(window) > getPriority(*best)) best = &window;
    }
    if (selected.size() == windows.size()) return;
    std::vector<PickedWindow> remaining;
    std::map<Index, bool> isUsedByPick;  // Of the picks that are used, or whose time is lost.
    for (const PickedWindow& window : windows) {
        const PickedWindow& best = *selected.at(getKey(window));
        if (&best == &window) remaining.push_back(window);
        if (&best == &window || best.start != window.start) isUsedByPick[window.pick] |= &best == &window;
    }
    for (const auto& [index, isUsed] : isUsedByPick) {
        if (isUsed) continue;
        unused.countPick(picks[index], UnusedPicks::Superseded);
        unused.recordChannel(picks[index], picks[index].channel, "another pick of that phase is used");
    }
    windows = std::move(remaining);
}

/// The earliest pick of each event at each station.
class FirstArrivals {
public:
    FirstArrivals(const std::vector<Pick>& picks, CaseFoldFunction foldCase) {
        std::map<std::tuple<std::string_view, std::string, std::size_t>, TimeSpec*> timesByStation;
        m_times.reserve(picks.size());
        for (const Pick& pick : picks) {
            TimeSpec*& time =
                timesByStation[{pick.event, foldCase(parseSeismicId(pick.channel).station), pick.time.index()}];
            if (time == nullptr) time = &m_times.emplace_back(pick.time);
            *time = std::min(*time, pick.time);
            m_timesByPick.push_back(time);
        }
    }

    const TimeSpec& getTime(Index pick) const { return *m_timesByPick[pick]; }

private:
    std::vector<TimeSpec> m_times;
    std::vector<const TimeSpec*> m_timesByPick;
};

}  // namespace

TimeSpec offsetTimeSpec(const TimeSpec& timeSpec, double seconds) {
    if (const auto* utc = std::get_if<UtcTime>(&timeSpec)) return addSeconds(*utc, seconds).value_or(*utc);
    return std::get<double>(timeSpec) + seconds;
}

std::pair<double, double> getPickWindowSeconds(const Parameters& parameters, std::optional<double> phaseLength) {
    const double length = phaseLength.value_or(
        parameters.number("length").value_or(parameters.report() == Report::DifferentialTimes ? 0.8 : 2));
    return {length, parameters.number("before").value_or(length / 8)};
}

std::vector<PickedWindow> locatePickWindows(const std::vector<Pick>& picks, const Traces& traces,
                                            const Parameters& parameters, CaseFoldFunction foldCase, Warnings& warnings,
                                            std::vector<DroppedChannel>* dropped) {
    const PhaseSettings settings(parameters);
    TraceMatcher matcher(traces, foldCase);
    const std::vector<TraceMatch> matches = matchPicks(picks, traces, settings, matcher);
    matcher.appendWarnings(warnings);
    std::map<std::string_view, std::pair<double, double>> secondsByPhase;
    std::vector<PickedWindow> windows;
    UnusedPicks unused(dropped);
    for (Index pickIndex = 0; pickIndex < std::ssize(picks); ++pickIndex) {
        const Pick& pick = picks[pickIndex];
        if (matches[pickIndex].channels.empty()) {
            unused.addUnmatchedPick(pick, matches[pickIndex], settings);
            continue;
        }
        const auto [entry, isNew] = secondsByPhase.try_emplace(pick.phase);
        if (isNew) entry->second = getPickWindowSeconds(parameters, settings.findLength(pick.phase));
        const auto [length, before] = entry->second;
        const TimeSpec start = offsetTimeSpec(pick.time, -before);
        const std::size_t previousCount = windows.size();
        for (const std::vector<Index>& epochs : matches[pickIndex].channels) {
            const Index index = matcher.selectEpoch(epochs, start, length);
            const std::optional<Range> positions = computeWindowPositions(traces[index], start, length);
            if (positions && !positions->empty() && traces[index].findSegmentContaining(*positions) != nullptr) {
                windows.push_back({pickIndex, index, start, *positions, length});
            } else {
                unused.recordChannel(pick, traces[index].name, "the trace does not cover its window");
            }
        }
        if (windows.size() == previousCount) unused.countPick(pick, UnusedPicks::NoCompleteWindow);
    }
    removeSupersededWindows(windows, picks, traces, unused);
    const Warnings causes = unused.makeWarnings(traces);
    if (windows.empty() && !picks.empty() && !traces.empty()) {
        Message message = "No pick gives a window.";
        for (const Diagnostic& cause : causes) message += " " + cause.message;
        throw Error(message);
    }
    warnings.insert(warnings.end(), causes.begin(), causes.end());
    return windows;
}

WindowsAtPicks makeWindowsAtPicks(const std::vector<Pick>& picks, Index firstMarkerIndex,
                                  const Shared<std::vector<Event>>& events, const Traces& traces, Analysis analysis,
                                  const Parameters& parameters, CaseFoldFunction foldCase, Warnings& warnings) {
    std::unordered_map<std::string_view, Shared<Event>> eventsById;
    for (const Event& event : *events) eventsById[event.id] = {events, &event};
    const FirstArrivals firstArrivals(picks, foldCase);
    WindowsAtPicks result;
    for (const PickedWindow& window :
         locatePickWindows(picks, traces, parameters, foldCase, warnings, &result.dropped)) {
        const Pick& pick = picks[window.pick];
        const std::string& trace = traces[window.trace].name;
        const bool isMarker = window.pick >= firstMarkerIndex;
        const std::string name = isMarker || usesKernels(analysis)
                                     ? pick.event
                                     : concatText(pick.event, " ", trace, pick.phase.empty() ? "" : " ", pick.phase);
        result.windows.push_back({.name = name,
                                  .trace = trace,
                                  .start = window.start,
                                  .length = window.lengthSeconds,
                                  .weight = pick.weight,
                                  .pick = WindowPick{pick.event, eventsById[pick.event], pick.phase, pick.time,
                                                     firstArrivals.getTime(window.pick)}});
    }
    return result;
}

}  // namespace laglens
