#pragma once

#include <optional>
#include <string>
#include <vector>

#include "app/project/runner/result.h"

namespace laglens::project {

/// The choices of the parameter `summary-by`, in order.
enum class SummaryPeriod { Hour, Day, HourOfDay };

/// A scan's matches, counted by class, site and period. Rejected matches are not counted.
struct MatchSummary {
    /// A site and a period in which something was scanned.
    struct Cell {
        Index site = 0;               ///< Index in `sites`.
        std::optional<Index> period;  ///< Local hours or days since 1970, or the hour of day. Unset if undated.
        double recordedSeconds = 0;   ///< The channels of one recording count once.
        std::vector<Index> counts;    ///< For each of `classes`.
    };

    SummaryPeriod periodKind = SummaryPeriod::Hour;
    double utcOffsetHours = 0;         ///< The zone in which hours and days start.
    std::vector<std::string> classes;  ///< In the kernels' order.
    std::vector<std::string> sites;    ///< In the traces' order. Traces without a site share the empty name.
    std::vector<Cell> cells;           ///< Sorted by site and period.

    double getPeriodSeconds() const { return periodKind == SummaryPeriod::Day ? 86'400 : 3600; }

    /// Not for SummaryPeriod::HourOfDay.
    UtcTime getPeriodStart(Index period) const;
};

/// Whether a review rejects `row` of a scan.
inline bool isMatchRejected(const Result& result, Index row) {
    const Review* review = findReview(result, row);
    return review != nullptr && review->verdict == Verdict::Rejected;
}

/// Requires a complete scan. Reads no samples.
MatchSummary summarizeMatches(const Result& result);

/// Returns a row for each class and cell.
ResultTable makeSummaryTable(MatchSummary summary);

}  // namespace laglens::project
