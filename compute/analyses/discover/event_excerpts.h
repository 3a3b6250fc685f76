#pragma once

#include <cmath>

#include "compute/analyses/discover/linked_events.h"

namespace laglens {

/// The samples around some events, side by side as one signal, so that a scan aligns any kernels with all of them.
class EventExcerpts {
public:
    struct Alignment {
        float score = NAN;
        Index lag = 0;  ///< Samples from the event's position to the kernel's. At most about half a window.
    };

    /// `record` must outlive this object.
    EventExcerpts(const DiscoverRecord& record, std::span<const LinkedEvent> events);

    /// Returns the window `lag` samples after an event, without the channels that are constant or have missing samples.
    Kernel cutKernel(Index event, Index lag = 0) const;

    /// Returns the best alignment of each kernel (row) with each event (column). A kernel may have no channel.
    std::vector<Alignment> align(const Dictionary& kernels, const Job& job) const;

private:
    const DiscoverRecord& m_record;
    Index m_eventCount;
    Index m_maxLag;
    Index m_stride;  ///< The distance between excerpts: twice their number of lags, so that each has its own bin.
    Signal m_signal;
};

}  // namespace laglens
