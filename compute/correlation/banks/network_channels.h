#pragma once

#include "compute/analyses/scan/scan.h"

namespace laglens {

/// A kernel channel that has a nonzero weight and a trace in the signal, with its moveout in samples.
struct ShiftedChannel {
    Index channel = 0;  ///< In the kernel.
    Index trace = 0;    ///< In the signal.
    Index shift = 0;
    Index length = 0;
    double weight = 0;
};

std::vector<ShiftedChannel> getShiftedChannels(const Signal& signal, const Kernel& kernel);

/// Returns how many channels must contribute to a score.
Index getMinChannelCount(const SurfaceOptions& options, const Kernel& kernel, Index availableChannelCount);

/// Returns the effective number of `channels` that satisfy `isPresent`, over that of all. It is 1 if none does.
double getChannelFraction(std::span<const ShiftedChannel> channels,
                          const std::function<bool(const ShiftedChannel&)>& isPresent);

/// Returns the detection statistic of `rectifiedScore` where only the effective fraction `channelFraction` of the
/// channels has a score: the score that has the same false-alarm probability with all channels.
float correctForChannelFraction(float rectifiedScore, double channelFraction);

/// Returns the effective fraction of `channels` whose windows at `position` lie in no gap. It reads no samples.
double getRecordedChannelFraction(const Signal& signal, std::span<const ShiftedChannel> channels, Index position);

/// Returns how many samples beyond a kernel's extent, on either side, can affect its score.
inline Index getNetworkMargin(const SurfaceOptions& options) {
    return options.maxChannelShift + Signal::kMaxShiftCorrection + Signal::kShiftUpdateInterval;
}

}  // namespace laglens
