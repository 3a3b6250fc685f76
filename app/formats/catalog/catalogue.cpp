#include "app/formats/catalog/catalogue.h"

#include <cmath>
#include <unordered_map>
#include <unordered_set>

#include "app/formats/common/text_sanitize.h"
#include "app/formats/readers.h"
#include "app/formats/text/cells.h"
#include "compute/data/event_ids.h"
#include "compute/data/phase_labels.h"

namespace laglens::formats {
namespace {

const Table::Names kOriginColumnNames{"origin_time", "origin_utc", "event_time"};
const Table::Names kPickTimeColumnNames{"time", "pick_time", "arrival_time", "phase_time", "peak_time",
                                        "utc",  "time_s",    "datetime",     "timestamp"};

Table parseCatalogHeader(const QString& path, std::string_view bytes) {
    return Table::parse(
        path, bytes,
        {"event", "event_id", "evid", "event_index", "event_idx", "id", "origin_time", "origin", "channel", "trace",
         "station", "station_id", "phase", "phase_type", "time", "phase_time", "timestamp"});
}

std::optional<int> findEventColumn(const Table& table) {
    return table.findColumn({"event", "event_id", "evid", "event_index", "event_idx"});
}

std::optional<int> findEventIndexColumn(const Table& table) { return table.findColumn({"event_index", "event_idx"}); }

int requireEventColumn(const Table& table) {
    const auto column = findEventColumn(table);
    return column ? *column : table.requireColumn({"event", "id", "name", "idx"});
}

std::optional<int> findPhaseColumn(const Table& table) {
    return table.findColumn({"phase", "phase_hint", "phase_type", "type"});
}

std::optional<int> findPickChannelColumn(const Table& table, CatalogUse use) {
    if (const auto column = table.findColumn(
            {"trace", "seed_id", "trace_id", "channel", "chan", "cha", "station_id", "station", "sta"}))
        return column;
    // In older tables of GaMMA and PhaseNet, `id` is the station.
    const bool isPickerTable = table.findColumn({"timestamp", "phase_time"}) && findPhaseColumn(table);
    return isPickerTable || (use == CatalogUse::Picks && findEventColumn(table)) ? table.findColumn({"id"})
                                                                                 : std::nullopt;
}

std::string readEventId(const Table& table, Index row, int column) {
    std::string id = normalizeEventId(table.getText(row, column));
    if (id.empty()) table.throwCellError(row, column, "is no id for an event");
    // An associator's index is a number, which a spreadsheet may have formatted.
    const auto isLetter = [](unsigned char character) { return std::isalpha(character) != 0; };
    if (std::ranges::all_of(id, isDigit) || std::ranges::any_of(id, isLetter) || findEventIndexColumn(table) != column)
        return id;
    return formatRounded(table.getNumber(row, column), 15);
}

/// Returns nullopt if the column is absent, or the cell is empty or marks a missing value.
std::optional<double> readOptionalNumber(const Table& table, Index row, std::optional<int> column) {
    if (!column) return {};
    const std::string text = table.getText(row, *column);
    if (text.empty() || text == "None" || std::isnan(parseNumber(text, '.').value_or(0))) return {};
    return table.getNumber(row, *column);
}

class LocationColumns {
public:
    explicit LocationColumns(const Table& table)
        : m_table(table), m_latitudeOrX(table.findColumn({"latitude", "lat", "latitude_deg", "evla"})) {
        m_isGeographic = m_latitudeOrX.has_value();
        if (!m_isGeographic) m_latitudeOrX = table.findColumn({"x_km"});
        if (!m_latitudeOrX) return;
        m_longitudeOrY = m_isGeographic ? table.requireColumn({"longitude", "lon", "long", "longitude_deg", "evlo"})
                                        : table.requireColumn({"y_km"});
        m_depth = table.findColumn({"depth_m"});
        if (m_depth) m_depthUnit = 1e-3;
        if (!m_depth) m_depth = table.findColumn({"depth_km", "z_km", "depth", "dep", "evdp"});
        if (m_depth && table.getUnit(*m_depth) == "m") m_depthUnit = 1e-3;
    }

    void readLocation(Index row, Event& event) const {
        constexpr double kMaxDepthKm = 1000;
        if (!m_latitudeOrX ||
            (m_table.getText(row, *m_latitudeOrX).empty() && m_table.getText(row, m_longitudeOrY).empty()))
            return;
        const double latitudeOrX = m_table.getNumber(row, *m_latitudeOrX);
        const double longitudeOrY = m_table.getNumber(row, m_longitudeOrY);
        const bool hasDepth = m_depth && !m_table.getText(row, *m_depth).empty();
        const double depth = hasDepth ? m_table.getNumber(row, *m_depth) * m_depthUnit : 0;
        if (hasDepth && std::abs(depth) > kMaxDepthKm)
            m_table.throwCellError(row, *m_depth, "is no depth in km; head a column of metres depth_m");
        if (!m_isGeographic) {
            event.localPosition = {latitudeOrX, longitudeOrY, depth};
            return;
        }
        if (std::abs(latitudeOrX) > 90) m_table.throwCellError(row, *m_latitudeOrX, "is no latitude in degrees");
        if (std::abs(longitudeOrY) > 360) m_table.throwCellError(row, m_longitudeOrY, "is no longitude in degrees");
        event.hypocenter = {latitudeOrX, longitudeOrY, hasDepth ? std::optional(depth) : std::nullopt};
    }

private:
    const Table& m_table;
    std::optional<int> m_latitudeOrX;
    int m_longitudeOrY = 0;
    std::optional<int> m_depth;
    double m_depthUnit = 1;
    bool m_isGeographic = false;
};

/// The columns that describe an event, apart from its id.
class EventColumns {
public:
    EventColumns(const Table& table, int originColumn)
        : m_table(table),
          m_origin(originColumn),
          m_locations(table),
          m_magnitude(table.findColumn({"magnitude", "mag", "ml", "mw"})),
          m_template(table.findColumn({"template"})) {
        if (!m_template) return;
        m_score = table.findColumn({"score"});
        m_amplitudeRatio = table.findColumn({"amplitude_ratio"});
    }

    UtcTime readOrigin(Index row) const {
        const auto time = m_table.getTime(row, m_origin);
        if (!std::holds_alternative<UtcTime>(time))
            m_table.throwCellError(row, m_origin, "needs a date, like 2024-02-01T12:30:05.25");
        return std::get<UtcTime>(time);
    }

    /// Sets everything but the id and the origin time.
    void readAttributes(Index row, Event& event) const {
        constexpr double kGammaUnknownMagnitude = 999;
        m_locations.readLocation(row, event);
        event.magnitude = readOptionalNumber(m_table, row, m_magnitude);
        if (std::abs(event.magnitude.value_or(0)) == kGammaUnknownMagnitude) event.magnitude.reset();
        if (m_template) event.templateName = m_table.getText(row, *m_template);
        event.score = readOptionalNumber(m_table, row, m_score);
        event.amplitudeRatio = readOptionalNumber(m_table, row, m_amplitudeRatio);
    }

    /// For a table with a row for each pick, in which any row of an event may state its origin. Returns false if the
    /// row's coordinates differ from those of an earlier row.
    bool mergeRow(Index row, Event& event) const {
        Event located;
        m_locations.readLocation(row, located);
        if (m_table.getText(row, m_origin).empty()) {
            if (!event.origin && !event.magnitude) readAttributes(row, event);
        } else if (!event.origin) {
            event.origin = readOrigin(row);
            readAttributes(row, event);
        } else if (readOrigin(row) != event.origin) {
            m_table.throwCellError(row, m_origin, "differs from the origin time in an earlier row of that event");
        }
        return !getCartesianPosition(located) || getCartesianPosition(located) == getCartesianPosition(event);
    }

private:
    const Table& m_table;
    int m_origin;
    LocationColumns m_locations;
    std::optional<int> m_magnitude, m_template, m_score, m_amplitudeRatio;
};

Catalog parseEventTable(const Table& table) {
    const int id = requireEventColumn(table);
    const EventColumns columns(table, table.requireTimeColumn({"origin_time", "origin", "origin_utc", "event_time",
                                                               "time", "utc", "datetime", "timestamp"}));
    Catalog catalog;
    std::unordered_set<std::string> ids;
    for (Index row = 0; row < table.rowCount(); ++row) {
        const UtcTime origin = columns.readOrigin(row);
        Event& event = catalog.events.emplace_back(readEventId(table, row, id), origin);
        columns.readAttributes(row, event);
        if (!ids.insert(event.id).second) table.throwCellError(row, id, "is the id of an earlier event too");
    }
    return catalog;
}

class PickTableParser {
public:
    PickTableParser(const Table& table, CatalogUse use)
        : m_table(table),
          m_use(use),
          m_event(selectEventColumn(table, use)),
          m_channel(findPickChannelColumn(table, use)
                        .or_else([&] { return std::optional(table.requireColumn({"channel"})); })
                        .value()),
          m_time(table.requireTimeColumn(kPickTimeColumnNames)),
          m_phase(findPhaseColumn(table)),
          m_weight(table.findColumn({"weight"})),
          m_network(table.findColumn({"network", "net"})),
          m_station(table.findColumn({"station", "sta"})),
          m_location(table.findColumn({"location", "loc"})),
          m_component(table.findColumn({"component", "comp"})),
          m_probability(table.findColumn({"phase_score", "prob", "probability", "pick_score"})),
          m_hasEventIndices(findEventIndexColumn(table) == m_event) {
        if (const auto origin = table.findColumn(kOriginColumnNames)) m_eventColumns.emplace(table, *origin);
    }

    Catalog parseRows(const QString& path, std::vector<std::string>& warnings) {
        for (Index row = 0; row < m_table.rowCount(); ++row) parseRow(row);
        if (m_catalog.picks.empty() && m_unassociatedCount > 0)
            throw Error(path.toStdString() + " lists no picks with an event index other than -1");
        if (m_hasVaryingPositions) {
            for (Event& event : m_catalog.events) {
                event.hypocenter.reset();
                event.localPosition.reset();
            }
            warnings.push_back(path.toStdString() + ": ignored the coordinates, since they vary within an event");
        }
        if (m_lessProbableCount > 0) {
            warnings.push_back(concatText(path.toStdString(), ": omitted ", formatCount(m_lessProbableCount, "pick"),
                                          " in favour of a more probable one of the same event, channel and phase"));
        }
        if (m_unassociatedCount > 0) {
            warnings.push_back(concatText(path.toStdString(), ": omitted ",
                                          formatCount(m_unassociatedCount, "unassociated pick"), " (event index -1)"));
        }
        return std::move(m_catalog);
    }

private:
    /// A picker's table has no events before association, and can only be listed.
    static std::optional<int> selectEventColumn(const Table& table, CatalogUse use) {
        if (const auto column = findEventColumn(table)) return column;
        const auto column = table.findColumn({"id", "name", "idx"});
        if (column && column != findPickChannelColumn(table, use)) return column;
        if (use == CatalogUse::Listing) return {};
        return table.requireColumn({"event"});
    }

    std::string getText(Index row, std::optional<int> column) const {
        return column ? m_table.getText(row, *column) : "";
    }

    /// Returns an empty id for an unassociated pick.
    std::string readRowEventId(Index row) const {
        const std::string text = getText(row, m_event);
        const bool isUnassociated =
            text.empty() ? m_hasEventIndices || m_eventColumns : m_hasEventIndices && parseNumber(text, '.') == -1;
        return isUnassociated || !m_event ? "" : readEventId(m_table, row, *m_event);
    }

    Pick readPick(Index row, const std::string& eventId) const {
        Pick pick{eventId, getText(row, m_channel), getText(row, m_phase), m_table.getTime(row, m_time)};
        if (pick.channel.empty()) m_table.throwCellError(row, m_channel, "names no trace");
        const std::string channelCode = m_station == m_channel ? getText(row, m_component) : pick.channel;
        if (m_station && !channelCode.empty() && !pick.channel.contains('.')) {
            pick.channel =
                makeSeismicId(getText(row, m_network), getText(row, m_station), getText(row, m_location), channelCode);
        }
        if (m_weight && !getText(row, m_weight).empty()) {
            pick.weight = m_table.getNumber(row, *m_weight);
            if (pick.weight <= 0) m_table.throwCellError(row, *m_weight, "must be above 0");
        }
        pick.score = readOptionalNumber(m_table, row, m_probability);
        return pick;
    }

    void addDistinctPick(Index row, Pick pick) {
        const auto [entry, isNew] =
            m_pickIndices.try_emplace(pick.event + '\n' + pick.channel + '\n' + pick.phase, m_catalog.picks.size());
        if (isNew) return m_catalog.picks.push_back(std::move(pick));
        Pick& earlier = m_catalog.picks[entry->second];
        if (earlier.time == pick.time || isAmplitudeLabel(pick.phase)) return;
        if (!pick.score || !earlier.score)
            m_table.throwCellError(row, m_time, "differs from an earlier pick of that event, channel and phase");
        ++m_lessProbableCount;
        if (*pick.score > *earlier.score) earlier = std::move(pick);
    }

    void parseRow(Index row) {
        const std::string eventId = readRowEventId(row);
        if (eventId.empty() && m_use != CatalogUse::Listing) {
            ++m_unassociatedCount;
            return;
        }
        const auto [entry, isNew] = m_eventIndices.try_emplace(eventId, m_catalog.events.size());
        if (isNew) m_catalog.events.push_back({eventId});
        if (m_eventColumns) {
            m_hasVaryingPositions |= !m_eventColumns->mergeRow(row, m_catalog.events[entry->second]);
            if (getText(row, m_channel).empty() && getText(row, m_time).empty()) return;
        }
        // A listed bulletin may repeat a pick, and locatePickWindows then chooses, as it does for the bulletin itself.
        if (m_use == CatalogUse::Listing || m_eventColumns) return m_catalog.picks.push_back(readPick(row, eventId));
        addDistinctPick(row, readPick(row, eventId));
    }

    const Table& m_table;
    CatalogUse m_use;
    std::optional<int> m_event;
    int m_channel;
    int m_time;
    std::optional<int> m_phase, m_weight, m_network, m_station, m_location, m_component, m_probability;
    bool m_hasEventIndices;
    std::optional<EventColumns> m_eventColumns;

    Catalog m_catalog;
    std::unordered_map<std::string, std::size_t> m_eventIndices;
    std::unordered_map<std::string, std::size_t> m_pickIndices;  ///< Cells have no control characters to confuse keys.
    bool m_hasVaryingPositions = false;
    Index m_unassociatedCount = 0;
    Index m_lessProbableCount = 0;
};

bool isPickTable(const Table& table, CatalogUse use) {
    if (use == CatalogUse::Picks) return true;
    if (!findPickChannelColumn(table, use)) return false;
    return table.findColumn(kOriginColumnNames) ? table.findColumn(kPickTimeColumnNames).has_value()
                                                : use == CatalogUse::Listing;
}

}  // namespace

Catalog parseCatalogTable(const QString& path, std::string_view bytes, CatalogUse use,
                          std::vector<std::string>& warnings) {
    const Table table = parseCatalogHeader(path, bytes);
    return isPickTable(table, use) ? PickTableParser(table, use).parseRows(path, warnings) : parseEventTable(table);
}

MetadataKind identifyCatalogTable(std::string_view head) {
    try {
        const Table table = parseCatalogHeader({}, head);
        const bool hasEvents = findEventColumn(table).has_value();
        if (isPickTable(table, CatalogUse::Listing))
            return hasEvents || findPhaseColumn(table) ? MetadataKind::Picks : MetadataKind::None;
        const bool hasOrigins = table.findColumn(kOriginColumnNames) || table.findColumn({"latitude", "lat", "x_km"});
        const bool hasMagnitudes = table.findColumn({"id"}) && table.findColumn({"magnitude", "mag"});
        return hasOrigins && (hasEvents || hasMagnitudes) ? MetadataKind::Events : MetadataKind::None;
    } catch (const Error&) {
        return MetadataKind::None;
    }
}

}  // namespace laglens::formats
