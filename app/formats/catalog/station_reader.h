#pragma once

#include <QString>

#include <string_view>

#include "compute/data/catalog.h"

namespace laglens::formats {

/// Reads StationXML, FDSN station text, a table with the columns `station`, `latitude` and `longitude`, or hypoDD's
/// station list. Each may be compressed. Throws Error with the file, the line and the cause.
std::vector<Station> readStations(const QString& path);
std::vector<Station> parseStations(const QString& path, std::string_view bytes);

bool isStationXml(std::string_view head);

/// Whether `head`, which ends with a whole line, starts a file of any of those formats.
bool isStationFile(std::string_view head);

}  // namespace laglens::formats
