#pragma once

#include "app/formats/catalog/catalog_reader.h"
#include "app/formats/text/table.h"

// Tables of earthquakes and of their picks.
namespace laglens::formats {

/// A table of events has the columns `event` and `origin_time`, and optionally `magnitude`, and `latitude`,
/// `longitude` and `depth_km` or `x_km`, `y_km` and `z_km`.
///
/// A table of picks has `event`, `channel` and `time`, and optionally `phase`, `weight` and the columns of events.
/// Unless `use` is Listing or the table has origin times, no two picks share event, channel and phase: a repeated row
/// is dropped, and one that contradicts another is an error, unless a column of probabilities selects one. Picks with
/// the event index -1, which associators give to picks of no event, are omitted unless `use` is Listing, and counted in
/// `warnings`.
Catalog parseCatalogTable(const QString& path, std::string_view bytes, CatalogUse use,
                          std::vector<std::string>& warnings);

/// Returns Picks or Events if the header in `head` is that of such a table, and else None.
MetadataKind identifyCatalogTable(std::string_view head);

}  // namespace laglens::formats
