#include "compute/pipeline/inputs/onset_picks.h"

#include <algorithm>
#include <map>
#include <span>
#include <unordered_map>

#include "compute/core/utc.h"
#include "compute/data/phase_labels.h"
#include "compute/pipeline/inputs/trace_matcher.h"

namespace laglens {
namespace {

struct NumericPick {
    Pick* pick = nullptr;
    UtcTime origin;
    UtcTime traceStart;
    double seconds = 0;
};

void removeAmplitudePicks(std::vector<Pick>& picks, Warnings& warnings) {
    const auto isAmplitude = [](const Pick& pick) { return isAmplitudeLabel(pick.phase); };
    const auto first = std::ranges::find_if(picks, isAmplitude);
    if (first == picks.end()) return;
    const std::string example = concatText(first->phase, " of event ", first->event, " on ", first->channel);
    const auto removedCount = static_cast<Index>(std::erase_if(picks, isAmplitude));
    if (picks.empty()) throw Error("All picks are amplitude readings, such as " + example + ". Windows need onsets.");
    warnings.push_back("Left out " + formatCount(removedCount, "amplitude pick") + ", such as " + example + '.');
}

/// The sum, over channels and phases, of the largest minus the smallest travel time.
double sumTravelTimeRanges(std::span<const NumericPick> picks, const auto& getTravelTime) {
    std::map<std::pair<std::string_view, std::string_view>, Interval> ranges;
    for (const NumericPick& numericPick : picks) {
        const double time = getTravelTime(numericPick);
        Interval& range = ranges.try_emplace({numericPick.pick->channel, numericPick.pick->phase}, Interval{time, time})
                              .first->second;
        range = {std::min(range.low, time), std::max(range.high, time)};
    }
    double sum = 0;
    for (const auto& [key, range] : ranges) sum += range.high - range.low;
    return sum;
}

void convertTravelTimes(std::span<const NumericPick> picks, Warnings& warnings) {
    const auto getNumericTime = [](const NumericPick& numericPick) { return numericPick.seconds; };
    const auto getTimeAfterOrigin = [](const NumericPick& numericPick) {
        return numericPick.seconds - secondsBetween(numericPick.traceStart, numericPick.origin);
    };
    const auto precedesOrigin = [&](const NumericPick& numericPick) { return getTimeAfterOrigin(numericPick) < 0; };
    const double excess = sumTravelTimeRanges(picks, getTimeAfterOrigin) - sumTravelTimeRanges(picks, getNumericTime);
    const bool areTravelTimes = excess > 0 || (excess == 0 && std::ranges::any_of(picks, precedesOrigin));
    for (const NumericPick& numericPick : picks) {
        const std::optional<UtcTime> arrival = addSeconds(numericPick.origin, numericPick.seconds);
        if (areTravelTimes ? numericPick.seconds < 0 || !arrival : precedesOrigin(numericPick)) {
            throw Error(concatText(
                "The pick of event ", numericPick.pick->event, " on ", numericPick.pick->channel, " has the time ",
                toText(numericPick.seconds), ", which as ", areTravelTimes ? "a travel time" : "seconds into the trace",
                " is no arrival after the origin time ", formatUtc(numericPick.origin), ". Give pick times in UTC."));
        }
        if (areTravelTimes) numericPick.pick->time = *arrival;
    }
    warnings.push_back(concatText("Numeric pick times are read as ",
                                  areTravelTimes ? "travel times from the origin times." : "seconds into the traces."));
}

}  // namespace

std::vector<Pick> resolveOnsetPicks(std::vector<Pick> picks, const std::vector<Event>& events, const Traces& traces,
                                    CaseFoldFunction foldCase, Warnings& warnings) {
    removeAmplitudePicks(picks, warnings);
    std::unordered_map<std::string_view, UtcTime> origins;
    for (const Event& event : events) {
        if (event.origin) origins[event.id] = *event.origin;
    }
    std::optional<UtcTime> traceStart;
    for (const Trace& trace : traces) {
        if (trace.start && (!traceStart || *trace.start < *traceStart)) traceStart = trace.start;
    }
    if (!traceStart) return picks;

    TraceMatcher matcher(traces, foldCase);
    std::vector<NumericPick> numericPicks;
    for (Pick& pick : picks) {
        if (!std::holds_alternative<double>(pick.time)) continue;
        const double seconds = std::get<double>(pick.time);
        const TraceMatch match = matcher.matchNames({&pick.channel, 1}).front();
        UtcTime start = *traceStart;
        if (!match.channels.empty()) {
            const std::vector<Index>& epochs = match.channels.front();
            const Trace& trace = traces[epochs.front()];
            start = trace.start.value_or(start);
            // Joining the epochs would change the start that the seconds count from.
            const auto startsEarlier = [&](Index epoch) { return traces[epoch].start < trace.start; };
            if (foldCase(trace.name) == foldCase(pick.channel) && std::ranges::any_of(epochs, startsEarlier)) {
                if (const auto time = addSeconds(start, seconds)) pick.time = *time;
            }
        }
        if (const auto origin = origins.find(pick.event); origin != origins.end())
            numericPicks.push_back({&pick, origin->second, start, seconds});
    }
    if (!numericPicks.empty()) convertTravelTimes(numericPicks, warnings);
    return picks;
}

}  // namespace laglens
