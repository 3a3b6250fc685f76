#pragma once

#include "compute/core/types.h"

namespace laglens {

/// One of `count` consecutive parts of a job. The job is cut into the same work items whatever the count, so each item
/// has a bit-identical result.
struct Shard {
    Index index = 0;
    Index count = 1;

    /// Returns whether the work item that starts at `startFraction` of the job belongs to this shard.
    bool contains(double startFraction) const {
        return std::min(static_cast<Index>(startFraction * count), count - 1) == index;
    }

    bool operator==(const Shard&) const = default;
};

}  // namespace laglens
