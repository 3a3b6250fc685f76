#include "compute/pipeline/kernels/template_channels.h"

#include <unordered_map>

#include "compute/pipeline/inputs/seismic_id.h"

namespace laglens {

const Station* findChannelStation(std::span<const Station> stations, const std::string& channel,
                                  std::optional<UtcTime> time) {
    const SeismicId id = parseSeismicId(channel);
    return findStation(stations, id.network, id.station, time);
}

std::optional<double> findChannelDistanceKm(std::span<const Station> stations, const std::string& channel,
                                            const Event* event) {
    if (event == nullptr || !event->hypocenter || stations.empty()) return {};
    const Station* station = findChannelStation(stations, channel, event->origin);
    if (station == nullptr) return {};
    return computeEpicentralDistanceKm(*event->hypocenter, station->position);
}

std::vector<DroppedChannel> findDroppedChannels(const AnalysisResult& result, const std::string& eventId) {
    std::vector<DroppedChannel> channels;
    std::ranges::copy_if(*result.droppedChannels, std::back_inserter(channels),
                         [&](const DroppedChannel& channel) { return channel.event == eventId; });
    return channels;
}

std::vector<TemplateChannel> listTemplateChannels(const AnalysisResult& result) {
    std::unordered_map<std::string_view, const Event*> eventsById;
    for (const Event& event : *result.events) eventsById[event.id] = &event;
    std::unordered_map<std::string_view, std::vector<const DroppedChannel*>> unlistedByEvent;
    for (const DroppedChannel& dropped : *result.droppedChannels) unlistedByEvent[dropped.event].push_back(&dropped);

    std::vector<TemplateChannel> channels;
    const auto addDroppedChannels = [&](const std::string& eventId, const std::string& kernelName) {
        const auto unlisted = unlistedByEvent.extract(eventId);
        if (unlisted.empty()) return;
        for (const DroppedChannel* dropped : unlisted.mapped()) {
            channels.push_back({kernelName, dropped->channel, dropped->phase,
                                findChannelDistanceKm(*result.stations, dropped->channel, eventsById[dropped->event]),
                                dropped->reason});
        }
    };
    for (const KernelEntry& entry : result.kernels->entries) {
        for (std::size_t index = 0; index < entry.picks.size(); ++index) {
            const std::string& trace = entry.kernel.channels[index].trace;
            channels.push_back({entry.kernel.name, trace, entry.picks[index].value_or(ChannelPick()).phase,
                                findChannelDistanceKm(*result.stations, trace, entry.event.get())});
        }
        addDroppedChannels(entry.id, entry.kernel.name);
    }
    for (const DroppedChannel& dropped : *result.droppedChannels) addDroppedChannels(dropped.event, dropped.event);
    return channels;
}

}  // namespace laglens
