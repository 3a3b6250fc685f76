#pragma once

#include "app/project/runner/result.h"
#include "compute/analyses/detection_catalog/stage/detection_catalog.h"

namespace laglens::project {

/// Writes `catalog` atomically in the format of getCatalogFormat(path); an empty `path` is CSV on standard output.
/// Returns the warnings of writeCatalog. Throws Error, also if `path` is one of the document's files.
std::vector<std::string> exportCatalog(
    const Document& document, const Catalog& catalog, const QString& path,
    const std::function<void(double)>& checkpoint = [](double) {});

/// Returns the events of a scan, with the reviews of its document applied.
DetectionCatalog makeReviewedCatalog(const Result& result);

}  // namespace laglens::project
