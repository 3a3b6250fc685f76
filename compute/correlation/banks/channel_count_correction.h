#pragma once

#include <tbb/concurrent_unordered_map.h>

#include "compute/correlation/banks/network_plan.h"

namespace laglens {

/// Applies correctForChannelFraction to the scores of a network, with the channels that have samples at their position.
class ChannelCountCorrection {
public:
    /// `signal` must outlive this object.
    ChannelCountCorrection(const Signal& signal, Index maxChannelShift)
        : m_signal(signal), m_maxChannelShift(maxChannelShift) {}

    /// Thread-safe.
    float apply(const NetworkMember& member, Index position, float rectifiedScore);

private:
    bool haveAllTracesSamples(Range samples);

    const Signal& m_signal;
    Index m_maxChannelShift;

    /// Whether every trace has all samples of a page. Many kernels match the same event, and so ask for the same pages.
    tbb::concurrent_unordered_map<Index, bool> m_isPageComplete;
};

}  // namespace laglens
