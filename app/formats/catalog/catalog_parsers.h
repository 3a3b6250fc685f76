#pragma once

// The parsers behind parseCatalog. Those of bulletins take UTF-8 text, omit the path from errors and warnings, and give
// events distinct ids.

#include "app/formats/catalog/catalog_reader.h"

namespace laglens::formats {

bool isQuakeMl(std::string_view head);
Catalog parseQuakeMl(std::string_view bytes, CatalogUse use, std::vector<std::string>& warnings);

bool isNordicBulletin(std::string_view text);
Catalog parseNordicBulletin(std::string_view text);

bool isHypoDdPhaseFile(std::string_view text);
Catalog parseHypoDdPhaseFile(std::string_view text);

/// Whether `text` is a valid date, year first, outside the years that UtcTime spans, such as the end of an open epoch.
bool isOutOfRangeDate(const std::string& text);

/// Returns `seconds` after the given minute, where `hour` may exceed 23. Nullopt if the date is invalid.
std::optional<UtcTime> makeBulletinTime(double year, double month, double day, double hour, double minute,
                                        double seconds);

}  // namespace laglens::formats
