#pragma once

#include <functional>
#include <span>

#include "compute/data/catalog.h"

// What each format of writeCatalog supplies.
namespace laglens::formats {

struct EventWithPicks {
    const Event* event = nullptr;
    std::vector<const Pick*> picks;
};

struct EventFormatter {
    std::string header;
    std::string footer;

    /// Appends the text of some events, which are elements of Catalog::events. Any thread may call it.
    std::function<void(std::span<const EventWithPicks>, std::string&)> appendEvents;

    std::vector<std::string> warnings;
};

// `catalog` must outlive the formatter. For the first two, every pick's time must be UTC.
EventFormatter makeQuakeMlFormatter(const Catalog& catalog);
EventFormatter makeHypoDdPhaseFormatter(const Catalog& catalog);
EventFormatter makeCatalogCsvFormatter(const Catalog& catalog);

}  // namespace laglens::formats
