#include <nanobind/stl/tuple.h>

#include "compute/data/event_ids.h"
#include "compute/pipeline/kernels/template_channels.h"
#include "python/engine/bindings.h"

namespace laglens::python {
namespace {

using OptionalNumber = std::optional<double>;

std::optional<UtcTime> parseOptionalUtc(const std::string& text, const std::string& description) {
    if (text.empty()) return {};
    const TimeSpec time = parseTimeSpec(text);
    if (const auto* utc = std::get_if<UtcTime>(&time)) return *utc;
    throw UsageError(concatText(description, " must be a date, not ", text, "."));
}

void addJobEvent(ArrayJob& job, const std::string& id, const std::string& originTime, OptionalNumber latitude,
                 OptionalNumber longitude, OptionalNumber depthKm, OptionalNumber magnitude) {
    Event event{
        .id = id, .origin = parseOptionalUtc(originTime, "The origin_time of event " + id), .magnitude = magnitude};
    if (!event.origin) throw UsageError("Event " + id + " needs an origin_time.");
    if (latitude || longitude) {
        const GeographicPosition hypocenter{latitude.value_or(NAN), longitude.value_or(NAN), depthKm};
        if (!isPlausiblePosition(hypocenter))
            throw UsageError("Event " + id + " needs a latitude and a longitude in degrees, and a depth_km in km.");
        event.hypocenter = hypocenter;
    }
    job.events.push_back(std::move(event));
}

void addJobPick(ArrayJob& job, const std::string& event, const std::string& trace, const std::string& phase,
                const std::string& time, double weight, OptionalNumber timeWeight) {
    if (!(weight > 0)) throw UsageError("A pick of event " + event + " needs a weight above 0.");
    job.picks.push_back({event, trace, phase, parseTimeSpec(time), weight, timeWeight});
}

void addJobStation(ArrayJob& job, const std::string& network, const std::string& code, double latitude,
                   double longitude, OptionalNumber elevationMetres, const std::string& start, const std::string& end) {
    const GeographicPosition position{latitude, longitude,
                                      elevationMetres.transform([](double metres) { return -metres / 1000; })};
    if (!isPlausiblePosition(position))
        throw UsageError("Station " + code + " needs a latitude and a longitude in degrees, and an elevation_m in m.");
    job.stations.push_back({network, code, position, parseOptionalUtc(start, "The start of station " + code),
                            parseOptionalUtc(end, "The end of station " + code)});
}

auto exportTemplateChannels(const JobResult& jobResult) {
    std::vector<std::tuple<std::string, std::string, std::string, OptionalNumber, std::string>> rows;
    for (const auto& [kernel, channel, phase, distanceKm, dropReason] : listTemplateChannels(jobResult.analysisResult))
        rows.emplace_back(kernel, channel, phase, distanceKm, dropReason);
    return rows;
}

}  // namespace

void bindCatalog(nb::module_& module) {
    using namespace nb::literals;
    module.def("add_event", addJobEvent, "job"_a, "id"_a, "origin_time"_a, "latitude"_a.none(), "longitude"_a.none(),
               "depth_km"_a.none(), "magnitude"_a.none());
    module.def("add_pick", addJobPick, "job"_a, "event"_a, "trace"_a, "phase"_a, "time"_a, "weight"_a,
               "time_weight"_a.none());
    module.def("add_station", addJobStation, "job"_a, "network"_a, "code"_a, "latitude"_a, "longitude"_a,
               "elevation_m"_a.none(), "start"_a, "end"_a);
    module.def("make_event_ids", [](const std::vector<std::string>& publicIds) { return makeEventIds(publicIds); });
    module.def("make_pick_channel_name", makePickChannelName);
    module.def("list_template_channels", exportTemplateChannels);
}

}  // namespace laglens::python
