#pragma once

#include "compute/analyses/discover/links.h"
#include "compute/correlation/clustering.h"
#include "compute/parameters/threshold.h"

namespace laglens {

struct FamilyOptions {
    Linkage linkage = Linkage::Average;
    double cut = 0.5;     ///< The maximum computeEventDistance at which clusters join.
    Threshold threshold;  ///< Of an occurrence's score with its family's stack.
};

struct DiscoveredFamily {
    Kernel stack;              ///< Its channels are named as the record's traces.
    Index medoidPosition = 0;  ///< First sample of its most typical event.
    Range occurrences;         ///< Indices in Discovery::occurrences.
};

struct Occurrence {
    Index family = 0;
    Index position = 0;  ///< First sample.
    float score = 0;     ///< With the family's stack.
    float offset = 0;    ///< From `position` to the refined peak, in samples.
};

struct Discovery {
    std::vector<DiscoveredFamily> families;  ///< The largest first. Each has at least two occurrences.
    std::vector<Occurrence> occurrences;     ///< By family, then by position. Two overlap by at most a quarter.
};

/// Merges `links` into events, clusters and stacks those, and scans the record with the stacks.
Discovery findFamilies(const DiscoverRecord& record, std::span<const Link> links, const FamilyOptions& options,
                       const Job& job);

}  // namespace laglens
