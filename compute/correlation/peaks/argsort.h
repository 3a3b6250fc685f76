#pragma once

#include "compute/backend/portable.h"
#include "compute/correlation/peaks/radix_sort.h"

namespace laglens {

/// Returns the indices below `count`, sorted by descending `getValue(index)`. The sort is stable.
template <class GetValue>
std::vector<Index> argsortDescending(Index count, GetValue getValue) {
    std::vector<std::pair<std::uint32_t, Index>> keyed(count);
    for (Index index = 0; index < count; ++index) keyed[index] = {makeDescendingKey(getValue(index)), index};
    radixSort(keyed, [](const auto& element) { return element.first; });
    std::vector<Index> order(count);
    for (Index rank = 0; rank < count; ++rank) order[rank] = keyed[rank].second;
    return order;
}

}  // namespace laglens
