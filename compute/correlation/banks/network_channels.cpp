#include "compute/correlation/banks/network_channels.h"

namespace laglens {

double getChannelFraction(std::span<const ShiftedChannel> channels,
                          const std::function<bool(const ShiftedChannel&)>& isPresent) {
    struct Weights {
        double sum = 0;
        double sumOfSquares = 0;

        void add(double weight) {
            sum += weight;
            sumOfSquares += weight * weight;
        }
        double effectiveCount() const { return sum * sum / sumOfSquares; }
    };
    Weights allWeights;
    Weights presentWeights;
    for (const ShiftedChannel& channel : channels) {
        allWeights.add(channel.weight);
        if (isPresent(channel)) presentWeights.add(channel.weight);
    }
    return presentWeights.sum > 0 ? presentWeights.effectiveCount() / allWeights.effectiveCount() : 1;
}

std::vector<ShiftedChannel> getShiftedChannels(const Signal& signal, const Kernel& kernel) {
    const std::vector<Index> shifts = signal.getNominalShifts(kernel);
    std::vector<ShiftedChannel> shiftedChannels;
    for (const KernelChannel& channel : kernel.channels) {
        const Trace* trace = signal.findTrace(channel);
        if (trace == nullptr || channel.weight == 0) continue;
        const Index index = &channel - kernel.channels.data();
        shiftedChannels.push_back(
            {index, trace - signal.traces().data(), shifts[index], channel.waveform.size(), channel.weight});
    }
    return shiftedChannels;
}

Index getMinChannelCount(const SurfaceOptions& options, const Kernel& kernel, Index availableChannelCount) {
    const Index weightedChannelCount =
        std::ranges::count_if(kernel.channels, [](const KernelChannel& element) { return element.weight > 0; });
    return std::max<Index>(
        std::min(options.minChannelCount.value_or((availableChannelCount + 1) / 2), weightedChannelCount), 1);
}

/// The probability of a Pearson score above r in noise falls like (1 - r^2)^k, where k is proportional to the number of
/// samples used.
float correctForChannelFraction(float rectifiedScore, double channelFraction) {
    if (rectifiedScore <= 0 || !(channelFraction < 1)) return rectifiedScore;
    return static_cast<float>(
        std::sqrt(1 - std::pow(1 - static_cast<double>(rectifiedScore) * rectifiedScore, channelFraction)));
}

double getRecordedChannelFraction(const Signal& signal, std::span<const ShiftedChannel> channels, Index position) {
    return getChannelFraction(channels, [&](const ShiftedChannel& channel) {
        const Index begin = position + channel.shift;
        return signal.traces()[channel.trace].findSegmentContaining({begin, begin + channel.length}) != nullptr;
    });
}

}  // namespace laglens
