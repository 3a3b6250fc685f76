#pragma once

#include "compute/pipeline/analysis_result.h"

namespace laglens {

/// A channel that was cut at a pick, or that was dropped.
struct TemplateChannel {
    std::string kernel;  ///< Its name, or the event's id if no channel remains.
    std::string channel;
    std::string phase;
    std::optional<double> distanceKm;  ///< From the epicentre, if the event and the station have positions.
    std::string dropReason;            ///< Empty for a channel in use.
};

/// Returns the station of the trace or pick that is named `channel`, or null.
const Station* findChannelStation(std::span<const Station> stations, const std::string& channel,
                                  std::optional<UtcTime> time = {});

/// Returns nullopt if the event or the station has no position.
std::optional<double> findChannelDistanceKm(std::span<const Station> stations, const std::string& channel,
                                            const Event* event);

std::vector<DroppedChannel> findDroppedChannels(const AnalysisResult& result, const std::string& eventId);

/// Lists each kernel's channels followed by its dropped ones, and then those of events that have no kernel.
std::vector<TemplateChannel> listTemplateChannels(const AnalysisResult& result);

}  // namespace laglens
