#include "app/formats/catalog/station_reader.h"

#include <QStringList>

#include <cmath>

#include "app/formats/catalog/catalog_parsers.h"
#include "app/formats/catalog/xml_reader.h"
#include "app/formats/common/archive_reader.h"
#include "app/formats/common/text_sanitize.h"
#include "app/formats/readers.h"
#include "app/formats/text/cells.h"
#include "app/formats/text/rows.h"
#include "app/formats/text/table.h"
#include "compute/parameters/parameters.h"

namespace laglens::formats {
namespace {

using namespace Qt::StringLiterals;

constexpr double kMaxElevationMetres = 2e4;

std::optional<double> toDepthKm(std::optional<double> elevationMetres) {
    return elevationMetres.transform([](double elevation) { return -elevation / 1000; });
}

Station parseStationElement(XmlReader& xml, const std::string& network) {
    Station station{.network = network,
                    .code = xml.getAttribute("code"_L1),
                    .start = xml.parseTime(xml.getAttribute("startDate"_L1)),
                    .end = xml.parseTime(xml.getAttribute("endDate"_L1))};
    if (station.code.empty()) xml.throwError("a Station needs a code");
    std::optional<double> latitude;
    std::optional<double> longitude;
    std::optional<double> elevation;
    while (xml.readNextChild()) {
        if (xml.hasName(u"Latitude")) {
            latitude = xml.readNumber(90);
        } else if (xml.hasName(u"Longitude")) {
            longitude = xml.readNumber(360);
        } else if (xml.hasName(u"Elevation")) {
            // Converters write placeholders such as 123456 for an unknown elevation.
            elevation = xml.readNumber(std::numeric_limits<double>::max());
            if (std::abs(elevation.value_or(0)) > kMaxElevationMetres) elevation.reset();
        } else {
            xml.skipElement();
        }
    }
    if (!latitude || !longitude) xml.throwError("the station " + station.code + " needs a Latitude and a Longitude");
    station.position = {*latitude, *longitude, toDepthKm(elevation)};
    return station;
}

std::vector<Station> parseStationXml(std::string_view bytes) {
    std::vector<Station> stations;
    XmlReader xml(bytes);
    xml.restrictToCurrentNamespace();
    while (xml.readNextChild()) {
        if (!xml.hasName(u"Network")) {
            xml.skipElement();
            continue;
        }
        for (const std::string network = xml.getAttribute("code"_L1); xml.readNextChild();) {
            if (xml.hasName(u"Station")) {
                stations.push_back(parseStationElement(xml, network));
            } else {
                xml.skipElement();
            }
        }
    }
    xml.finishDocument();
    return stations;
}

/// `name` is a station code, or a seismic id that starts with NET.STA.
Station makeNamedStation(const std::string& name) {
    const QStringList codes = QString::fromStdString(name).split('.');
    return codes.size() > 1 ? Station{codes[0].toStdString(), codes[1].toStdString()} : Station{.code = name};
}

/// A row of hypoDD's list, `STA LAT LON [ELEV]`.
std::optional<Station> parseStationListRow(const Row& row) {
    if (row.size() < 3 || row.size() > 4) return {};
    const auto latitude = parseFiniteNumber(row[1]);
    const auto longitude = parseFiniteNumber(row[2]);
    const auto elevation = row.size() > 3 ? parseFiniteNumber(row[3]) : std::nullopt;
    if (!latitude || !longitude || (row.size() > 3 && !elevation)) return {};
    Station station = makeNamedStation(toPrintable(row[0]));
    station.position = {*latitude, *longitude, toDepthKm(elevation)};
    return isPlausiblePosition(station.position) && !station.code.empty() ? std::optional(station) : std::nullopt;
}

bool isStationList(std::string_view text) {
    Row row;
    return !text.starts_with('#') && RowReader(text, ' ').readRow(row) && parseStationListRow(row);
}

std::vector<Station> parseStationList(std::string_view text) {
    std::vector<Station> stations;
    Row row;
    for (RowReader reader(text, ' '); reader.readRow(row);) {
        const std::optional<Station> station = parseStationListRow(row);
        if (!station) {
            throw Error(
                concatText("line ", getLineNumber(text, reader.rowStart()),
                           ": a station needs the fields STA LAT LON and optionally ELEV, in degrees and metres"));
        }
        stations.push_back(*station);
    }
    return stations;
}

Table parseStationTableHeader(const QString& path, std::string_view bytes) {
    return Table::parse(path, bytes,
                        {"network", "station", "sta", "station_id", "latitude", "lat", "longitude", "lon"});
}

std::optional<UtcTime> readEpochBound(const Table& table, Index row, std::optional<int> column) {
    const std::string text = column ? table.getText(row, *column) : "";
    if (!column || text.empty() || text == "None" || isOutOfRangeDate(text)) return {};
    const auto time = table.getTime(row, *column);
    if (!std::holds_alternative<UtcTime>(time)) table.throwCellError(row, *column, "needs a date, like 2024-02-01");
    return std::get<UtcTime>(time);
}

std::vector<Station> parseStationTable(const Table& table) {
    const int code = table.requireColumn({"station", "sta", "station_code", "station_id", "id", "code", "name"});
    const int latitude = table.requireColumn({"latitude", "lat", "latitude_deg", "stla"});
    const int longitude = table.requireColumn({"longitude", "lon", "long", "longitude_deg", "stlo"});
    const auto network = table.findColumn({"network", "net", "network_code"});
    const auto elevationKm = table.findColumn({"elevation_km"});
    const auto elevation = elevationKm ? elevationKm : table.findColumn({"elevation_m", "elevation", "elev", "stel"});
    const auto start = table.findColumn({"start", "start_time"});
    const auto end = table.findColumn({"end", "end_time"});
    std::vector<Station> stations;
    for (Index row = 0; row < table.rowCount(); ++row) {
        const auto getText = [&](std::optional<int> column) { return column ? table.getText(row, *column) : ""; };
        Station station = makeNamedStation(getText(code));
        if (station.code.empty()) table.throwCellError(row, code, "names no station");
        if (!getText(network).empty()) station.network = getText(network);
        station.position = {table.getNumber(row, latitude), table.getNumber(row, longitude)};
        if (std::abs(station.position.latitude) > 90) table.throwCellError(row, latitude, "is no latitude in degrees");
        if (!isPlausiblePosition(station.position)) table.throwCellError(row, longitude, "is no longitude in degrees");
        if (elevation && !getText(elevation).empty()) {
            const bool isInKm = elevationKm || table.getUnit(*elevation) == "km";
            const double metres = table.getNumber(row, *elevation) * (isInKm ? 1000 : 1);
            if (std::abs(metres) <= kMaxElevationMetres) station.position.depthKm = toDepthKm(metres);
        }
        station.start = readEpochBound(table, row, start);
        station.end = readEpochBound(table, row, end);
        // A table of channels repeats each station.
        if (stations.empty() || stations.back() != station) stations.push_back(std::move(station));
    }
    return stations;
}

std::vector<Station> parseUnpackedStations(const QString& path, std::string_view bytes) {
    std::optional<std::vector<Station>> stations;
    runWithPathInErrors(path, [&] {
        if (isStationXml(bytes)) {
            stations = parseStationXml(bytes);
        } else if (const std::string root = findXmlRootName(bytes); !root.empty()) {
            throw Error("is XML with the root element " + quoteForMessage(root) + ", not StationXML");
        } else if (const Utf8Text text(bytes); isStationList(text.view())) {
            stations = parseStationList(text.view());
        }
    });
    return stations ? std::move(*stations) : parseStationTable(parseStationTableHeader(path, bytes));
}

}  // namespace

bool isStationXml(std::string_view head) { return findXmlRootName(head) == "FDSNStationXML"; }

bool isStationFile(std::string_view head) {
    if (isStationXml(head)) return true;
    try {
        const Table table = parseStationTableHeader({}, head);
        return table.findColumn({"station", "sta", "station_code", "station_id", "id"}) &&
               table.findColumn({"latitude", "lat", "latitude_deg", "stla"}) &&
               !table.findColumn({"event", "event_id", "origin_time", "time", "timestamp", "date", "year"});
    } catch (const Error&) {
        return false;
    }
}

std::vector<Station> parseStations(const QString& path, std::string_view bytes) {
    std::vector<Station> stations;
    if (isArchive(bytes)) {
        runWithPathInErrors(path, [&] {
            for (const ArchiveMember& member : unpackArchive(path, bytes))
                stations.append_range(parseUnpackedStations(member.name, member.bytes));
        });
    } else {
        stations = parseUnpackedStations(path, bytes);
    }
    if (stations.empty()) throw Error(path.toStdString() + " lists no stations");
    return stations;
}

std::vector<Station> readStations(const QString& path) { return parseStations(path, readTableBytes(path)); }

}  // namespace laglens::formats
