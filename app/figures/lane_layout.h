#pragma once

#include "app/figures/scene_context.h"

namespace laglens::figures {

/// Which trace each stacked lane shows. Lanes count from the top.
class LaneLayout {
public:
    LaneLayout() = default;

    /// Traces with no distance or moveout come last, in their own order. `entry` may be null.
    LaneLayout(const project::Result& result, const KernelEntry* entry, LaneOrder order);

    Index getLane(Index trace) const { return trace < std::ssize(m_lanes) ? m_lanes[trace] : trace; }
    Index getTrace(Index lane) const { return lane < std::ssize(m_traces) ? m_traces[lane] : lane; }

    /// Returns the lane's distance or moveout with its unit, or an empty string.
    QString formatSortKey(Index lane) const;

private:
    // All are empty for LaneOrder::AsRead.
    std::vector<Index> m_traces;
    std::vector<Index> m_lanes;
    std::vector<double> m_sortKeys;  ///< By trace. Infinite if unknown.
    QString m_unit;
};

}  // namespace laglens::figures
