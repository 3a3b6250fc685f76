#pragma once

#include <QString>

#include <limits>
#include <string_view>
#include <unordered_map>

#include "compute/data/catalog.h"

// Catalogues of earthquakes and their picks, in any format. Readers throw Error with the file, the line and the cause.
namespace laglens::formats {

/// What the caller needs of a file. It decides whether a table's column `time` holds picks or origins.
enum class CatalogUse {
    Listing,  ///< Everything, including rejected, repeated and unassociated picks. The latter belong to an event with
              ///< an empty id.
    Picks,
    Events,
};

/// Reads QuakeML, Nordic, a hypoDD phase file, a table, a Tribe's events, or an archive of such files.
Catalog readCatalog(const QString& path, CatalogUse use, std::vector<std::string>& warnings);
Catalog parseCatalog(const QString& path, std::string_view bytes, CatalogUse use, std::vector<std::string>& warnings);

/// Concatenates the catalogues of several files.
class CatalogMerger {
public:
    /// Events with one id are one event, unless their origin times differ. The later one is then renamed.
    void addCatalog(Catalog catalog, const QString& path, std::vector<std::string>& warnings);

    Catalog takeCatalog() { return std::move(m_catalog); }

private:
    Catalog m_catalog;
    std::unordered_map<std::string, std::size_t> m_eventIndices;
};

enum class MetadataKind { None, Picks, Events, Stations, Tribe };

/// Recognises a file by its content, without validating it. A catalogue with both events and picks is Picks.
/// Recordings and unreadable files are None, as are tar and ZIP archives of over `maxArchiveSize` bytes.
MetadataKind identifyMetadata(const QString& path, Index maxArchiveSize = std::numeric_limits<Index>::max());
MetadataKind identifyMetadataBytes(std::string_view bytes);

}  // namespace laglens::formats
