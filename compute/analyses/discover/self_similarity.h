#pragma once

#include <cmath>

#include "compute/analyses/discover/query_windows.h"
#include "compute/core/bins.h"
#include "compute/core/job.h"

namespace laglens {

/// Returns the extremes of the scores of each query of `queryIndices` at `positions` of the record's signal, `width` to
/// a bin. Windows that overlap the query, or lie beyond the maximum separation, have no score.
SurfaceBins computeSimilarityBins(const DiscoverRecord& record, Range queryIndices, Range positions, Index width,
                                  const Job& job);

/// A query and its best match anywhere in the record.
struct ProfilePoint {
    Index query = 0;  ///< First samples of the two windows.
    Index match = 0;
    float score = NAN;  ///< NaN if the query has no score.
};

struct SelfSimilarity {
    std::vector<ProfilePoint> profile;  ///< For each query that lies in no gap, in order.
    SurfaceBins overview;               ///< Its offsets are not meaningful.
    Index queriesPerRow = 1;
};

/// Computes every score of every query. The overview has at most `overviewSize` rows and columns.
SelfSimilarity computeSelfSimilarity(const DiscoverRecord& record, const Job& job, Index overviewSize = 16);

}  // namespace laglens
