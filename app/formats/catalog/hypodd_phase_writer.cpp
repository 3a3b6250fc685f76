#include <unordered_map>

#include "app/formats/catalog/event_formatter.h"
#include "app/formats/catalog/relocator_fields.h"
#include "compute/core/error.h"
#include "compute/core/text_format.h"
#include "compute/core/utc.h"
#include "compute/data/phase_labels.h"

namespace laglens::formats {
namespace {

using StationByChannel = std::unordered_map<std::string_view, std::string>;

/// A phase file has one line for each station and wave: the pick with the best score, or else the earliest.
void appendPhaseLines(std::string& text, const EventWithPicks& event, const StationByChannel& stations) {
    const auto getPriority = [](const Pick* pick) {
        return std::pair(-pick->score.value_or(2), std::get<UtcTime>(pick->time));
    };
    std::map<std::pair<std::string_view, char>, const Pick*> selected;
    for (const Pick* pick : event.picks) {
        const std::optional<DirectPhase> phase = parseDirectPhase(pick->phase);
        if (!phase) continue;
        const Pick*& best = selected[{stations.at(pick->channel), phase->wave}];
        if (best == nullptr || getPriority(pick) < getPriority(best)) best = pick;
    }
    for (const auto& [key, pick] : selected) {
        text.append(key.first).append(StationNames::kMaxLength - key.first.size(), ' ');
        appendFixedField(text, secondsBetween(*event.event->origin, std::get<UtcTime>(pick->time)), 6, 11);
        appendFixedField(text, pick->timeWeight.value_or(1), 3, 6);
        text += {' ', key.second, '\n'};
    }
}

}  // namespace

EventFormatter makeHypoDdPhaseFormatter(const Catalog& catalog) {
    EventFormatter formatter;
    const Index omittedCount = std::ranges::count_if(catalog.events, std::not_fn(isRelocatable));
    if (omittedCount > 0 && omittedCount == std::ssize(catalog.events))
        throw Error("A hypoDD phase file needs origin times, latitudes and longitudes, and no event has them.");
    if (omittedCount > 0) {
        formatter.warnings.push_back("The phase file leaves out " + formatCount(omittedCount, "event") +
                                     " with no origin time or no latitude and longitude.");
    }
    std::vector<std::string> ids = makeIntegerEventIds(catalog.events);
    if (!std::ranges::equal(ids, catalog.events, {}, {}, &Event::id))
        formatter.warnings.emplace_back("hypoDD needs integer ids, so the events are numbered from 1 in their order.");

    StationNames names(Relocator::HypoDd);
    StationByChannel stations;
    Index indirectCount = 0;
    for (const Pick& pick : catalog.picks) {
        if (!parseDirectPhase(pick.phase)) {
            ++indirectCount;
        } else if (const auto [entry, isNew] = stations.try_emplace(pick.channel); isNew) {
            entry->second = names.addChannel(pick.channel);
        }
    }
    if (indirectCount > 0) {
        formatter.warnings.push_back("The phase file leaves out " + formatCount(indirectCount, "pick") +
                                     " of a phase other than direct P or S.");
    }
    formatter.appendEvents = [&catalog, ids = std::move(ids), stations = std::move(stations)](
                                 std::span<const EventWithPicks> events, std::string& text) {
        for (const EventWithPicks& event : events) {
            if (!isRelocatable(*event.event)) continue;
            text += "# ";
            appendPhaseHeader(text, *event.event, ids[event.event - catalog.events.data()]);
            appendPhaseLines(text, event, stations);
        }
    };
    return formatter;
}

}  // namespace laglens::formats
