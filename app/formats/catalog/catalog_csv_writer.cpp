#include <cmath>

#include "app/formats/catalog/event_formatter.h"
#include "app/formats/text/csv_writer.h"
#include "compute/core/text_format.h"

namespace laglens::formats {
namespace {

struct CatalogColumns {
    bool hasLocalPositions = false;
    bool hasDetections = false;
};

/// `pick` is null for an event that has none.
void writeCatalogRow(CsvWriter& csv, const Event& event, const Pick* pick, CatalogColumns columns) {
    const auto writeFloat = [&](std::optional<double> value) { csv.number(static_cast<float>(value.value_or(NAN))); };
    csv.text(event.id).utc(event.origin);
    if (columns.hasLocalPositions) {
        for (const double coordinate : event.localPosition.value_or(CartesianPosition{NAN, NAN, NAN}))
            csv.number(coordinate);
    } else {
        const GeographicPosition position = event.hypocenter.value_or(GeographicPosition{NAN, NAN});
        csv.number(position.latitude).number(position.longitude);
        csv.number(std::round(position.depthKm.value_or(NAN) * 1e7) / 1e7);
    }
    writeFloat(event.magnitude);
    if (pick == nullptr) {
        csv.blank().blank().blank();
    } else {
        csv.text(pick->channel).text(pick->phase);
        const auto* utc = std::get_if<UtcTime>(&pick->time);
        utc != nullptr ? csv.utc(*utc) : csv.number(std::get<double>(pick->time));
    }
    if (columns.hasDetections) {
        csv.text(event.templateName);
        writeFloat(event.score);
        writeFloat(pick != nullptr ? pick->score : std::nullopt);
        writeFloat(event.amplitudeRatio);
    }
    csv.endRow();
}

}  // namespace

EventFormatter makeCatalogCsvFormatter(const Catalog& catalog) {
    const auto hasAny = [&](auto member) {
        return std::ranges::any_of(catalog.events, [&](const Event& event) { return (event.*member).has_value(); });
    };
    // Only a scan gives an empty catalogue.
    const CatalogColumns columns{hasAny(&Event::localPosition) && !hasAny(&Event::hypocenter),
                                 hasAny(&Event::score) || catalog.events.empty()};
    const auto appendEvents = [columns](std::span<const EventWithPicks> events, std::string& text) {
        CsvWriter csv(text);
        for (const auto& [event, picks] : events) {
            if (picks.empty()) writeCatalogRow(csv, *event, nullptr, columns);
            for (const Pick* pick : picks) writeCatalogRow(csv, *event, pick, columns);
        }
        csv.flush();
    };
    return {.header = concatText("event,origin_time,",
                                 columns.hasLocalPositions ? "x_km,y_km,z_km" : "latitude,longitude,depth_km",
                                 ",magnitude,channel,phase,time",
                                 columns.hasDetections ? ",template,score,pick_score,amplitude_ratio\n" : "\n"),
            .appendEvents = appendEvents};
}

}  // namespace laglens::formats
