#pragma once

#include "compute/data/trace.h"
#include "widgets/surface/grid.h"

namespace laglens::widgets {

/// A trace with a min/max pyramid, which yields the envelope of any range in time proportional to the pixel count.
class Envelope {
public:
    /// Reads every sample, so construct it off the GUI thread for long traces. For lazily loaded samples it reads none,
    /// and uses only the minima and maxima of their block statistics.
    explicit Envelope(Trace trace);

    const Trace& trace() const { return m_trace; }

    /// Returns the minimum and maximum sample in `positions`; empty if there are no samples.
    Extent computeValueRange(Range positions) const;

    /// The positions between the trace's ends that have no sample, because of a gap or a NaN. Sorted.
    const std::vector<Range>& gaps() const { return m_gaps; }

private:
    /// Level 0 holds the min/max of blocks of samples; each further level merges blocks of the previous one.
    using Pyramid = std::vector<std::vector<Extent>>;

    void initFromBlockStatistics();

    Trace m_trace;
    std::vector<Pyramid> m_pyramids;  ///< One for each segment.
    std::vector<Range> m_gaps;
    std::vector<BlockStatistics> m_blockStatistics;  ///< Replaces m_pyramids for lazily loaded samples.
};

}  // namespace laglens::widgets
