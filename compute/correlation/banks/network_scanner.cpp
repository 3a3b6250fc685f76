#include "compute/correlation/banks/network_scanner.h"

#include "compute/correlation/banks/bank_cache.h"

namespace laglens {
namespace {

class NetworkScanner final : public Scanner {
public:
    NetworkScanner(const ScoreRegion& region, NetworkMembers members, const RowSizes& sizes, Backend& backend)
        : m_region(region),
          m_members(members),
          m_backend(backend),
          m_sizes(sizes),
          m_terms(region.networkPlan->getTerms(members, sizes)),
          m_network(m_terms->network),
          m_shiftCorrections(m_network.terms.size()) {
        m_channels.reserve(m_terms->channels.size());
        for (const NetworkTerms::Channel& channel : m_terms->channels) addChannel(channel);
        KernelBank channelBank = m_terms->channelBank;
        channelBank.tolerance = region.tolerance - kChannelScoreError;
        m_channelScanner = prepareBank(backend, channelBank, m_terms->waveforms);
        m_sums = backend.createChannelSums(m_network);
    }

    int kernelCount() const override { return static_cast<int>(m_network.kernels.size()); }

    std::optional<std::vector<Cell>> computeCoarseBounds(std::span<const Block> blocks, Polarity polarity,
                                                         std::span<const float> candidateThresholds,
                                                         Index limit) override {
        // A quantised upper bound lies about 0.03 above its score.
        constexpr float kMinThresholdForPruning = 0.08F;
        if (polarity != Polarity::Positive || std::ranges::min(candidateThresholds) < kMinThresholdForPruning)
            return std::nullopt;
        updateShifts(blocks);
        const std::span channels = std::span(m_channels).first(countChannelsForPruning(candidateThresholds));
        ChannelScoreLayout scoreLayout = layOutChannelScores(blocks, channels);
        scoreChannels(std::move(scoreLayout.channelBlocks),
                      {.channelUpperBounds = m_sums->reserveUpperBounds(scoreLayout.size, scoreLayout.unscored),
                       .channelStride = m_sizes.stride});
        return m_sums->computeCoarseBounds(makeBankForChannels(channels), scoreLayout.blocks, candidateThresholds,
                                           limit);
    }

    ReductionResult evaluate(std::span<const Block> blocks, std::span<const Fill> fills,
                             const Reduction& reduction) override {
        updateShifts(blocks);
        ChannelScoreLayout scoreLayout = layOutChannelScores(blocks, m_channels);
        scoreChannels(std::move(scoreLayout.channelBlocks),
                      {.channelScores = m_sums->reserveScores(scoreLayout.size, scoreLayout.unscored),
                       .channelStride = m_sizes.stride});
        return m_sums->evaluate(scoreLayout.blocks, fills, reduction);
    }

private:
    using Term = NetworkTerms::Term;

    /// A NetworkTerms::Channel with the blocks of its trace.
    struct Channel {
        Range kernels;
        std::span<const Term> terms;
        Range shiftRange;
        BlockLayout layout;
    };

    /// The layout of the channel scores of a batch. The buffer consists of slices, each with one row per kernel of the
    /// channel bank; a row holds runs of adjacent blocks side by side.
    struct ChannelScoreLayout {
        std::vector<Block> blocks;
        std::vector<Block> channelBlocks;
        std::vector<Range> unscored;
        Index size = 0;
    };

    void addChannel(const NetworkTerms::Channel& channel) {
        const Trace& trace = m_region.signal.traces()[channel.trace];
        BlockLayout::Shape shape{.firstKernel = static_cast<int>(channel.kernels.begin),
                                 .lengths = std::vector<int>(channel.terms.size()),
                                 .step = static_cast<int>(m_sizes.channelStep),
                                 .hasNeighbours = false};
        std::ranges::transform(
            std::span(m_terms->channelBank.kernels).subspan(channel.kernels.begin, channel.kernels.size()),
            shape.lengths.begin(), &BankKernel::length);
        m_channels.push_back({channel.kernels, channel.terms, channel.shiftRange, BlockLayout(std::move(shape))});
        m_channels.back().layout.addRanges(&trace, getSegmentRanges(trace), {&kUnboundedRange, 1}, m_backend);
        m_channels.back().layout.setConstantRanges(trace.constantRanges);
        m_hasConstantRanges = m_hasConstantRanges || !trace.constantRanges.empty();
    }

    /// Moves each term to the shift that it has in these blocks.
    void updateShifts(std::span<const Block> blocks) {
        if (m_sizes.maxShiftCorrection == 0) return;
        std::vector<Index> shiftCorrections;
        for (const NetworkMember* member : m_members) {
            const auto shifts =
                m_region.signal.getShiftsAt(m_region.dictionary[member->index], blocks.front().ownedRange().begin);
            for (const ShiftedChannel& channel : member->channels)
                shiftCorrections.push_back(shifts[channel.channel] - channel.shift);
        }
        if (shiftCorrections == m_shiftCorrections) return;
        for (std::size_t term = 0; term < shiftCorrections.size(); ++term)
            m_network.terms[term].offset += shiftCorrections[term] - m_shiftCorrections[term];
        m_shiftCorrections = std::move(shiftCorrections);
        m_sums = m_backend.createChannelSums(m_network);
    }

    /// Returns how many leading channels the pruning pass must score, so that noise stays below each threshold even if
    /// all other channels match perfectly.
    std::size_t countChannelsForPruning(std::span<const float> candidateThresholds) const {
        // Six sigma for a signal that fills a seventh of its band, plus what the bound and the channel shift add.
        const auto estimateNoiseScore = [&](double samples) {
            return 16 / std::sqrt(samples) + (m_network.maxChannelShift > 0 ? 0.15 : 0.05);
        };
        std::vector<double> spareWeights;
        for (int kernel = 0; kernel < kernelCount(); ++kernel) {
            const double noiseScore = estimateNoiseScore(m_terms->totals[kernel].samples);
            spareWeights.push_back(noiseScore < candidateThresholds[kernel]
                                       ? m_terms->totals[kernel].weight *
                                             (std::min(candidateThresholds[kernel], 1.0F) - noiseScore) /
                                             (1 - noiseScore)
                                       : 0);
        }
        for (std::size_t count = m_channels.size(); count > 1; --count) {
            for (const Term& term : m_channels[count - 1].terms) {
                spareWeights[term.member] -= m_network.terms[term.index].weight;
                if (!(spareWeights[term.member] > 0)) return count;
            }
        }
        return 1;
    }

    NetworkBank makeBankForChannels(std::span<const Channel> channels) const {
        const Index endOffset = channels.back().kernels.end * m_sizes.stride;
        NetworkBank network{.kernels = m_network.kernels, .maxChannelShift = m_network.maxChannelShift};
        for (NetworkKernel& kernel : network.kernels) {
            const std::span terms =
                std::span(m_network.terms).subspan(kernel.firstTerm, kernel.endTerm - kernel.firstTerm);
            kernel.firstTerm = static_cast<int>(network.terms.size());
            for (const ChannelTerm& term : terms) {
                if (term.offset < endOffset) {
                    network.terms.push_back(term);
                } else {
                    kernel.omittedChannels.add(encodeScore(1), term.weight);
                }
            }
            kernel.endTerm = static_cast<int>(network.terms.size());
        }
        return network;
    }

    ChannelScoreLayout layOutChannelScores(std::span<const Block> blocks, std::span<const Channel> channels) const {
        ChannelScoreLayout scoreLayout{{blocks.begin(), blocks.end()}};
        const auto endsRun = [&](const Block& block, const Block& next) {
            return next.ownedRange().begin != block.ownedRange().end || next.firstKernel != block.firstKernel ||
                   next.endKernel != block.endKernel ||
                   next.ownedRange().begin / m_sizes.groupLength != block.ownedRange().begin / m_sizes.groupLength;
        };
        scoreLayout.channelBlocks.reserve(channels.size() *
                                          (blocks.size() * m_sizes.step / m_sizes.channelStep * 9 / 8 + 2));
        Range freeColumns;  // In the first row of the last slice.
        for (std::span remaining(scoreLayout.blocks); !remaining.empty();) {
            const std::span run = remaining.first(std::min<std::size_t>(
                std::ranges::adjacent_find(remaining, endsRun) - remaining.begin() + 1, remaining.size()));
            remaining = remaining.subspan(run.size());
            const Range owned{run.front().ownedRange().begin, run.back().ownedRange().end};
            if (owned.size() + m_sizes.overhang > freeColumns.size()) {
                freeColumns = {scoreLayout.size, scoreLayout.size + m_sizes.stride};
                scoreLayout.size += m_terms->channelBank.kernelCount() * m_sizes.stride;
            }
            const Range scored{run.front().position, run.back().position + run.back().scoreCount};
            for (const Channel& channel : channels)
                appendChannelBlocks(channel, scored, {run.front().firstKernel, run.front().endKernel}, freeColumns,
                                    scoreLayout);
            for (Block& block : run) block.channelOrigin = freeColumns.begin - scored.begin;
            freeColumns.begin += divideRoundingUp(owned.size() + m_sizes.overhang, kRowAlignment) * kRowAlignment;
        }
        return scoreLayout;
    }

    /// Returns the range of `channel`'s kernels, starting at an even index, that covers the network kernels `members`.
    static Range findKernelsCovering(const Channel& channel, Range members) {
        const auto isRequested = [&](const Term& term) { return members.contains(term.member); };
        const Index begin = std::ranges::find_if(channel.terms, isRequested) - channel.terms.begin();
        const Index end =
            channel.terms.rend() - std::find_if(channel.terms.rbegin(), channel.terms.rend(), isRequested);
        if (begin >= end) return {};
        return {channel.kernels.begin + begin / 2 * 2, channel.kernels.begin + end};
    }

    void appendChannelBlocks(const Channel& channel, Range scored, Range members, Range freeColumns,
                             ChannelScoreLayout& scoreLayout) const {
        const Range kernels = findKernelsCovering(channel, members);
        if (kernels.empty()) return;
        const Range positions{scored.begin + channel.shiftRange.begin, scored.end - 1 + channel.shiftRange.end};
        const Range rows{kernels.begin * m_sizes.stride, kernels.end * m_sizes.stride};
        const std::size_t first = scoreLayout.channelBlocks.size();
        channel.layout.appendBlocks(positions, scoreLayout.channelBlocks);
        Index covered = 0;
        for (Block& block : std::span(scoreLayout.channelBlocks).subspan(first)) {
            block.firstKernel = static_cast<int>(kernels.begin);
            block.endKernel = static_cast<int>(kernels.end);
            block.channelOrigin = freeColumns.begin + rows.begin - positions.begin;
            covered += block.scoreCount;
        }
        const Index sliceOffset = freeColumns.end - m_sizes.stride;
        if (covered < positions.size())
            scoreLayout.unscored.push_back({sliceOffset + rows.begin, sliceOffset + rows.end});
    }

    void scoreChannels(std::vector<Block> blocks, const Reduction& reduction) {
        const auto getLayout = [&](const Block& block) -> const BlockLayout& {
            const auto isBefore = [&](const Channel& channel) { return channel.kernels.end <= block.firstKernel; };
            return std::partition_point(m_channels.begin(), m_channels.end(), isBefore)->layout;
        };
        while (!blocks.empty()) {
            std::vector<Fill> fills;
            for (int index = 0; m_hasConstantRanges && index < std::ssize(blocks); ++index)
                getLayout(blocks[index]).appendFills(blocks[index], index, fills);
            const ReductionResult reduced = m_channelScanner->evaluate(blocks, fills, reduction);
            std::vector<Block> subBlocks;
            for (const auto& [index, illConditioned] : reduced.splitRequests)
                getLayout(blocks[index]).appendSubBlocks(blocks[index], illConditioned, subBlocks);
            blocks = std::move(subBlocks);
        }
    }

    const ScoreRegion& m_region;
    NetworkMembers m_members;
    Backend& m_backend;
    RowSizes m_sizes;
    std::shared_ptr<const NetworkTerms> m_terms;
    NetworkBank m_network;                  ///< With the shift corrections.
    std::vector<Index> m_shiftCorrections;  ///< Per term, its shift beyond the nominal moveout.
    std::vector<Channel> m_channels;
    bool m_hasConstantRanges = false;
    std::shared_ptr<Scanner> m_channelScanner;
    std::unique_ptr<ChannelSums> m_sums;
};

}  // namespace

std::unique_ptr<Scanner> makeNetworkScanner(const ScoreRegion& region, NetworkMembers members, const RowSizes& sizes,
                                            Backend& backend) {
    return std::make_unique<NetworkScanner>(region, members, sizes, backend);
}

}  // namespace laglens
