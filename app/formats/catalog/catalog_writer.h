#pragma once

#include "app/formats/common/output_file.h"
#include "compute/data/catalog.h"

namespace laglens::formats {

enum class CatalogFormat { QuakeMl, HypoDdPhases, Csv };

/// By the extension: .xml, .qml or .quakeml; .pha; .csv or none. Throws UsageError for any other.
CatalogFormat getCatalogFormat(const QString& path);

/// Returns a warning for each kind of thing that `format` cannot store. Throws Error for a name that it cannot spell.
/// The caller commits `file`.
std::vector<std::string> writeCatalog(
    OutputFile& file, const Catalog& catalog, CatalogFormat format,
    const std::function<void(double)>& checkpoint = [](double) {});

}  // namespace laglens::formats
