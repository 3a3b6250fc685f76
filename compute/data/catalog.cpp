#include "compute/data/catalog.h"

#include <cmath>
#include <numbers>

#include "compute/core/text_format.h"

namespace laglens {

bool isPlausiblePosition(const GeographicPosition& position) {
    return std::abs(position.latitude) <= 90 && std::abs(position.longitude) <= 360 &&
           std::abs(position.depthKm.value_or(0)) <= 1000;
}

CartesianPosition toEarthCentred(const GeographicPosition& position) {
    constexpr double kEquatorRadius = 6378.137;
    constexpr double kEccentricitySquared = 6.69437999014e-3;
    constexpr double kDegree = std::numbers::pi / 180;
    const double depth = position.depthKm.value_or(0);
    const double sine = std::sin(position.latitude * kDegree);
    const double radius = kEquatorRadius / std::sqrt(1 - kEccentricitySquared * sine * sine);
    const double fromAxis = (radius - depth) * std::cos(position.latitude * kDegree);
    return {fromAxis * std::cos(position.longitude * kDegree), fromAxis * std::sin(position.longitude * kDegree),
            (radius * (1 - kEccentricitySquared) - depth) * sine};
}

std::optional<CartesianPosition> getCartesianPosition(const Event& event) {
    return event.hypocenter ? toEarthCentred(*event.hypocenter) : event.localPosition;
}

double computeEpicentralDistanceKm(const GeographicPosition& first, const GeographicPosition& second) {
    constexpr double kMeanDiameterKm = 2 * 6371.0088;
    const CartesianPosition a = toEarthCentred({first.latitude, first.longitude});
    const CartesianPosition b = toEarthCentred({second.latitude, second.longitude});
    const double chord = std::hypot(a[0] - b[0], a[1] - b[1], a[2] - b[2]);
    return kMeanDiameterKm * std::asin(std::min(chord / kMeanDiameterKm, 1.0));
}

const Station* findStation(std::span<const Station> stations, const std::string& network, const std::string& code,
                           std::optional<UtcTime> time) {
    const auto areEqual = [](const std::string& a, const std::string& b) {
        return a.size() == b.size() && foldAsciiCase(a) == foldAsciiCase(b);
    };
    const Station* firstMatch = nullptr;
    for (const Station& station : stations) {
        if (!areEqual(station.code, code)) continue;
        if (!network.empty() && !station.network.empty() && !areEqual(station.network, network)) continue;
        if (!time || (station.start.value_or(*time) <= *time && *time <= station.end.value_or(*time))) return &station;
        if (firstMatch == nullptr) firstMatch = &station;
    }
    return firstMatch;
}

}  // namespace laglens
