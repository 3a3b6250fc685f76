#pragma once

#include "compute/analyses/scan/scan.h"

namespace laglens {

struct ChannelMatch {
    double score = NAN;  ///< NaN if the channel does not contribute.
    Index position = 0;  ///< Start of its window on the signal's grid, with its own shift.
};

/// One position of a kernel, channel by channel, summed directly in float64.
struct NetworkMatch {
    std::vector<ChannelMatch> channels;  ///< In the kernel's order.
    Index channelCount = 0;              ///< Of those that contribute.
    double amplitudeRatio = NAN;         ///< The median over them of the least-squares gain from template to window.
};

/// For a waveform or a network. Any thread may call it.
NetworkMatch describeMatch(const Signal& signal, const Kernel& kernel, const SurfaceOptions& options, Index position);

/// With a maximum channel shift, a kernel scores alike over a range of positions. Returns how many samples after
/// `position` it starts: the median shift of its channels, weighted by their contributions to the score so that a
/// channel of noise has no effect.
Index computeMedianChannelShift(const Signal& signal, const Kernel& kernel, const NetworkMatch& match, Index position);

}  // namespace laglens
