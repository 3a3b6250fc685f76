#pragma once

#include <string>
#include <string_view>

#include "compute/analyses/windowed/window_plan.h"

namespace laglens {

struct StackInfo {
    double delay = 0;       ///< Seconds to add to each lag: how much later the second's samples lie, on average.
    Index windowCount = 0;  ///< Those in which neither trace lacks over 1% of its samples.

    void add(const StackInfo& other) {
        windowCount += other.windowCount;
        if (other.windowCount > 0) delay += (other.delay - delay) * other.windowCount / windowCount;
    }
};

/// Each pair's mean correlation function over consecutive rows of a WindowPlan.
struct StackBlock {
    Range rows;
    std::vector<StackInfo> infos;  ///< For each pair.
    Rows means;                    ///< Pairs x lags. NaN for a pair without windows.
};

std::string serializeStackBlock(const StackBlock& block);

/// Throws Error unless `bytes` have the pairs and lags of `plan`.
StackBlock deserializeStackBlock(std::string_view bytes, const WindowPlan& plan);

/// Sums consecutive blocks in float64, weighted by their window counts.
class StackSum {
public:
    void add(const StackBlock& block);

    /// Empty until a block is added.
    Range getRows() const { return m_rows; }

    /// `Value` is float or double.
    template <class Value>
    StackBlock computeMean() const;

private:
    Range m_rows;
    Index m_lagCount = 0;
    std::vector<StackInfo> m_infos;
    std::shared_ptr<double[]> m_sums;
};

/// Merges consecutive blocks into one for each period.
class PeriodStacker {
public:
    /// `plan` must outlive it. The blocks are to cover `rows`.
    PeriodStacker(const WindowPlan& plan, Range rows) : m_plan(plan), m_rows(rows), m_nextRow(rows.begin) {}

    /// Returns the merged block if `block` ends a period or the rows: float32 for a whole period, and otherwise
    /// float64. Throws Error unless `block` starts at getNextRow() and lies in one period.
    std::optional<StackBlock> add(StackBlock block);

    Index getNextRow() const { return m_nextRow; }

    /// The blocks since the last merged one.
    const StackSum& getPendingSum() const { return m_pendingSum; }

private:
    const WindowPlan& m_plan;
    Range m_rows;
    Index m_nextRow;
    StackSum m_pendingSum;
};

}  // namespace laglens
