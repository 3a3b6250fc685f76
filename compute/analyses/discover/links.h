#pragma once

#include "compute/analyses/discover/query_windows.h"
#include "compute/core/job.h"
#include "compute/core/shard.h"

namespace laglens {

/// A query window and its best later match, whose score noise does not reach anywhere in the record.
struct Link {
    Index query = 0;  ///< First samples of the two windows.
    Index match = 0;
    float score = 0;
    float threshold = 0;
};

/// A query beside which a link needs a higher score than elsewhere.
struct RaisedThreshold {
    Index query = 0;
    float threshold = 0;  ///< Infinite at an edge (see QueryCutter::isAtEdge) and in a tone.
};

struct LinkSearch {
    std::vector<Link> links;                        ///< By query.
    std::vector<RaisedThreshold> raisedThresholds;  ///< By query.
    Index steadyQueryCount = 0;                     ///< Those that match all of their surroundings, as a tone does.

    /// Appends the result of a later shard.
    void append(const LinkSearch& later);

    /// Returns the links that reach the raised thresholds at both of their ends. It needs the results of all shards.
    std::vector<Link> selectValidLinks(const DiscoverRecord& record) const;
};

/// Scans each query of `shard` over the later part of the record. By symmetry, an earlier match of a window is found as
/// a later match of a query that overlaps that match. docs/discover.md defines the threshold.
LinkSearch findLinks(const DiscoverRecord& record, Shard shard, const Job& job);

}  // namespace laglens
