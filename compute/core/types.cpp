#include "compute/core/types.h"

namespace laglens {

std::vector<Range> mergeRanges(std::vector<Range> ranges) {
    std::erase_if(ranges, [](Range range) { return range.empty(); });
    std::sort(ranges.begin(), ranges.end(), [](Range a, Range b) { return a.begin < b.begin; });
    std::vector<Range> result;
    for (const Range range : ranges) {
        if (!result.empty() && range.begin <= result.back().end) {
            result.back().end = std::max(result.back().end, range.end);
        } else {
            result.push_back(range);
        }
    }
    return result;
}

std::vector<Range> cropRanges(std::span<const Range> ranges, Range within, Index origin) {
    std::vector<Range> parts;
    auto range = std::ranges::partition_point(ranges, [&](Range element) { return element.end <= within.begin; });
    for (; range != ranges.end() && range->begin < within.end; ++range)
        parts.push_back(range->intersection(within).movedBy(-origin));
    return parts;
}

bool anyRangeContains(std::span<const Range> ranges, Range part) {
    const auto range = std::ranges::partition_point(ranges, [&](Range element) { return element.end < part.end; });
    return range != ranges.end() && range->begin <= part.begin;
}

}  // namespace laglens
