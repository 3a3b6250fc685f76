#pragma once

#include <set>

#include "compute/analyses/discover/links.h"

namespace laglens {

/// A window that holds a whole event which repeats.
struct LinkedEvent {
    Index position = 0;  ///< First sample.
    Index partner = 0;   ///< That of the other window of its link.
    float linkScore = 0;
    float partnerScore = 0;  ///< What it scores with an event of its own family.
    float threshold = 0;     ///< Of its link.
    double logEnergy = 0;
};

/// Reduces the windows at both ends of `links` to events that do not overlap, in order of position. Of overlapping
/// windows, the one with the most energy in its middle remains, and not one that holds only an onset or a coda.
std::vector<LinkedEvent> mergeLinksIntoEvents(const DiscoverRecord& record, std::span<const Link> links,
                                              const Job& job);

/// Keeps each of `items` whose `position` is at least `separation` from those of the kept items before it.
template <class Item>
void removeOverlappingItems(std::vector<Item>& items, Index separation) {
    std::set<Index> positions;
    std::vector<Item> remaining;
    for (const Item& item : items) {
        const auto next = positions.upper_bound(item.position - separation);
        if (next != positions.end() && *next < item.position + separation) continue;
        positions.insert(item.position);
        remaining.push_back(item);
    }
    items = std::move(remaining);
}

}  // namespace laglens
