#include "app/formats/catalog/relocator_fields.h"

#include <charconv>
#include <ranges>

#include "app/formats/common/text_sanitize.h"
#include "app/formats/text/cells.h"
#include "compute/core/error.h"
#include "compute/core/utc.h"
#include "compute/data/seismic_codes.h"

namespace laglens::formats {
namespace {

void checkStationName(const std::string& station, Relocator relocator) {
    const bool isHypoDd = relocator == Relocator::HypoDd;
    const std::size_t maxLength = isHypoDd ? StationNames::kMaxLength : 5;
    if (station.size() > maxLength) {
        throw Error(concatText("the station name ", quoteForMessage(station), " has over ", maxLength,
                               " characters, which ", isHypoDd ? "hypoDD" : "GrowClust", " cannot read"));
    }
    // Fortran's list input ends a name at a space, comma or slash, and takes * for a repeat.
    const auto isReadable = [](char character) {
        return character > ' ' && character < 0x7f && !std::string_view(",;/*#'\"").contains(character);
    };
    if (station.empty() || !std::ranges::all_of(station, isReadable)) {
        throw Error(quoteForMessage(station) + " cannot be a station for hypoDD or GrowClust; use letters and digits");
    }
}

void appendLatitudeAndLongitude(std::string& text, const GeographicPosition& position) {
    appendFixedField(text, position.latitude, 6, 10);
    appendFixedField(text, position.longitude, 6, 11);
}

/// The fields after the time, which both kinds of event line share.
void appendEventFields(std::string& text, const Event& event, const std::string& id) {
    appendLatitudeAndLongitude(text, *event.hypocenter);
    appendFixedField(text, event.hypocenter->depthKm.value_or(0), 4, 8);
    appendFixedField(text, event.magnitude.value_or(0), 3, 6);
    text += " 0.0 0.0 0.0 " + id + '\n';
}

}  // namespace

bool isIntegerEventId(std::string_view id) { return !id.empty() && id.size() <= 9 && std::ranges::all_of(id, isDigit); }

std::vector<std::string> makeIntegerEventIds(std::span<const Event> events) {
    const bool keepsIds = std::ranges::all_of(events, isIntegerEventId, &Event::id);
    std::vector<std::string> ids;
    ids.reserve(events.size());
    for (const Event& event : events) ids.push_back(keepsIds ? event.id : std::to_string(ids.size() + 1));
    return ids;
}

std::string StationNames::addChannel(const std::string& channel) {
    const SeismicId id = parseSeismicId(channel);
    checkStationName(id.station, m_relocator);
    std::string& network = m_networkByStation[id.station];
    if (network.empty()) network = id.network;
    if (!id.network.empty() && id.network != network) {
        throw Error(concatText("the networks ", quoteForMessage(network), " and ", quoteForMessage(id.network),
                               " both have a station ", id.station, ", and a relocator could not tell them apart"));
    }
    return id.station;
}

void appendFixedField(std::string& text, double value, int decimals, Index width) {
    std::array<char, 320> digits;
    char* end = std::to_chars(digits.begin(), digits.end(), value, std::chars_format::fixed, decimals).ptr;
    text.append(1 + std::max<Index>(width - (end - digits.data()), 0), ' ').append(digits.data(), end);
}

void appendPhaseHeader(std::string& text, const Event& event, const std::string& id) {
    std::string time = formatUtc(*event.origin);
    time.pop_back();
    std::ranges::replace_if(time, [](char character) { return !isDigit(character) && character != '.'; }, ' ');
    text += time;
    appendEventFields(text, event, id);
}

std::string formatEventList(std::span<const Event> events, std::span<const std::string> ids, Relocator relocator) {
    using Centiseconds = std::chrono::duration<Index, std::centi>;
    std::string text;
    for (const auto& [event, id] : std::views::zip(events, ids)) {
        if (!isRelocatable(event)) continue;
        if (relocator == Relocator::GrowClust) {
            appendPhaseHeader(text, event, id);
            continue;
        }
        std::string digits = formatUtc(std::chrono::round<Centiseconds>(*event.origin));
        std::erase_if(digits, std::not_fn(isDigit));
        text += digits.substr(0, 8) + ' ' + digits.substr(8, 8);  // YYYYMMDD and HHMMSSss.
        appendEventFields(text, event, id);
    }
    return text;
}

std::string formatStationList(std::span<const Station> stations) {
    std::string text;
    for (const Station& station : stations) {
        text.append(station.code)
            .append(StationNames::kMaxLength - std::min(station.code.size(), StationNames::kMaxLength), ' ');
        appendLatitudeAndLongitude(text, station.position);
        appendFixedField(text, 0 - 1000 * station.position.depthKm.value_or(0), 1, 7);
        text += '\n';
    }
    return text;
}

}  // namespace laglens::formats
