#include "compute/correlation/banks/network_plan.h"

#include <tbb/parallel_for.h>

#include "compute/core/error.h"
#include "compute/correlation/banks/kernel_checks.h"

namespace laglens {
namespace {

std::pair<Index, Index> getMoveoutKey(const ShiftedChannel& channel) {
    constexpr Index kStepsPerChannelLength = 8;
    return {channel.trace, channel.shift * kStepsPerChannelLength / std::max<Index>(channel.length, 1)};
}

/// Appends the terms of `channel` to the channel bank, and sets the ranges of `channel`.
void appendChannelTerms(NetworkTerms& result, NetworkTerms::Channel& channel) {
    using Term = NetworkTerms::Term;
    KernelBank& bank = result.channelBank;
    std::ranges::stable_sort(channel.terms, {}, [](const Term& term) { return term.waveform->size(); });
    const auto [minTerm, maxTerm] = std::ranges::minmax(channel.terms, {}, &Term::shift);
    const Index margin = result.network.maxChannelShift + result.sizes.maxShiftCorrection;
    channel.shiftRange = {minTerm.shift - margin, maxTerm.shift + margin + 1};
    const int firstKernel = bank.kernelCount();
    channel.kernels = Range{0, std::ssize(channel.terms)}.movedBy(firstKernel);
    const auto appendKernel = [&](const Term& term) {
        bank.appendKernel(static_cast<int>(term.waveform->size()), firstKernel);
        result.waveforms.push_back(term.waveform);
    };
    for (const Term& term : channel.terms) {
        result.network.terms[term.index].offset =
            bank.kernelCount() * result.sizes.stride + term.shift - channel.shiftRange.begin;
        appendKernel(term);
    }
    // Two or four kernels share an FFT, so each trace's kernels are padded to a multiple of four.
    while (bank.kernelCount() % 4 != 0) appendKernel(channel.terms.back());
}

}  // namespace

NetworkPlan::NetworkPlan(const Signal& signal, const Dictionary& dictionary, Range kernels, SurfaceOptions options)
    : m_dictionary(dictionary),
      m_options(std::move(options)),
      m_traceCount(std::ssize(signal.traces())),
      m_members(kernels.size()) {
    constexpr Index kMaxChannelShift = 1000;
    constexpr Index kChannelsPerTask = 256;
    checkKernels(signal, dictionary, kernels, m_options.score);
    if (m_options.maxChannelShift < 0 || m_options.maxChannelShift > kMaxChannelShift)
        throw Error("the slack must be from 0 to " + std::to_string(kMaxChannelShift) + " samples");
    tbb::parallel_for(tbb::blocked_range(kernels.begin, kernels.end, 1 + kChannelsPerTask / m_traceCount),
                      [&](const auto& indices) {
                          for (Index index = indices.begin(); index < indices.end(); ++index) {
                              m_members[index - kernels.begin] = {index, getShiftedChannels(signal, dictionary[index]),
                                                                  signal.getExtent(dictionary[index])};
                          }
                      });
    for (const NetworkMember& member : m_members) m_maxExtent = std::max(m_maxExtent, member.extent);
    std::erase_if(m_members, [](const NetworkMember& member) { return member.channels.empty() || member.extent < 1; });

    // Templates with similar moveouts come from one region and match the same events. As neighbours in a bank, they
    // leave the pruning pass a short range of kernels to evaluate.
    std::ranges::stable_sort(m_members, [](const NetworkMember& first, const NetworkMember& second) {
        return std::ranges::lexicographical_compare(first.channels, second.channels, {}, getMoveoutKey, getMoveoutKey);
    });
}

std::shared_ptr<const NetworkTerms> NetworkPlan::getTerms(NetworkMembers members, const RowSizes& sizes) {
    CachedTerms& cached = m_termsByFirstMember[members.front()];
    if (!std::ranges::equal(cached.members, members) || cached.terms->sizes != sizes)
        cached = {{members.begin(), members.end()}, std::make_shared<NetworkTerms>(makeTerms(members, sizes))};
    return cached.terms;
}

NetworkTerms NetworkPlan::makeTerms(NetworkMembers members, const RowSizes& sizes) const {
    NetworkTerms result{.sizes = sizes,
                        .network = {.maxChannelShift = static_cast<int>(m_options.maxChannelShift)},
                        .channels = std::vector<NetworkTerms::Channel>(m_traceCount),
                        .channelBank = {Score::Pearson, sizes.transformSize}};
    NetworkBank& network = result.network;
    for (const NetworkMember* member : members) {
        const Kernel& kernel = m_dictionary[member->index];
        const auto firstTerm = static_cast<int>(network.terms.size());
        NetworkTerms::KernelTotals& totals = result.totals.emplace_back();
        const double maxWeight = std::ranges::max(member->channels, {}, &ShiftedChannel::weight).weight;
        for (const ShiftedChannel& channel : member->channels) {
            result.channels[channel.trace].trace = channel.trace;
            result.channels[channel.trace].terms.push_back({&kernel.channels[channel.channel].waveform, channel.shift,
                                                            std::ssize(network.terms),
                                                            static_cast<int>(network.kernels.size())});
            network.terms.push_back({.weight = static_cast<float>(std::max(channel.weight / maxWeight, 1e-30))});
            totals = {totals.weight + network.terms.back().weight, totals.samples + channel.length};
        }
        network.kernels.push_back(
            {firstTerm, static_cast<int>(network.terms.size()),
             static_cast<int>(getMinChannelCount(m_options, kernel, std::ssize(member->channels))),
             static_cast<int>(member->extent)});
    }
    std::erase_if(result.channels, [](const NetworkTerms::Channel& channel) { return channel.terms.empty(); });
    for (NetworkTerms::Channel& channel : result.channels) appendChannelTerms(result, channel);
    return result;
}

}  // namespace laglens
