#include "compute/correlation/banks/network_match.h"

#include "compute/correlation/banks/network_channels.h"
#include "compute/correlation/lag_fits.h"

namespace laglens {
namespace {

struct ChannelFit {
    ChannelMatch match;
    double gain = NAN;
};

ChannelFit fitChannel(const Trace& trace, const Samples& waveform, Range positions) {
    ChannelFit best{{.position = (positions.begin + positions.end) / 2}};
    for (Index position = positions.begin; const LagFit& fit : computeLagFits(trace, waveform, positions)) {
        if (!std::isnan(fit.score) && !(fit.score <= best.match.score)) best = {{fit.score, position}, fit.gain};
        ++position;
    }
    return best;
}

}  // namespace

NetworkMatch describeMatch(const Signal& signal, const Kernel& kernel, const SurfaceOptions& options, Index position) {
    const Index maxChannelShift = signal.kind() == Signal::Kind::Network ? options.maxChannelShift : 0;
    NetworkMatch match{.channels = std::vector<ChannelMatch>(kernel.channels.size())};
    std::vector<double> gains;
    const std::vector<Index> shifts = signal.getShiftsAt(kernel, position);
    for (const ShiftedChannel& shiftedChannel : getShiftedChannels(signal, kernel)) {
        const Index centre = position + shifts[shiftedChannel.channel];
        const auto [channelMatch, gain] =
            fitChannel(signal.traces()[shiftedChannel.trace], kernel.channels[shiftedChannel.channel].waveform,
                       {centre - maxChannelShift, centre + maxChannelShift + 1});
        match.channels[shiftedChannel.channel] = channelMatch;
        if (!std::isnan(channelMatch.score)) ++match.channelCount;
        if (!std::isnan(gain)) gains.push_back(gain);
    }
    std::sort(gains.begin(), gains.end());
    if (!gains.empty()) match.amplitudeRatio = (gains[(gains.size() - 1) / 2] + gains[gains.size() / 2]) / 2;
    return match;
}

Index computeMedianChannelShift(const Signal& signal, const Kernel& kernel, const NetworkMatch& match, Index position) {
    const std::vector<Index> shifts = signal.getShiftsAt(kernel, position);
    std::map<Index, double> contributionByShift;
    double remainingContribution = 0;
    for (std::size_t channel = 0; channel < shifts.size(); ++channel) {
        const ChannelMatch& channelMatch = match.channels[channel];
        if (!(channelMatch.score > 0)) continue;
        const double contribution = kernel.channels[channel].weight * channelMatch.score;
        contributionByShift[channelMatch.position - position - shifts[channel]] += contribution;
        remainingContribution += contribution / 2;
    }
    for (const auto& [shift, contribution] : contributionByShift) {
        remainingContribution -= contribution;
        if (remainingContribution <= 0) return shift;
    }
    return 0;
}

}  // namespace laglens
