#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "compute/core/types.h"

namespace laglens {

struct GeographicPosition {
    double latitude = 0;            ///< Degrees north.
    double longitude = 0;           ///< Degrees east.
    std::optional<double> depthKm;  ///< Below sea level, so negative for a station on land.

    bool operator==(const GeographicPosition&) const = default;
};

using CartesianPosition = std::array<double, 3>;  ///< In km.

struct Event {
    std::string id;                 ///< Integers are normalised: 007 and 7.0 become 7.
    std::optional<UtcTime> origin;  ///< The origin time. An event that was never located has none.
    std::optional<GeographicPosition> hypocenter;
    std::optional<CartesianPosition> localPosition;  ///< From a table with x, y and z in place of a hypocenter.
    std::optional<double> magnitude;
    std::string magnitudeType;  ///< Such as ML. May be empty.

    // Set if a scan detected the event.
    std::string templateName;
    std::optional<double> score;
    std::optional<double> amplitudeRatio;  ///< Relative to the template.

    bool operator==(const Event&) const = default;
};

struct Pick {
    std::string event;                   ///< Spelt as Event::id.
    std::string channel;                 ///< The name of a trace, or a seismic id (see parseSeismicId).
    std::string phase;                   ///< May be empty.
    std::variant<double, UtcTime> time;  ///< Seconds into the trace, or UTC.
    double weight = 1;                   ///< Of its channel in a template. Above 0.

    std::optional<double> timeWeight;      ///< Of its time in a location, normally 0 to 1. Templates ignore it.
    std::optional<double> score;           ///< The channel's correlation, or a picker's probability.
    std::optional<double> amplitudeRatio;  ///< Relative to the template's channel.

    bool operator==(const Pick&) const = default;
};

/// The ids of `events` are distinct, and each pick's event is among them.
struct Catalog {
    std::vector<Event> events;
    std::vector<Pick> picks;

    bool operator==(const Catalog&) const = default;
};

/// A station's position during one epoch.
struct Station {
    std::string network;  ///< May be empty.
    std::string code;
    GeographicPosition position;
    std::optional<UtcTime> start, end;  ///< Of the epoch. Unbounded if unset.

    bool operator==(const Station&) const = default;
};

/// The pick that a channel of a kernel was cut at.
struct ChannelPick {
    std::string phase;
    std::optional<UtcTime> time;
    double offsetSeconds = 0;  ///< From the channel's first sample to the pick.

    bool operator==(const ChannelPick&) const = default;
};

/// A pick, or one of its components, that did not become a channel of its event's template.
struct DroppedChannel {
    std::string event;
    std::string channel;
    std::string phase;
    std::string reason;  ///< A clause, such as "matches no trace".

    bool operator==(const DroppedChannel&) const = default;
};

/// Returns whether the latitude and the longitude can be in degrees, and the depth in km.
bool isPlausiblePosition(const GeographicPosition& position);

/// Returns the Earth-centred coordinates on the WGS 84 ellipsoid. An unknown depth counts as 0.
CartesianPosition toEarthCentred(const GeographicPosition& position);

/// Returns the hypocenter as Earth-centred coordinates, or else the local position.
std::optional<CartesianPosition> getCartesianPosition(const Event& event);

/// Returns the distance along the Earth's surface, ignoring the depths.
double computeEpicentralDistanceKm(const GeographicPosition& first, const GeographicPosition& second);

/// Returns the station with these codes, preferring the epoch that contains `time`, or null. An empty network code, on
/// either side, matches any.
const Station* findStation(std::span<const Station> stations, const std::string& network, const std::string& code,
                           std::optional<UtcTime> time = {});

}  // namespace laglens
